//! `nomolab vectors`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use serde_json::json;

use super::options::Input;
use super::{Cli, output};
use crate::data::corpus_split::CorpusSplit;
use crate::data::output::{Existing, write};
use crate::data::vectors::VectorFormat;
use crate::data::{limits, source};
use crate::display::printable;
use crate::settings::WrongUsage;
use crate::text::WordIds;
use crate::word2vec;

#[derive(Args)]
pub struct WordVectors {
    /// Files or folders
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// A new word2vec file: binary if it ends in .bin, and otherwise text
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    options: word2vec::Options,
    #[command(flatten)]
    input: Input,
}

impl Cli {
    pub(super) fn train_vectors(&self, WordVectors { corpus, out, options, input }: WordVectors) -> Result<()> {
        options.check().map_err(WrongUsage)?;
        let name = out.to_string_lossy();
        if source::unpacked_name(&out) != out || name == source::STANDARD_INPUT || name.ends_with('/') {
            return Err(WrongUsage(anyhow!("--out is {name}; it must name a plain file, such as words.bin")).into());
        }
        ensure!(out.symlink_metadata().is_err(), "{name} exists; remove it, or give another --out");
        let CorpusSplit { train, notes, .. } = CorpusSplit::open(&corpus, None, input.encoding, true)?;
        notes.iter().for_each(|note| output::note(note));
        let (words, width, corpus_words) = write(&out, Existing::Nothing, |new| {
            let scratch = new.parent().unwrap_or(new);
            let ids = WordIds::new(&train, options.min_count.into(), scratch, &output::progress("counting words"))?;
            let (corpus_words, overlong, longest) = (ids.total, ids.overlong, limits::WORD_BYTES);
            if overlong > 0 {
                output::note(&format!("words over {longest} bytes long are left out: {overlong} of them"));
            }
            if corpus_words == 0 {
                return Err(train.no_text());
            }
            let vectors = word2vec::train(ids, &options, &output::progress("training the vectors"))?;
            vectors.write(new, VectorFormat::named_by(&out))?;
            Ok((vectors.words.len(), vectors.width, corpus_words))
        })?;
        let result = json!({ "vectors": name, "words": words, "width": width, "corpus_words": corpus_words });
        self.format.print(&result, || {
            format!("wrote {} with {words} vectors of width {width}, from {corpus_words} words", printable(&name))
        })
    }
}

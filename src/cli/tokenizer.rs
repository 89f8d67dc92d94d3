//! `nomolab tokenizer train`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Cli, output};
use crate::data::corpus_split::CorpusSplit;
use crate::data::output::{Existing, write};
use crate::display::printable;
use crate::settings::WrongUsage;
use crate::settings::{Encoding, MAX_SEQUENCE, MAX_VOCABULARY, MIN_VOCABULARY, Recipe, within};
use crate::text::train_tokenizer;

impl Cli {
    pub(super) fn train_tokenizer(
        &self,
        corpus: &[PathBuf],
        out: &Path,
        vocab_size: usize,
        recipe: Recipe,
        encoding: Encoding,
    ) -> Result<()> {
        within("vocab_size", vocab_size, MIN_VOCABULARY..=MAX_VOCABULARY).map_err(WrongUsage)?;
        let file = out.join("tokenizer.json");
        ensure!(
            !file.exists(),
            "{} exists, and models may depend on it; remove it, or give another --out",
            file.display()
        );
        let CorpusSplit { train, notes, .. } = CorpusSplit::open(corpus, None, encoding)?;
        notes.iter().for_each(|note| output::note(note));
        let tokens = write(out, Existing::Others, |new| {
            let tokenizer = train_tokenizer(&train, recipe, vocab_size, &output::progress("training the tokenizer"))?;
            tokenizer.save(new, MAX_SEQUENCE).map(|()| tokenizer.vocab_size())
        })?;
        if tokens < vocab_size {
            output::note(&format!("the corpus has too few repeated pairs to fill a vocabulary of {vocab_size}"));
        }
        let text = || format!("wrote {} with {tokens} tokens", printable(&file.to_string_lossy()));
        self.format.print(&json!({ "tokenizer": out.to_string_lossy(), "vocab_size": tokens }), text)
    }
}

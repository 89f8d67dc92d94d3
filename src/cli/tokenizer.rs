//! `nomolab tokenizer train`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::Input;
use super::{Cli, output};
use crate::data::corpus_split::CorpusSplit;
use crate::data::output::{Existing, write};
use crate::display::printable;
use crate::settings::{MAX_VOCABULARY, MIN_VOCABULARY, Recipe, Size, USUAL_SEQUENCE, WrongUsage, within};
use crate::text::train_tokenizer;

#[derive(clap::Args)]
pub struct TrainTokenizer {
    /// Files or folders
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// The folder to write tokenizer.json to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, default_value_t = Size::Small.vocabulary(), value_name = "N")]
    vocab_size: usize,
    #[arg(long, default_value_t = Recipe::Greek)]
    recipe: Recipe,
    #[command(flatten)]
    input: Input,
}

impl Cli {
    pub(super) fn train_tokenizer(&self, arguments: TrainTokenizer) -> Result<()> {
        let TrainTokenizer { corpus, out, vocab_size, recipe, input } = arguments;
        within("vocab_size", vocab_size, MIN_VOCABULARY..=MAX_VOCABULARY).map_err(WrongUsage)?;
        let file = out.join("tokenizer.json");
        ensure!(
            !file.exists(),
            "{} exists, and models may depend on it; remove it, or give another --out",
            file.display()
        );
        let CorpusSplit { train, notes, .. } = CorpusSplit::open(&corpus, None, input.encoding, true)?;
        notes.iter().for_each(|note| output::note(note));
        let tokens = write(&out, Existing::Others, |new| {
            let tokenizer = train_tokenizer(&train, recipe, vocab_size, &output::progress("training the tokenizer"))?;
            tokenizer.save(new, USUAL_SEQUENCE).map(|()| tokenizer.vocab_size())
        })?;
        if tokens < vocab_size {
            output::note(&format!("the corpus has too few repeated pairs to fill a vocabulary of {vocab_size}"));
        }
        let text = || format!("wrote {} with {tokens} tokens", printable(&file.to_string_lossy()));
        self.format.print(&json!({ "tokenizer": out.to_string_lossy(), "vocab_size": tokens }), text)
    }
}

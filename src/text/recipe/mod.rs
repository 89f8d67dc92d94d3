//! The two recipes, as the steps of a standard tokenizer.json. The modules below do the same natively, for speed.

mod characters;
mod look_alikes;
mod native;

use anyhow::Result;
use serde_json::{Value, json};
use tokenizers::models::bpe::{BPE, Merges, Vocab};
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper};

use super::pieces::byte_level;
use crate::greek::letters::APOSTROPHES;
use crate::settings::Recipe;
pub use native::Splitter;

/// RoBERTa's special tokens, in the order of their ids.
pub const SPECIAL_TOKENS: [&str; 5] = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"];

/// Control characters other than white space, the soft hyphen, and zero-width and direction marks.
const INVISIBLE: &str = r"[\x{0}-\x{8}\x{E}-\x{1F}\x{7F}-\x{84}\x{86}-\x{9F}\x{AD}\x{200B}-\x{200F}\x{202A}-\x{202E}\x{2060}-\x{2069}\x{FEFF}]";

/// A normalizer that replaces every match of a regular expression.
pub fn replace(pattern: &str, content: impl ToString) -> Value {
    json!({"type": "Replace", "pattern": {"Regex": pattern}, "content": content.to_string()})
}

pub fn sequence(normalizers: Vec<Value>) -> Value {
    json!({"type": "Sequence", "normalizers": normalizers})
}

/// The steps that treat each character by itself.
pub fn character_steps(recipe: Recipe) -> Vec<Value> {
    let (decompose, strip_accents) = (json!({"type": "NFKD"}), json!({"type": "StripAccents"}));
    match recipe {
        Recipe::Thesis => vec![decompose, strip_accents],
        Recipe::Greek => vec![
            // Before NFKD, which turns most of these into a space.
            replace(&format!("[{APOSTROPHES}]"), '\''),
            decompose,
            strip_accents,
            replace(INVISIBLE, ""),
            replace(r"\x{2206}", 'Δ'),
            // The Gazette prints its hyphens as minus signs.
            replace(r"[\x{2010}\x{2212}]", '-'),
        ],
    }
}

pub fn normalizer(recipe: Recipe) -> Value {
    let mut steps = character_steps(recipe);
    if recipe == Recipe::Greek {
        steps.extend(look_alikes::steps());
    }
    sequence(steps)
}

pub fn pre_tokenizer(recipe: Recipe) -> Value {
    let blanks = (recipe == Recipe::Greek).then(|| json!({"type": "WhitespaceSplit"}));
    let punctuation = json!({"type": "Punctuation", "behavior": "Isolated"});
    let steps: Vec<Value> = blanks.into_iter().chain([punctuation, json!(byte_level(true))]).collect();
    json!({"type": "Sequence", "pretokenizers": steps})
}

/// The library's tokenizer for a recipe and a vocabulary.
pub fn assemble(recipe: Recipe, vocab: Vocab, merges: Merges) -> Result<tokenizers::Tokenizer> {
    let build = || -> tokenizers::Result<_> {
        let mut library = tokenizers::Tokenizer::new(BPE::builder().vocab_and_merges(vocab, merges).build()?);
        let [start, _, end, _, mask] = SPECIAL_TOKENS;
        let framing = RobertaProcessing::new((end.into(), 2), (start.into(), 0)).trim_offsets(false);
        library
            .with_normalizer(Some(serde_json::from_value::<NormalizerWrapper>(normalizer(recipe))?))?
            .with_pre_tokenizer(Some(serde_json::from_value::<PreTokenizerWrapper>(pre_tokenizer(recipe))?))
            .with_post_processor(Some(framing))
            .with_decoder(Some(byte_level(true)));
        // The mask takes in the white space around it, since each word brings its own.
        let special = |name| AddedToken::from(name, true).lstrip(name == mask).rstrip(name == mask);
        library.add_special_tokens(SPECIAL_TOKENS.map(special))?;
        Ok(library)
    };
    build().map_err(anyhow::Error::from_boxed)
}

//! Published models were often trained on text prepared outside their tokenizer. The vocabulary shows how.

use anyhow::Result;
use serde_json::json;
use tokenizers::{Model, NormalizedString, Normalizer, NormalizerWrapper};
use unicode_normalization::char::is_combining_mark;

use super::pieces::in_byte_symbols;
use super::{pipeline, recipe, words};
use crate::greek::letters;
use crate::settings::Recipe;

/// Enough entries to judge a vocabulary by.
const SAMPLE: usize = 4096;
/// The bytes and the first few hundred merges.
const EARLY_ENTRIES: usize = 512;

/// Counts of entries, from an even sample of a vocabulary.
#[derive(Default)]
pub struct VocabularyStats {
    entries: usize,
    with_capitals: usize,
    greek: usize,
    accented_greek: usize,
    /// Byte-level BPE keeps a combining accent apart from its letter, so only an early entry for it shows its use.
    has_common_accent: bool,
}

impl VocabularyStats {
    pub fn of(library: &tokenizers::Tokenizer) -> Self {
        let (notation, size) = (pipeline::notation(library), library.get_model().get_vocab_size());
        let accent = library.token_to_id(&in_byte_symbols("\u{301}"));
        let mut stats =
            Self { has_common_accent: accent.is_some_and(|id| (id as usize) < EARLY_ENTRIES), ..Self::default() };
        for entry in (0..size as u32).step_by(size / SAMPLE + 1).filter_map(|id| library.id_to_token(id)) {
            let text = notation.read(&entry).text;
            let is_greek = text.contains(letters::is_greek);
            stats.entries += 1;
            stats.with_capitals += usize::from(!text.starts_with('[') && text.contains(char::is_uppercase));
            stats.greek += usize::from(is_greek);
            stats.accented_greek +=
                usize::from(is_greek && text.contains(|c| letters::is_accented(c) || is_combining_mark(c)));
        }
        stats
    }

    pub fn is_uncased(&self) -> bool {
        self.with_capitals * 100 <= self.entries
    }

    /// About two in five Greek entries of an ordinary vocabulary have an accent.
    pub fn has_greek_accents(&self) -> bool {
        self.has_common_accent || self.accented_greek * 50 > self.greek
    }

    fn is_greek_without_accents(&self) -> bool {
        self.greek * 10 >= self.entries && !self.has_greek_accents()
    }
}

pub fn normalize(library: &tokenizers::Tokenizer, text: &str) -> Result<String> {
    let mut text = NormalizedString::from(text);
    if let Some(normalizer) = library.get_normalizer() {
        normalizer.normalize(&mut text).map_err(anyhow::Error::from_boxed)?;
    }
    Ok(text.get().into())
}

/// Puts in front of the normalizer the steps that it lacks, so that text reaches the model as it did in training.
pub fn restore_steps(library: &mut tokenizers::Tokenizer) -> Result<()> {
    if words::is_followed_by(library) {
        return Ok(());
    }
    let mut steps = Vec::new();
    if !normalize(library, "ά")?.ends_with('α') && VocabularyStats::of(library).is_greek_without_accents() {
        steps.extend(recipe::character_steps(Recipe::Thesis));
    }
    if normalize(library, "ΑΣ")?.ends_with('σ') {
        steps.push(pipeline::final_sigma());
    }
    if !steps.is_empty() {
        steps.extend(pipeline::steps(json!(library.get_normalizer())));
        let normalizer: NormalizerWrapper = serde_json::from_value(recipe::sequence(steps))?;
        library.with_normalizer(Some(normalizer)).map_err(anyhow::Error::from_boxed)?;
    }
    Ok(())
}

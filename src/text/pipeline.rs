//! What a tokenizer's steps say about it: how it writes its pieces, and which shortcut keeps its ids.

use serde_json::{Value, json};
use tokenizers::ModelWrapper;

use super::pieces::{BYTE_SYMBOLS, Notation};
use super::{recipe, words};
use crate::settings::Recipe;

/// The fastest way to a tokenizer's ids.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortcut {
    /// It is one of our recipes, which run natively.
    Native(Recipe),
    /// Its tokens are whole words, as `greek::words` finds them.
    WholeWords,
    /// No step looks across a space, so the library need see each distinct word only once.
    WordByWord,
    None,
}

/// The steps of a normalizer or pre-tokenizer, with sequences flattened.
pub fn steps(stage: Value) -> Vec<Value> {
    match stage.get("normalizers").or(stage.get("pretokenizers")) {
        Some(Value::Array(inner)) => inner.iter().cloned().flat_map(steps).collect(),
        _ if stage.is_null() => Vec::new(),
        _ => vec![stage],
    }
}

pub fn notation(library: &tokenizers::Tokenizer) -> Notation {
    let is_byte_level = || steps(json!(library.get_pre_tokenizer())).iter().any(|step| step["type"] == "ByteLevel");
    match library.get_model() {
        ModelWrapper::WordPiece(model) => Notation::Continuation(model.continuing_subword_prefix.clone()),
        ModelWrapper::WordLevel(_) => Notation::Words,
        _ if is_byte_level() => Notation::Bytes,
        _ => Notation::Metaspace,
    }
}

pub fn shortcut(library: &tokenizers::Tokenizer) -> Shortcut {
    // Added words are matched before any step runs, and may span a space.
    if library.get_added_tokens_decoder().values().any(|token| !token.special) {
        return Shortcut::None;
    }
    if words::is_followed_by(library) {
        return Shortcut::WholeWords;
    }
    let (normalizer, pre_tokenizer) = (json!(library.get_normalizer()), json!(library.get_pre_tokenizer()));
    let follows =
        |&recipe: &Recipe| normalizer == recipe::normalizer(recipe) && pre_tokenizer == recipe::pre_tokenizer(recipe);
    if let Some(recipe) = [Recipe::Greek, Recipe::Thesis].into_iter().find(follows)
        && is_plain_byte_bpe(library)
    {
        return Shortcut::Native(recipe);
    }
    let is_local = steps(normalizer).iter().all(stays_within_words) && cuts_at_spaces(&steps(pre_tokenizer));
    if is_local { Shortcut::WordByWord } else { Shortcut::None }
}

fn is_plain_byte_bpe(library: &tokenizers::Tokenizer) -> bool {
    let ModelWrapper::BPE(model) = library.get_model() else { return false };
    let affixes = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
    !model.ignore_merges
        && affixes.into_iter().flatten().all(String::is_empty)
        && BYTE_SYMBOLS.iter().all(|symbol| library.token_to_id(&symbol.to_string()).is_some())
}

/// Lowercases a final sigma as Python does, by Unicode's rule. The library's lowercasing always gives `σ`.
pub fn final_sigma() -> Value {
    recipe::replace(r"\p{Cased}\p{Case_Ignorable}*\KΣ(?!\p{Case_Ignorable}*\p{Cased})", 'ς')
}

fn stays_within_words(step: &Value) -> bool {
    const LOCAL: [&str; 8] =
        ["NFC", "NFD", "NFKC", "NFKD", "StripAccents", "Lowercase", "BertNormalizer", "Precompiled"];
    LOCAL.iter().any(|name| step["type"] == *name) || *step == final_sigma()
}

fn cuts_at_spaces(steps: &[Value]) -> bool {
    let mut cuts = false;
    for step in steps {
        match step["type"].as_str() {
            Some("WhitespaceSplit" | "Whitespace" | "BertPreTokenizer") => cuts = true,
            Some("ByteLevel") if cuts || step["use_regex"] == true => cuts = true,
            Some("Metaspace") if step["prepend_scheme"] == "always" && (cuts || step["split"] == true) => cuts = true,
            Some("Punctuation") if step["behavior"] == "Isolated" => {}
            _ => return false,
        }
    }
    cuts
}

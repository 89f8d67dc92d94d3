//! A tokenizer of whole words: `greek::words` as the steps of a standard tokenizer.json.

use anyhow::Result;
use serde_json::{Map, Value, json};
use tokenizers::{Model, ModelWrapper};

use super::Tokenizer;
use super::recipe::{SPECIAL_TOKENS, replace, sequence};
use crate::greek::letters::LOOK_ALIKES;
use crate::greek::words::each_word;
use crate::settings::MAX_VOCABULARY;

/// The most words that a vocabulary has room for.
pub const MOST_WORDS: usize = MAX_VOCABULARY - SPECIAL_TOKENS.len();

fn normalizer() -> Value {
    let plain = [json!({"type": "NFKD"}), replace(r"[\p{M}\x{AD}\x{200B}-\x{200F}\x{2060}\x{FEFF}]", "")];
    // A soft hyphen flags the end of each run of look-alikes that touches a Greek letter.
    let (greek, latin) = ("Α-ΡΣ-Ωα-ω", String::from_iter(LOOK_ALIKES.map(|(latin, _)| latin)));
    let flags = replace(&format!(r"(?<![{latin}])(?:(?<=[{greek}])[{latin}]++|[{latin}]++(?=[{greek}]))\K"), '\u{AD}');
    let letters = LOOK_ALIKES.map(|(from, to)| replace(&format!(r"{from}(?=[{greek}{latin}]{{0,100}}\x{{AD}})"), to));
    let folding = [
        replace(r"\x{AD}", ""),
        json!({"type": "Lowercase"}),
        replace("ς", 'σ'),
        replace(r"\x{2206}", 'δ'),
        replace(r"[^\p{Alphabetic}\p{N}]|[\x{2B9}-\x{2BF}]", ' '),
    ];
    sequence(plain.into_iter().chain([flags]).chain(letters).chain(folding).collect())
}

fn pre_tokenizer() -> Value {
    json!({"type": "WhitespaceSplit"})
}

/// Whether a tokenizer's tokens are the words that [`each_word`] finds.
pub fn is_followed_by(library: &tokenizers::Tokenizer) -> bool {
    matches!(library.get_model(), ModelWrapper::WordLevel(_))
        && json!(library.get_normalizer()) == normalizer()
        && json!(library.get_pre_tokenizer()) == pre_tokenizer()
}

/// [`each_word`] for the first `count` words, leaving the rest of the text unread.
pub fn each_first_word(text: &str, mut count: usize, mut each: impl FnMut(&str)) {
    let mut rest = text;
    while count > 0 && !rest.is_empty() {
        // A word and its space take two bytes or more, so this reads little past the last one wanted.
        let least = rest.ceil_char_boundary(count.saturating_mul(2));
        let part;
        (part, rest) = rest.split_at(rest[least..].find(char::is_whitespace).map_or(rest.len(), |space| least + space));
        each_word(part, |word| {
            if count > 0 {
                each(word);
                count -= 1;
            }
        });
    }
}

impl Tokenizer {
    /// The special tokens and then `words`, which are distinct, and spelt as [`each_word`] gives them.
    pub fn of_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let entries = SPECIAL_TOKENS.into_iter().chain(words).zip(0u32..);
        let vocabulary: Map<_, _> = entries.map(|(word, id)| (word.into(), id.into())).collect();
        let model = json!({"type": "WordLevel", "vocab": vocabulary, "unk_token": SPECIAL_TOKENS[3]});
        let whole = json!({"normalizer": normalizer(), "pre_tokenizer": pre_tokenizer(), "model": model});
        Self::from_json(&serde_json::to_vec(&whole)?)
    }

    /// The ids of the first `count` words, where its tokens are whole words.
    pub(super) fn word_ids(&self, text: &str, count: usize) -> Vec<u32> {
        let (model, mut ids) = (self.library().get_model(), Vec::new());
        each_first_word(text, count, |word| ids.push(model.token_to_id(word).unwrap_or(self.unknown())));
        ids
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::pipeline::Shortcut;
    use super::*;
    use crate::data::fixtures::seeded;
    use crate::greek::words::tests::words;

    /// Holds the library's words and ids against ours, with every other word of `text` for the vocabulary.
    fn check(text: &str, count: usize) {
        let words = words(text);
        let known = std::collections::BTreeSet::from_iter(words.iter().step_by(2).map(String::as_str));
        let tokenizer = Tokenizer::of_words(known).unwrap();
        assert_eq!(tokenizer.pre_tokens(text).unwrap(), words, "{text:?}");
        let ids = Vec::from_iter(tokenizer.tokenize(text).unwrap().iter().map(|token| token.id));
        assert_eq!(tokenizer.encode_starts(&[text], count).unwrap()[0], ids[..count.min(ids.len())], "{text:?}");
    }

    #[test]
    fn the_library_finds_the_same_words_in_real_acts() {
        check(include_str!("../../assets/sample-topics/dev.jsonl"), usize::MAX);
    }

    #[test]
    fn the_library_folds_every_character_of_the_usual_blocks_alike() {
        // The gap holds three subscript letters that are newer than the library's Unicode tables.
        let blocks = ['\0'..'\u{530}', '\u{1e00}'..'\u{209d}', '\u{20a0}'..'\u{2300}', '\u{fb00}'..'\u{fb07}'];
        let (tokenizer, text) = (Tokenizer::of_words([]).unwrap(), |letter| format!("α{letter}β"));
        let differs = |&letter: &char| tokenizer.pre_tokens(&text(letter)).unwrap() != words(&text(letter));
        assert_eq!(Vec::from_iter(blocks.into_iter().flatten().filter(differs)), Vec::<char>::new());
    }

    #[test]
    fn saving_and_loading_keeps_the_steps_and_the_fast_way() {
        let (made, folder) = (Tokenizer::of_words(["νομοσ", "12"]).unwrap(), tempfile::tempdir().unwrap());
        made.save(folder.path(), 128).unwrap();
        let loaded = Tokenizer::load(folder.path()).unwrap();
        assert!(loaded.fingerprint() == made.fingerprint() && loaded.shortcut() == Shortcut::WholeWords);
        assert_eq!(loaded.encode_starts(&["- - - - - - - - ΝΌΜΟΣ <s> 12/3"], 3).unwrap(), [[5, 3, 6]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..seeded(100) })]

        #[test]
        fn the_library_gives_the_same_ids(
            text in "([Α-ΡΣ-Ωά-ώ]{1,9}|[a-zA-Z0-9]{1,4}|[ἀ-ἇ\u{301}\u{ad}\u{200b}\u{feff}µ∆½ﬁ]|[ \n\t\u{a0}]|[.,/«»΄ʹ’−§…]|<s>|<mask>){0,60}",
            count in 1..30usize,
        ) {
            check(&text, count);
        }
    }
}

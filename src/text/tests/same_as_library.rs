//! Every fast path against the library.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::BpeTrainer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, OffsetType};

use super::{GREEK, TEXT, THESIS, ids, published, train};
use crate::settings::Recipe;
use crate::text::Tokenizer;
use crate::text::encoder::TextEncoder;
use crate::text::recipe::{self, SPECIAL_TOKENS};

static TOKENIZERS: LazyLock<[Tokenizer; 6]> = LazyLock::new(|| {
    use published::{roberta, unaccented_roberta, uncased_bert, unigram};
    [GREEK.clone(), THESIS.clone(), uncased_bert(), roberta(), unigram(), unaccented_roberta()]
});

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    " ", " ", " ", " ", " ", " ", "\n", "\t", "\u{a0}", "\u{85}", "\u{2028}", "\u{ad}", "\u{200b}", "\u{301}", "\0",
    "΄", "'", "’", "¨", ".", ",", "(", "«", "»", "-", "−", "€", "…", "½", "1", "87", "'s", "a", "aaa", "é", "o", "v",
    "A", "I", "O", "Ａ", "KAI", "TOY", " TO ", " A ", "NOMO", "Σ", "ά", "α", "ς", "∆", "νόμος", "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥ",
    "ͺ", "ϐ", "中", "😀",
];

fn text(fragments: usize) -> impl Strategy<Value = String> {
    let any_character =
        prop::char::ranges(vec!['\0'..='\u{4ff}', '\u{1f00}'..='\u{22ff}'].into()).prop_map(String::from);
    let fragment = prop_oneof![12 => select(FRAGMENTS).prop_map(String::from), 1 => any_character];
    prop::collection::vec(fragment, 0..fragments).prop_map(|fragments| fragments.concat())
}

fn config(cases: u32) -> ProptestConfig {
    let cases = cases.max(std::env::var("PROPTEST_CASES").map_or(0, |cases| cases.parse().unwrap()));
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn the_encoder_gives_the_librarys_ids(text in text(30)) {
        for tokenizer in &*TOKENIZERS {
            let (mut encoder, mut found) = (TextEncoder::new(tokenizer), Vec::new());
            // The second time is from the memo.
            encoder.encode(&text, &mut found).unwrap();
            encoder.encode(&text, &mut found).unwrap();
            prop_assert_eq!(found, ids(tokenizer, &text).repeat(2));
        }
    }

    #[test]
    fn tokens_lie_in_order_within_the_text(text in text(20)) {
        for tokenizer in &*TOKENIZERS {
            let tokens = tokenizer.tokenize(&text).unwrap();
            prop_assert_eq!(tokens.iter().map(|token| token.id).collect::<Vec<_>>(), ids(tokenizer, &text));
            prop_assert!(tokens.iter().all(|token| token.start < token.end && token.end <= text.chars().count()));
            prop_assert!(tokens.is_sorted_by_key(|token| token.end));
        }
    }

    #[test]
    fn aligned_ids_are_those_of_the_joined_words(words in prop::collection::vec(text(4), 0..8)) {
        for tokenizer in &*TOKENIZERS {
            let alignment = tokenizer.align(&[&words]).unwrap().remove(0);
            let known = |ids: &[u32]| ids.iter().copied().filter(|&id| id != tokenizer.unknown()).collect::<Vec<_>>();
            prop_assert_eq!(known(alignment.ids()), known(&ids(tokenizer, &words.join(" "))));
            prop_assert_eq!(alignment.words(), words.len());
            for (index, word) in words.iter().enumerate() {
                let pieces = &alignment.ids()[alignment.tokens_of(index)];
                let spelt: String = pieces.iter().map(|&id| tokenizer.piece(id).text).collect();
                prop_assert!(!pieces.is_empty());
                let has_own_tokens = pieces.contains(&tokenizer.unknown()) || spelt.contains('(') == word.contains('(');
                prop_assert!(has_own_tokens || tokenizer.normalize(word).unwrap().contains('('), "{word:?} is {spelt:?}");
            }
        }
    }
}

#[test]
fn repeated_stretches_of_a_long_text_keep_their_own_places() {
    let lines =
        (0..120).map(|line| format!("άρθρο {line} του νόμου KAI{} της{TEXT}", FRAGMENTS[line % FRAGMENTS.len()]));
    let text = String::from_iter(lines);
    for tokenizer in &*TOKENIZERS {
        let whole = tokenizer.encode_in_library(&text, OffsetType::Byte).unwrap();
        let expected = whole.get_ids().iter().copied().zip(whole.get_offsets().iter().copied());
        assert!(tokenizer.ids_with_bytes(&text).unwrap().into_iter().eq(expected));
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn training_gives_the_librarys_vocabulary_and_merges(
        documents in prop::collection::vec(text(300), 1..4),
        recipe in select(&[Recipe::Greek, Recipe::Thesis][..]),
        vocab_size in 261..500usize,
    ) {
        let documents: Vec<_> = documents.iter().map(|text| text.replace('\r', "") + "α").collect();
        let trainer = BpeTrainer::builder()
            .vocab_size(vocab_size)
            .min_frequency(2)
            .show_progress(false)
            .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
            .special_tokens(SPECIAL_TOKENS.map(|name| AddedToken::from(name, true)).into());
        let mut library = recipe::assemble(recipe, Default::default(), Vec::new()).unwrap();
        library.train(&mut TrainerWrapper::from(trainer.build()), documents.iter()).unwrap();
        prop_assert_eq!(json!(train(&documents, recipe, vocab_size).library().get_model()), json!(library.get_model()));
    }
}

//! Stand-ins for the tokenizer files of published models.

use anyhow::Result;
use serde_json::{Value, json};

use super::{GREEK, TEXT, THESIS, ids, texts};
use crate::text::pieces::{BYTE_SYMBOLS, byte_level, in_byte_symbols};
use crate::text::pipeline::Shortcut;
use crate::text::recipe::SPECIAL_TOKENS;
use crate::text::{SpecialIds, Tokenizer};

const BERT_SPECIALS: &str = "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\n[MASK]\r\n";

fn load(files: &[(&str, &str)]) -> Result<Tokenizer> {
    Tokenizer::load(crate::data::fixtures::folder(files).path())
}

fn word_list(entries: &str) -> String {
    BERT_SPECIALS.to_owned() + &entries.replace(' ', "\n")
}

pub fn uncased_bert() -> Tokenizer {
    load(&[("vocab.txt", &word_list("νομο ##ς ##σ ##α α ς σ a ##a . ' 1"))]).unwrap()
}

/// Like roberta-base: no normalizer, no added space, and next to no Greek.
pub fn roberta() -> Tokenizer {
    let merges =
        [(" ", "a"), (" ", " "), ("\n", "\n"), ("'", "s")].map(|(a, b)| (in_byte_symbols(a), in_byte_symbols(b)));
    let singles = SPECIAL_TOKENS.map(String::from).into_iter().chain(BYTE_SYMBOLS.map(String::from));
    let vocab: Value = singles.chain(merges.iter().map(|(a, b)| format!("{a}{b}"))).zip(0..).collect();
    let merges = merges.map(|(a, b)| format!("{a} {b}\n")).concat();
    load(&[("vocab.json", &vocab.to_string()), ("merges.txt", &merges)]).unwrap()
}

/// Like XLM-R, whose special tokens are also the likeliest pieces of its model.
pub fn unigram() -> Tokenizer {
    let letters = "▁<>/skmapdunαάςΑ".chars().map(|letter| json!([letter, -3.0]));
    let vocab: Vec<_> = SPECIAL_TOKENS.iter().map(|name| json!([name, 0.0])).chain(letters).collect();
    let metaspace = json!({"type": "Metaspace", "replacement": "▁", "add_prefix_space": true});
    let file = json!({
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace]},
        "model": {"unk_id": 3, "vocab": vocab},
    });
    Tokenizer::from_json(file.to_string().as_bytes()).unwrap()
}

/// Like GreekLegalRoBERTa: learnt from text without accents, in a file that does not strip them.
pub fn unaccented_roberta() -> Tokenizer {
    let mut file: Value = serde_json::from_str(THESIS.json()).unwrap();
    file["normalizer"] = Value::Null;
    file["pre_tokenizer"] = json!(byte_level(true));
    file["truncation"] = json!({"max_length": 2, "strategy": "LongestFirst", "stride": 0});
    load(&[("tokenizer.json", &file.to_string())]).unwrap()
}

#[test]
fn an_uncased_bert_keeps_the_final_sigma() {
    let bert = uncased_bert();
    assert_eq!(bert.normalize("ΝΟΜΟΣ ΣΑΣ, Σ Νόμος").unwrap(), "νομος σας, σ νομος");
    assert_eq!(texts(&bert, "ΝΟΜΟΣ"), ["νομο", "ς"]);
    assert_eq!([5, 6].map(|id| bert.piece(id).starts_word), [true, false]);
    assert_eq!(bert.special(), SpecialIds { pad: 0, start: 2, end: 3, mask: 4 });
}

#[test]
fn case_comes_from_the_configuration_or_else_the_vocabulary() {
    let cased = word_list("Νόμος νόμος");
    assert_eq!(texts(&load(&[("vocab.txt", &cased)]).unwrap(), "Νόμος"), ["Νόμος"]);
    let config = r#"{"do_lower_case": true, "strip_accents": false, "mask_token": {"content": "[PAD]"}}"#;
    let configured = load(&[("vocab.txt", &cased), ("tokenizer_config.json", config)]).unwrap();
    assert_eq!((texts(&configured, "Νόμος"), configured.special().mask), (vec!["νόμος".to_owned()], 0));
    assert_eq!(texts(&load(&[("vocab.txt", &word_list("νόμος"))]).unwrap(), "ΝΌΜΟΣ"), ["νόμος"]);
}

#[test]
fn accents_are_stripped_only_for_a_greek_vocabulary_without_them() {
    assert_eq!(ids(&unaccented_roberta(), "Ο νό\u{b5}ος ισχύει"), ids(&THESIS, "Ο νομος ισχυει"));
    assert_eq!(roberta().normalize("νόμος").unwrap(), "νόμος");
    assert_eq!(unigram().normalize("νόμος").unwrap(), "νόμος");

    let mut file: Value = serde_json::from_str(THESIS.json()).unwrap();
    file["normalizer"] = json!({"type": "NFD"});
    file["model"]["vocab"][in_byte_symbols("\u{301}")] = json!(THESIS.vocab_size());
    let decomposing = Tokenizer::from_json(file.to_string().as_bytes()).unwrap();
    assert_eq!(decomposing.normalize("ά").unwrap(), "α\u{301}");
}

#[test]
fn saving_and_loading_changes_nothing() {
    for tokenizer in [GREEK.clone(), THESIS.clone(), uncased_bert(), roberta(), unigram(), unaccented_roberta()] {
        let folder = tempfile::tempdir().unwrap();
        tokenizer.save(folder.path(), 512).unwrap();
        let loaded = Tokenizer::load(folder.path()).unwrap();
        assert_eq!((loaded.fingerprint(), loaded.shortcut()), (tokenizer.fingerprint(), tokenizer.shortcut()));
        assert_ne!(loaded.shortcut(), Shortcut::None);
        assert_eq!(loaded.tokenize(TEXT).unwrap(), tokenizer.tokenize(TEXT).unwrap());
        let framed = loaded.library().encode("", true).unwrap();
        assert_eq!(framed.get_ids(), [loaded.special().start, loaded.special().end]);
    }
}

#[test]
fn a_step_that_looks_across_spaces_rules_out_shortcuts() {
    let mut file: Value = serde_json::from_str(roberta().json()).unwrap();
    file["normalizer"] = crate::text::recipe::replace("a a", "b");
    let tokenizer = Tokenizer::from_json(file.to_string().as_bytes()).unwrap();
    assert_eq!(tokenizer.align(&[&["c", "a", "ac"]]).unwrap()[0].ids().last(), ids(&tokenizer, "c").last());
    assert_eq!(tokenizer.shortcut(), Shortcut::None);
}

#[test]
fn unusable_files_are_named_with_the_cause() {
    let message = |files| format!("{:#}", load(files).unwrap_err());
    assert!(message(&[]).contains("has no tokenizer"));
    assert!(message(&[("tokenizer.json", "{\"model\":")]).contains("tokenizer.json as a tokenizer"));
    assert!(message(&[("vocab.txt", "[CLS]\n[SEP]\n[PAD]\n[UNK]")]).contains("neither <mask> nor [MASK]"));
}

#[test]
fn added_tokens_get_their_recorded_ids() {
    let vocab = word_list("ο νομος φ ##εκ [ ] x");
    let in_config = r#"{"added_tokens_decoder": {"12": {"content": "ΦΕΚ", "lstrip": false, "rstrip": false,
        "normalized": true, "single_word": false, "special": false}}}"#;
    for added in [("added_tokens.json", r#"{"ΦΕΚ": 12}"#), ("tokenizer_config.json", in_config)] {
        let bert = load(&[("vocab.txt", &vocab), added]).unwrap();
        assert_eq!(ids(&bert, "ο ΦΕΚ φεκ νόμος"), [5, 12, 12, 6]);
        assert_eq!(ids(&Tokenizer::from_json(bert.json().as_bytes()).unwrap(), "ο φεκ"), [5, 12]);
    }
    let special = ("special_tokens_map.json", r#"{"additional_special_tokens": ["[x]"]}"#);
    let bert = load(&[("vocab.txt", &vocab), ("added_tokens.json", r#"{"[x]": 12}"#), special]).unwrap();
    assert_eq!((ids(&bert, "[x]"), bert.vocab_size()), (vec![9, 11, 10], 13));
    let misplaced = load(&[("vocab.txt", &vocab), ("added_tokens.json", r#"{"ΦΕΚ": 20}"#)]);
    assert!(format!("{:#}", misplaced.unwrap_err()).contains("\"ΦΕΚ\" cannot have its id 20"));
}

#[test]
fn the_class_says_which_files_and_settings_count() {
    let class = |name| json!({"tokenizer_class": name, "do_lower_case": false}).to_string();
    let vocab = word_list("α Α");
    let with_all_files =
        |name, file| load(&[("vocab.txt", &vocab), ("vocab.json", "{}"), ("merges.txt", ""), (file, &class(name))]);
    assert_eq!(ids(&with_all_files("BertTokenizerFast", "tokenizer_config.json").unwrap(), "Α"), [6]);
    for (name, file, expected) in [
        ("BertJapaneseTokenizer", "tokenizer_config.json", "\"BertJapaneseTokenizer\", whose steps nomolab lacks"),
        ("PhobertTokenizer", "config.json", "\"PhobertTokenizer\", whose steps nomolab lacks"),
        ("HerbertTokenizer", "tokenizer_config.json", "needs tokenizer.json, for its tokenizer_class"),
    ] {
        assert!(with_all_files(name, file).unwrap_err().to_string().contains(expected), "{name}");
    }
    let mut uncased: Value = serde_json::from_str(uncased_bert().json()).unwrap();
    uncased["normalizer"] = json!(tokenizers::normalizers::BertNormalizer::default());
    for (name, expected) in [("BertTokenizer", "Α"), ("PreTrainedTokenizerFast", "α")] {
        let bert = load(&[("tokenizer.json", &uncased.to_string()), ("tokenizer_config.json", &class(name))]).unwrap();
        assert_eq!(bert.normalize("Α").unwrap(), expected);
    }
}

#[test]
fn merges_of_characters_are_not_taken_for_merges_of_bytes() {
    for [left, right] in [["▁", "a"], ["a", "b</w>"], ["ν", "ο"]] {
        let entries = SPECIAL_TOKENS.into_iter().chain(["Ġ", left, right]).map(String::from);
        let vocab: Value = entries.chain([format!("{left}{right}")]).zip(0..).collect();
        let result = load(&[("vocab.json", &vocab.to_string()), ("merges.txt", &format!("{left} {right}\n"))]);
        assert!(format!("{:#}", result.unwrap_err()).contains("not byte-level"), "{left} {right}");
    }
}

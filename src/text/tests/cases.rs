//! Greek text and prompts that tokenizers get wrong.

use super::{GREEK, THESIS, corpus, ids, published, texts};
use crate::settings::Recipe;
use crate::text::{Gap, Mask, SpecialIds, Tokenizer, train_tokenizer};

fn blanks(tokenizer: &Tokenizer, text: &str) -> usize {
    texts(tokenizer, text).iter().filter(|text| text.trim().is_empty()).count()
}

#[test]
fn every_numeral_sign_gives_the_same_ids() {
    for sign in ['΄', '’', '\'', '´', '\u{374}', '\u{2b9}'] {
        for series in ['Α', 'A'] {
            assert_eq!(texts(&GREEK, &format!("ΦΕΚ {series}{sign} 87")), ["ΦΕΚ", "Α", "'", "87"]);
        }
    }
}

#[test]
fn only_the_thesis_recipe_makes_blank_tokens() {
    let text = "του νόμου (Α΄ 98), «περί»";
    assert_eq!((blanks(&GREEK, text), blanks(&THESIS, text)), (0, 3));
}

#[test]
fn look_alikes_get_the_greek_ids() {
    for (typed, meant) in [
        ("NOMOΣ", "ΝΟΜΟΣ"),
        ("\u{2206}ΗΜΟΣ", "ΔΗΜΟΣ"),
        ("νό\u{b5}ος", "νόμος"),
        ("Tο στoν Έχovτας", "Το στον Έχοντας"),
        ("ΚΥΡΩΣΗ KAI ΕΦΑΡΜΟΓΗ TOY NOMOY ΓΙΑ THN ΥΓΕΙΑ", "ΚΥΡΩΣΗ ΚΑΙ ΕΦΑΡΜΟΓΗ ΤΟΥ ΝΟΜΟΥ ΓΙΑ ΤΗΝ ΥΓΕΙΑ"),
        ("KAI TOY THN", "ΚΑΙ ΤΟΥ ΤΗΝ"),
        ("O ΠΡΟΕΔΡΟΣ, του N. 4412/2016 (A' 147)", "Ο ΠΡΟΕΔΡΟΣ, του Ν. 4412/2016 (Α΄ 147)"),
    ] {
        assert_eq!(ids(&GREEK, typed), ids(&GREEK, meant), "{typed}");
    }
}

#[test]
fn latin_words_stay_latin() {
    for text in
        ["το NATO και ο COVID-19", "A TOY TO ME", "η ACME S.A. με E-mail και A4", "O'Neil, 'A'", "μερος II", "10 kΩ"]
    {
        assert_eq!(GREEK.normalize(text).unwrap(), text);
    }
}

#[test]
fn offsets_point_into_the_text_as_given() {
    for (text, span) in [
        ("νομο\u{ad}θεσία", (0, 10)),
        ("νομοθεσι\u{301}α\u{301} ", (0, 11)),
        ("\r\nνομοθεσία", (2, 11)),
        ("\u{feff}vομοθεσία", (1, 10)),
    ] {
        let tokens: Vec<_> =
            GREEK.tokenize(text).unwrap().iter().map(|token| (token.id, (token.start, token.end))).collect();
        assert_eq!(tokens, [(ids(&GREEK, "νομοθεσία")[0], span)], "{text:?}");
    }
    let places: Vec<_> = THESIS.tokenize("Ο νόμος, του").unwrap().iter().map(|t| (t.start, t.end, t.word)).collect();
    assert_eq!(places, [(0, 1, 0), (2, 7, 1), (7, 8, 1), (9, 12, 2)]);
}

#[test]
fn a_long_text_is_tokenized_as_a_whole() {
    let text = "ένας νόμος TOY δήμου,\n".repeat(1000);
    for tokenizer in [&*GREEK, &*THESIS, &published::unigram()] {
        let tokens = tokenizer.tokenize(&text).unwrap();
        let whole = tokenizer.library().encode_char_offsets(text.as_str(), false).unwrap();
        assert!(tokens.iter().map(|token| token.id).eq(whole.get_ids().iter().copied()));
        assert!(tokens.iter().map(|token| token.end).eq(whole.get_offsets().iter().map(|&(_, end)| end)));
    }
}

#[test]
fn the_thesis_recipe_gives_its_figure() {
    let tokens = THESIS.tokenize("Let's test pre-tokenization!").unwrap();
    let found: Vec<_> = tokens.iter().map(|token| token.text.as_str()).collect();
    assert_eq!(found, ["Let", "'", "s", "test", "pre", "-", "tokenization", "!"]);
    assert!(tokens.iter().all(|token| THESIS.piece(token.id).starts_word));
}

#[test]
fn half_letters_are_shown_as_bytes() {
    assert_eq!(texts(&GREEK, "Ψ"), ["<0xCE>", "<0xA8>"]);
}

#[test]
fn special_tokens_are_robertas_and_cannot_be_spelt() {
    assert_eq!((GREEK.special(), GREEK.unknown()), (SpecialIds { start: 0, pad: 1, end: 2, mask: 4 }, 3));
    for tokenizer in [&*GREEK, &*THESIS, &published::unigram()] {
        let text = "<s> <mask></s><pad> <unk>";
        assert!(!tokenizer.tokenize(text).unwrap().iter().any(|token| tokenizer.is_special(token.id)));
        assert!(!tokenizer.align(&[&[text]]).unwrap()[0].ids().iter().any(|&id| tokenizer.is_special(id)));
    }
}

#[test]
fn no_space_token_stands_beside_a_mask() {
    for tokenizer in [&*GREEK, &*THESIS, &published::roberta()] {
        let mask = vec![tokenizer.special().mask];
        let (before, after) = (ids(tokenizer, "Ο"), ids(tokenizer, " ισχύει"));
        for text in ["Ο <mask> ισχύει", "Ο [MASK] ισχύει", "Ο  <MASK>  ισχύει", "Ο\n[mask]\nισχύει"]
        {
            assert_eq!(tokenizer.encode_prompt(text).unwrap().ids, [&before[..], &mask, &after].concat(), "{text}");
        }
        let prompt = tokenizer.encode_prompt(" <mask> [MASK] ισχύει").unwrap();
        assert_eq!(prompt.ids, [&mask[..], &mask, &after].concat());
        assert_eq!(
            prompt.masks,
            [Mask { index: 0, bytes: 1..7, gap: Gap::Token }, Mask { index: 1, bytes: 8..14, gap: Gap::Token }]
        );
        assert_eq!(tokenizer.encode_prompt("Ο [μάσκα] <mas").unwrap().masks, []);
    }
}

#[test]
fn later_words_keep_their_tokens_after_an_odd_one() {
    let words = ["νόμος", "\u{ad}", "", "½", "TOY", "ΔΗΜΟΥ", "ισχύει"];
    let alignment = &GREEK.align(&[&words]).unwrap()[0];
    let of = |word| &alignment.ids()[alignment.tokens_of(word)];
    assert_eq!((alignment.words(), of(1), of(2)), (7, &[3][..], &[3][..]));
    for (word, text) in [(0, "νόμος"), (3, "½"), (4, "ΤΟΥ"), (5, "ΔΗΜΟΥ"), (6, "ισχύει")] {
        assert_eq!(of(word), ids(&GREEK, text));
    }
}

#[test]
fn training_refuses_what_it_cannot_do() {
    let message =
        |text, size| train_tokenizer(&corpus(&[text]).1, Recipe::Greek, size, &|_, _| Ok(())).unwrap_err().to_string();
    assert!(message("νόμος", 260).contains("take 261"));
    assert!(message(" \n", 300).contains("000.txt holds no text"));
}

//! Cutting a vocabulary, and spelling one in another.

use super::published::{roberta, uncased_bert, unigram};
use super::{GREEK, TEXT, THESIS, corpus, ids, texts};
use crate::text::{Progress, Tokenizer};

const QUIET: Progress = &|_, _| Ok(());

#[test]
fn a_cut_vocabulary_cuts_its_corpus_as_before_and_still_spells_other_text() {
    let used = "Ο νόμος ισχύει από τη δημοσίευσή του. α a";
    let (_folder, corpus) = corpus(&[used]);
    for whole in [GREEK.clone(), THESIS.clone(), roberta(), uncased_bert(), unigram()] {
        let cut = whole.cut_to(&corpus, 10_000, QUIET).unwrap();
        assert_eq!(texts(&cut, used), texts(&whole, used));
        assert!(
            cut.vocab_size() <= whole.vocab_size()
                && cut.piece(cut.special().mask) == whole.piece(whole.special().mask)
        );
        let pieces = whole.pieces_of(&cut, &corpus, QUIET).unwrap();
        let old: Vec<_> = ids(&cut, used).iter().flat_map(|&id| pieces[id as usize].clone()).collect();
        assert_eq!(old, ids(&whole, used));
    }
    let cut = GREEK.cut_to(&corpus, 10_000, QUIET).unwrap();
    assert!(cut.vocab_size() < GREEK.vocab_size() / 2 + 261 && !ids(&cut, TEXT).contains(&cut.unknown()));
    assert!(GREEK.cut_to(&corpus, cut.vocab_size() - 5, QUIET).unwrap().vocab_size() <= cut.vocab_size() - 5);
    assert!(GREEK.cut_to(&corpus, 10, QUIET).unwrap_err().to_string().contains("to spell any text"));
}

#[test]
fn a_token_without_accents_gets_the_pieces_of_the_word_as_it_is_written() {
    let (_folder, corpus) = corpus(&[TEXT]);
    let old: Tokenizer = roberta();
    let pieces = old.pieces_of(&GREEK, &corpus, QUIET).unwrap();
    let word = *ids(&GREEK, "Ο νόμος").last().unwrap();
    assert_eq!((GREEK.piece(word).text.as_str(), old.pieces(&pieces[word as usize]).text.as_str()), ("νομος", "νόμος"));
    assert_eq!(pieces[GREEK.special().mask as usize], [old.special().mask]);
    assert!(pieces.len() == GREEK.vocab_size() && pieces.iter().all(|own| !own.is_empty()));
}

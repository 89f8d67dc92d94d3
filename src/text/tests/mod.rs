//! Tests of the whole module, and what they share.

mod cache;
mod cases;
mod published;
mod same_as_library;
mod vocabularies;

use std::fs;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::{Tokenizer, train_tokenizer};
use crate::data::corpus::Corpus;
use crate::settings::{Encoding, Recipe};

const TEXT: &str = "Ο νόμος ισχύει από τη δημοσίευσή του στην Εφημερίδα της Κυβερνήσεως (ΦΕΚ Α΄ 87).\n\n\
    Η νομοθεσία του νόμου 3242/2004 (Α΄ 98), «περί δήμων», και ο ΝΟΜΟΣ 1.000 του ΔΗΜΟΥ: ΔΗΜΟΣ Αθηναίων.\n\
    Annex: Let's test pre-tokenization! NATO and COVID-19 rules,  as amended, apply to 1111111 aaaaa bananas.\n";

static GREEK: LazyLock<Tokenizer> = LazyLock::new(|| train(&[TEXT, TEXT], Recipe::Greek, 2000));
static THESIS: LazyLock<Tokenizer> = LazyLock::new(|| train(&[TEXT, TEXT], Recipe::Thesis, 2000));

/// A corpus with a file for each document.
fn corpus(documents: &[impl AsRef<str>]) -> (TempDir, Corpus) {
    let folder = tempfile::tempdir().unwrap();
    for (index, document) in documents.iter().enumerate() {
        fs::write(folder.path().join(format!("{index:03}.txt")), document.as_ref()).unwrap();
    }
    let corpus = Corpus::open(&[folder.path().into()], Encoding::Utf8).unwrap();
    (folder, corpus)
}

fn train(documents: &[impl AsRef<str>], recipe: Recipe, vocab_size: usize) -> Tokenizer {
    train_tokenizer(&corpus(documents).1, recipe, vocab_size, &|_, _| Ok(())).unwrap()
}

/// The ids from the library's own `encode`.
fn ids(tokenizer: &Tokenizer, text: &str) -> Vec<u32> {
    tokenizer.library().encode_fast(text, false).unwrap().get_ids().into()
}

fn texts(tokenizer: &Tokenizer, text: &str) -> Vec<String> {
    tokenizer.tokenize(text).unwrap().into_iter().map(|token| token.text).collect()
}

//! The token cache and its chunks.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::bail;

use super::{GREEK, TEXT, THESIS, corpus, ids};
use crate::data::corpus::Corpus;
use crate::settings::Encoding;
use crate::text::encoder::TextEncoder;
use crate::text::{TokenCache, Tokenizer};

/// The cache, and whether the corpus had to be read for it.
fn build(corpus: &Path, tokenizer: &Tokenizer, folder: &Path) -> (TokenCache, bool) {
    let (corpus, was_read) = (Corpus::open(&[corpus.into()], Encoding::Utf8).unwrap(), AtomicBool::new(false));
    let progress = |done, total| {
        was_read.store(done == total, Ordering::Relaxed);
        Ok(())
    };
    (TokenCache::build(&corpus, tokenizer, folder, &progress).unwrap(), was_read.into_inner())
}

fn chunks(cache: TokenCache, max_tokens: usize) -> Vec<Vec<u32>> {
    let chunks = cache.into_chunks(max_tokens);
    (0..chunks.len()).map(|index| chunks.get(index)).collect()
}

#[test]
fn chunks_cover_each_document_and_never_join_two() {
    let (documents, cache) = ([TEXT, "", "νόμος", TEXT], tempfile::tempdir().unwrap());
    let (files, _) = corpus(&documents);
    for max_tokens in [1, 7, usize::MAX] {
        let ids = documents.map(|text| ids(&GREEK, text));
        let expected: Vec<_> = ids.iter().flat_map(|ids| ids.chunks(max_tokens)).collect();
        assert_eq!(chunks(build(files.path(), &GREEK, cache.path()).0, max_tokens), expected);
    }
}

#[test]
fn a_document_of_many_blocks_gets_the_ids_of_the_whole() {
    let (text, cache) = ("ένας νόμος (A΄ 1),\nδήμος TOY 5 ".repeat(15_000), tempfile::tempdir().unwrap());
    for tokenizer in [&*GREEK, &*THESIS] {
        let mut whole = Vec::new();
        TextEncoder::new(tokenizer).encode(&text, &mut whole).unwrap();
        assert!(chunks(build(corpus(&[&text]).0.path(), tokenizer, cache.path()).0, usize::MAX) == [whole]);
    }
}

#[test]
fn more_documents_than_the_index_or_the_memo_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("numbers.jsonl");
    fs::write(&path, (0..140_000).map(|number| format!("{{\"text\":\"{number}\"}}\n")).collect::<String>()).unwrap();
    let chunks = build(&path, &GREEK, folder.path()).0.into_chunks(16);
    assert_eq!(chunks.len(), 140_000);
    for number in (0..140_000).step_by(997).chain([139_999]) {
        assert_eq!(chunks.get(number), ids(&GREEK, &number.to_string()));
    }
}

#[test]
fn ids_past_sixteen_bits_survive() {
    let folder = tempfile::tempdir().unwrap();
    let numbers: String = (0..66_000).map(|number| format!("{number}\n")).collect();
    fs::write(folder.path().join("vocab.txt"), numbers + "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]").unwrap();
    let tokenizer = Tokenizer::load(folder.path()).unwrap();
    assert_eq!(chunks(build(corpus(&["7 65999"]).0.path(), &tokenizer, folder.path()).0, 9), [[7, 65_999]]);
}

#[test]
fn a_cache_is_reused_until_something_changes() {
    let ((files, _), folder) = (corpus(&["ο νόμος", "ισχύει"]), tempfile::tempdir().unwrap());
    let build = |files: &Path, tokenizer| {
        let (cache, was_read) = build(files, tokenizer, folder.path());
        (cache.fingerprint(), was_read)
    };
    let (first, was_read) = build(files.path(), &GREEK);
    assert!(was_read);
    assert_eq!(build(files.path(), &GREEK), (first, false));

    let file = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    fs::write(&file, &fs::read(&file).unwrap()[..50]).unwrap();
    assert_eq!(build(files.path(), &GREEK), (first, true), "a damaged cache is rewritten");

    fs::write(files.path().join("001.txt"), "και ισχύει").unwrap();
    assert_ne!(build(files.path(), &GREEK).0, first);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert!(build(files.path(), &THESIS).1);

    assert_eq!(build(corpus(&["ο νόμος", "ισχύει"]).0.path(), &GREEK), (first, true), "moved");
    assert_ne!(build(corpus(&["ο", "νόμος ισχύει"]).0.path(), &GREEK).0, first, "other bounds");
}

#[test]
fn cancelling_returns_the_reason_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let cancel = |done, _| if done > 0 { bail!("stopped") } else { Ok(()) };
    let error = TokenCache::build(&corpus(&[TEXT]).1, &GREEK, folder.path(), &cancel).unwrap_err();
    assert_eq!((error.to_string().as_str(), fs::read_dir(folder.path()).unwrap().count()), ("stopped", 0));
}

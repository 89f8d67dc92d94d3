use std::cell::RefCell;
use std::fs;

use super::*;

const MODEL: &[Choices] = &[VOCABULARY, WEIGHTS];

/// A cache folder, and a stand-in for the Hub that fills it.
struct Cache(tempfile::TempDir);

impl Cache {
    fn holding(files: &[&str]) -> Self {
        let cache = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|file| drop(cache.store(file)));
        cache
    }

    fn store(&self, file: &str) -> PathBuf {
        let folder = self.0.path().join("models--owner--name");
        for (path, text) in [("refs/main".to_owned(), "abc"), (format!("snapshots/abc/{file}"), "whole")] {
            fs::create_dir_all(folder.join(&path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
        folder.join("snapshots/abc").join(file)
    }

    /// The result, and the files asked of a Hub that has `files` and goes down after `answers` requests.
    fn fetch(&self, needs: &[Choices], files: &[&str], answers: usize) -> (Result<Vec<String>>, Vec<String>) {
        let asked = RefCell::new(Vec::new());
        let folder = Repository::in_cache(self.0.path(), "owner/name").fetch(needs, |revision, file| {
            assert_eq!(revision, if file == CONFIG { "main" } else { "abc" });
            asked.borrow_mut().push(file.to_owned());
            if asked.borrow().len() > answers {
                bail!(Unreachable("down".into()));
            }
            Ok(files.contains(&file).then(|| self.store(file)))
        });
        let listing = folder.map(|folder| {
            let paths = crate::data::source::files(&folder).unwrap();
            paths.iter().map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect()
        });
        (listing, asked.into_inner())
    }
}

#[test]
fn ids_are_told_from_paths() {
    for id in ["AI-team-UoA/GreekLegalRoBERTa_v2", "xlm-roberta-base", "a/b.c"] {
        assert!(is_id(id), "{id}");
    }
    for text in ["", "./model", "../a", "/a", "a/", "a/b/c", "a b", "a--b", "μοντέλο", "C:\\a", "~/a", "-a"] {
        assert!(!is_id(text), "{text}");
    }
}

#[test]
fn only_the_preferred_files_are_fetched_and_only_once() {
    let all = [CONFIG, "merges.txt", "model.safetensors", "pytorch_model.bin", TOKENIZER, "vocab.json"];
    for (needs, on_hub, expected) in [
        (MODEL, &all[..], &[CONFIG, "model.safetensors", TOKENIZER][..]),
        (&[VOCABULARY], &all, &[CONFIG, TOKENIZER]),
        (&[VOCABULARY], &[CONFIG, "merges.txt", "vocab.json"], &[CONFIG, "merges.txt", "vocab.json"]),
        (MODEL, &[CONFIG, "pytorch_model.bin", "vocab.txt"], &[CONFIG, "pytorch_model.bin", "vocab.txt"]),
    ] {
        let cache = Cache::holding(&[]);
        assert_eq!(cache.fetch(needs, on_hub, usize::MAX).0.unwrap(), expected);
        let (again, asked) = cache.fetch(needs, on_hub, 0);
        assert_eq!(again.unwrap(), expected);
        assert!(asked.is_empty(), "{asked:?}");
    }
}

#[test]
fn an_interrupted_download_is_never_taken_for_whole() {
    let files = [ADDED_TOKENS, CONFIG, "model.safetensors", "special_tokens_map.json", TOKENIZER, TOKENIZER_CONFIG];
    for answers in 0..files.len() {
        let cache = Cache::holding(&[]);
        assert!(cache.fetch(MODEL, &files, answers).0.is_err());
        assert!(cache.fetch(MODEL, &files, 0).0.is_err());
        assert_eq!(cache.fetch(MODEL, &files, usize::MAX).0.unwrap(), files);
    }
}

#[test]
fn a_bare_vocabulary_gets_its_settings_when_the_hub_answers() {
    let cache = Cache::holding(&[CONFIG, "vocab.txt"]);
    assert_eq!(cache.fetch(&[VOCABULARY], &[], 0).0.unwrap(), [CONFIG, "vocab.txt"]);
    cache.store(TOKENIZER_CONFIG);
    let files = [ADDED_TOKENS, CONFIG, TOKENIZER_CONFIG, "vocab.txt"];
    assert_eq!(cache.fetch(&[VOCABULARY], &files, usize::MAX).0.unwrap(), files);
}

#[test]
fn what_the_hub_lacks_is_named() {
    for (files, expected) in [
        (&[][..], "cannot get owner/name from the Hugging Face Hub: there is no such model"),
        (&[CONFIG, "vocab.json"], "no tokenizer.json or vocab.json with merges.txt or vocab.txt"),
        (&[CONFIG, TOKENIZER], "no model.safetensors or pytorch_model.bin"),
    ] {
        let message = format!("{:#}", Cache::holding(&[]).fetch(MODEL, files, usize::MAX).0.unwrap_err());
        assert!(message.contains(expected), "{message}");
    }
}

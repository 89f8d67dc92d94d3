//! Which of a data set's files are for training, for choosing a model, and for the final score.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::source;
use crate::greek::letters::tidy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Split {
    Train,
    #[value(alias = "valid", alias = "validation")]
    Dev,
    Test,
}

impl Split {
    pub const ALL: [Self; 3] = [Self::Train, Self::Dev, Self::Test];

    /// The split that a cell or the name of a sheet stands for.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|split| split.is_named_in(name))
    }

    fn is_named_in(self, name: &str) -> bool {
        let names: &[&str] = match self {
            Self::Train => &["train", "training", "trainset"],
            Self::Dev => &["dev", "devset", "development", "val", "valid", "validation"],
            Self::Test => &["test", "testing", "testset"],
        };
        let mut words = name.split(|letter: char| !letter.is_alphabetic());
        words.any(|word| names.iter().any(|known| known.eq_ignore_ascii_case(word)))
    }
}

/// The split of each document, given its labels and its text: 60/20/20 within each label, as in the Greek Legal Code
/// paper. The order of the documents plays no part.
pub fn deal<'a>(documents: impl Iterator<Item = (&'a [String], &'a str)>, seed: u32) -> Vec<Split> {
    const TURNS: [Split; 5] = [Split::Train, Split::Dev, Split::Train, Split::Test, Split::Train];
    let hash = |text: &str| xxh3_64_with_seed(text.as_bytes(), seed.into());
    let keys =
        Vec::from_iter(documents).into_par_iter().map(|(path, text)| (hash(&path.join("\n")), hash(&tidy(text))));
    let mut order: Vec<_> = keys.enumerate().map(|(index, key)| (key, index)).collect();
    order.sort_unstable();
    let mut dealt = vec![Split::Train; order.len()];
    // Copies of a document take one turn together, or a model would be scored on what it was trained on.
    for (copies, split) in order.chunk_by(|one, next| one.0 == next.0).zip(TURNS.into_iter().cycle()) {
        copies.iter().for_each(|&(_, index)| dealt[index] = split);
    }
    dealt
}

/// The files of a data set, by split.
#[derive(Clone, Debug, Default)]
pub struct Splits {
    named: [Vec<PathBuf>; 3],
    unsplit: Vec<PathBuf>,
    /// Files that belong to no split although others do, such as a README.
    pub(super) skipped: Vec<PathBuf>,
}

impl Splits {
    /// Sorts the files below `data` by their names and their folders' names. The name of `data` itself plays no part.
    pub fn find(data: &Path) -> Result<Self> {
        Self::sort(source::files(data)?, |file| split_of(data, file))
    }

    /// Sorts files and folders that were named side by side, by their own names.
    pub fn among(paths: &[PathBuf]) -> Result<Self> {
        let named = if paths.len() > 1 { paths.to_vec() } else { Vec::new() };
        Self::sort(named, |path| split_of(path.parent().unwrap_or(path), path))
    }

    fn sort(paths: Vec<PathBuf>, split_of: impl Fn(&Path) -> Result<Option<Split>>) -> Result<Self> {
        let mut splits = Self::default();
        for path in paths {
            match split_of(&path)? {
                Some(split) => splits.named[split as usize].push(path),
                None => splits.unsplit.push(path),
            }
        }
        if splits.named.iter().any(|files| !files.is_empty()) {
            splits.skipped = std::mem::take(&mut splits.unsplit);
        }
        Ok(splits)
    }

    pub fn files(&self, split: Split) -> &[PathBuf] {
        &self.named[split as usize]
    }

    /// The files of each split that has any, or else all the files under no split.
    pub fn parts(&self) -> Vec<(Option<Split>, &[PathBuf])> {
        let named = Split::ALL.map(|split| (Some(split), self.files(split)));
        named.into_iter().chain([(None, self.unsplit())]).filter(|(_, files)| !files.is_empty()).collect()
    }

    /// What to tell the user of the files in no split.
    pub fn note(&self) -> Option<String> {
        source::count_files(&self.skipped, "named for no split, and not read")
    }

    /// The one file given, or all the files of a folder in which nothing is named for a split.
    pub fn unsplit(&self) -> &[PathBuf] {
        &self.unsplit
    }
}

/// What `--dev` stands for: of a folder with splits only its dev files, since the rest are not for choosing a model.
pub fn named_dev_files(dev: &Path) -> Result<Vec<PathBuf>> {
    let splits = Splits::find(dev)?;
    if !splits.files(Split::Dev).is_empty() {
        return Ok(splits.files(Split::Dev).to_vec());
    }
    ensure!(splits.files(Split::Train).is_empty(), "--dev {} has training data, and nothing named dev", dev.display());
    Ok(vec![dev.to_owned()])
}

/// The split in the outermost name below `data` that has one.
fn split_of(data: &Path, file: &Path) -> Result<Option<Split>> {
    for name in file.strip_prefix(data)? {
        let name = name.to_string_lossy();
        let mut named = Split::ALL.into_iter().filter(|split| split.is_named_in(&name));
        match (named.next(), named.next()) {
            (Some(one), Some(other)) => {
                bail!("{}: the name {name:?} says both {one} and {other}; rename it or move it away", file.display())
            }
            (Some(split), None) => return Ok(Some(split)),
            (None, _) => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder whose own name would mislead, with these files in it.
    fn folder(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::Builder::new().prefix("test-").tempdir().unwrap();
        for file in files {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        folder
    }

    #[test]
    fn the_outermost_name_with_a_split_as_a_word_decides() {
        let train = ["TRAIN/a.txt", "TRAIN/test.txt", "ner/el_train2.conll"];
        let (dev, test) = (["valid.txt", "validation-00000-of-00001.parquet"], ["el.Test"]);
        let skipped = ["README.md", "contest.txt", "devices/a.txt"];
        let data = folder(&[&train[..], &dev, &test, &skipped].concat());
        let paths = |names: &[&str]| names.iter().map(|name| data.path().join(name)).collect::<Vec<_>>();
        let splits = Splits::find(data.path()).unwrap();
        assert_eq!(splits.files(Split::Train), paths(&train));
        assert_eq!(splits.files(Split::Dev), paths(&dev));
        assert_eq!(splits.files(Split::Test), paths(&test));
        assert_eq!(splits.skipped, paths(&skipped));
        assert!(splits.unsplit().is_empty());
    }

    #[test]
    fn one_file_or_a_folder_without_splits_is_unsplit() {
        let data = folder(&["a/1.txt", "a/2.txt", "train.txt"]);
        for (path, count) in [(data.path().join("a"), 2), (data.path().join("train.txt"), 1), ("-".into(), 1)] {
            let splits = Splits::find(&path).unwrap();
            assert_eq!(splits.unsplit().len(), count);
            assert!(splits.skipped.is_empty() && splits.files(Split::Train).is_empty());
        }
    }

    #[test]
    fn copies_of_a_document_are_dealt_together() {
        let (label, texts) = (["a".to_owned()], Vec::from_iter((0..40).map(|index| (index / 2).to_string())));
        let dealt = deal(texts.iter().map(|text| (&label[..], text.as_str())), 1);
        assert!(dealt.chunks(2).all(|copies| copies[0] == copies[1]));
        assert_eq!(dealt.iter().filter(|&&split| split == Split::Train).count(), 24);
    }

    #[test]
    fn a_name_with_two_splits_is_refused() {
        let error = Splits::find(folder(&["train_dev.txt"]).path()).unwrap_err();
        assert!(error.to_string().contains("\"train_dev.txt\" says both train and dev"), "{error}");
    }
}

//! The data sets that `data fetch` knows: where they are, on what terms, and which of their files are wanted.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use xxhash_rust::xxh3::xxh3_64;

use crate::data::download::Expected;

/// The number and year of the issues of series A in the NER set's dev and test splits.
const NER_ISSUES: &str = "\
    12-2000 147-2000 100-2001 192-2001 202-2001 174-2002 117-2003 195-2003 199-2003 117-2004 167-2004 190-2004 \
    119-2005 216-2005 223-2005 109-2006 165-2006 2-2007 216-2007 295-2007 108-2008 228-2008 42-2009 205-2009 \
    206-2009 111-2010 150-2010 103-2011 136-2011 174-2011 16-2012 138-2012 190-2012 15-2013 198-2013 209-2013 \
    106-2014 163-2014 178-2014 11-2015 135-2015 17-2016 173-2016 2-2017 3-2017 4-2017 15-2017";
/// One issue of the gazette in so many is for dev, which makes about a hundred.
const GAZETTE_DEV: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Published {
    /// The Government Gazette, series A, for pretraining
    Gazette,
    /// Issues of the gazette with eight types of entity
    GreekLegalNer,
    /// Greek Legal Code: acts by volume, chapter and subject
    Glc,
}

impl Published {
    /// The set whose name the path starts with.
    pub(super) fn named_by(path: &Path) -> Option<Self> {
        Self::from_str(path.iter().next()?.to_str()?, false).ok()
    }

    pub fn licence(self) -> &'static str {
        match self {
            Self::Gazette => "the text is in the public domain",
            Self::GreekLegalNer => "treat as CC BY-NC-SA 4.0: no commercial use, and share alike",
            Self::Glc => "CC BY 4.0",
        }
    }

    pub fn credit(self) -> &'static str {
        match self {
            Self::Gazette => {
                "the National Printing House of Greece; as Markdown from legalize-dev/legalize-gr on GitHub"
            }
            Self::GreekLegalNer => {
                "Angelidis, Chalkidis and Koubarakis (2018); as CoNLL from spympr/greek-bert on GitHub"
            }
            Self::Glc => "Papaloukas, Chalkidis, Athinaios, Pantazi and Koubarakis (2021); from Zenodo record 5528002",
        }
    }

    /// The archive's host and path, a name that says its format, and what it must be. GitHub packs a commit anew for
    /// each request and promises no fixed bytes, so only gzip's own checksum guards those.
    pub(super) fn archive(self) -> (&'static str, &'static str, Expected<'static>) {
        match self {
            Self::Gazette => (
                "codeload.github.com/legalize-dev/legalize-gr/tar.gz/8e23b529ca785439a89349d45707a0cc9f01374e",
                "legalize-gr.tar.gz",
                Expected::default(),
            ),
            Self::GreekLegalNer => (
                "codeload.github.com/spympr/greek-bert/tar.gz/7aee8789b3d225a09016ff8808da1f938f6cbd99",
                "greek-bert.tar.gz",
                Expected::default(),
            ),
            Self::Glc => (
                "zenodo.org/record/5528002/files/greek_legislation.tar.xz",
                "greek_legislation.tar.xz",
                Expected {
                    size: Some(45_606_292),
                    sha256: Some("889e78bccdfb6948d4d98dc0097ffa6dcfc0fba1aec00adeeb4bfa56639d0196"),
                },
            ),
        }
    }

    /// What stands in for an archive that is gone. The gazette's repository warns that it may rewrite its history.
    /// A labelled set has no stand-in, since scores on another version could not be compared.
    pub(super) fn latest(self) -> Option<&'static str> {
        (self == Self::Gazette).then_some("codeload.github.com/legalize-dev/legalize-gr/tar.gz/HEAD")
    }

    /// Where an archive's entry goes in the set's folder. GitHub puts a repository in one folder of its archive.
    pub(super) fn place(self, entry: &Path) -> Option<PathBuf> {
        let parts: Vec<_> = entry.to_str()?.split('/').collect();
        match (self, &parts[..]) {
            (Self::Gazette, [_, "gr", name]) => {
                // Under another scheme of names, the issues of the NER set could not be kept out of training.
                let issue = name.strip_suffix(".md").filter(|issue| issue.starts_with("FEK-A-"))?;
                let is_in_ner = NER_ISSUES.split(' ').any(|held| issue.strip_prefix("FEK-A-") == Some(held));
                let is_dev = xxh3_64(issue.as_bytes()).is_multiple_of(GAZETTE_DEV);
                let unless_in_ner = if is_dev { "dev" } else { "train" };
                Some(Path::new(if is_in_ner { "test" } else { unless_in_ner }).join(name))
            }
            // The repository also has each split as one file, which would double it.
            (Self::GreekLegalNer, [_, "examples", "ner", "NER_Dataset", split @ ("train" | "dev" | "test"), name]) => {
                Some(Path::new(split).join(name))
            }
            (Self::Glc, [.., name @ ("train.jsonl" | "dev.jsonl" | "test.jsonl")]) => Some(name.into()),
            _ => None,
        }
    }
}

#[test]
fn glc_is_its_three_splits_and_no_list_of_labels() {
    let place = |entry| Published::Glc.place(Path::new(entry));
    assert_eq!([place("dev.jsonl"), place("top/test.jsonl")], [Some("dev.jsonl".into()), Some("test.jsonl".into())]);
    assert_eq!([place("._dev.jsonl"), place("Classes-list.txt")], [None, None]);
}

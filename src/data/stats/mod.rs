//! A data set in figures: tables 1 to 3 and figure 2 of the Greek Legal Code paper, and counts of entities.

mod repeats;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::corpus::Corpus;
use super::entities::{self, Reading};
use super::kind::{DataRequest, Kind};
use super::splits::{Split, Splits};
use super::topics::{Frequency, TopicSet, count_page_headers};
pub use repeats::Repeats;
use repeats::{Fingerprint, SeenTexts};

/// Table 1 counts the documents that are shorter than this.
pub const SHORT_WORDS: u64 = 100;
const BIN_STARTS: [u64; 9] = [0, 50, 100, 200, 500, 1000, 2000, 5000, 10_000];

/// A word is what stands between white space.
#[derive(Debug, Default, Serialize)]
pub struct Stats {
    pub kind: Kind,
    pub splits: Vec<Sizes>,
    pub total: Sizes,
    pub lengths: Vec<Bin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<LevelStats>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_headers: Option<PageHeaders>,
    /// For each type, its count in each split.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub entities: BTreeMap<String, BTreeMap<String, u64>>,
    /// Of documents, or for entities of sentences.
    pub repeated: Repeats,
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Sizes {
    pub split: String,
    pub documents: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentences: Option<u64>,
    pub words: u64,
    pub mean_words: f64,
    pub under_100_words: u64,
    pub most_words: u64,
}

/// The documents with `from` words or more, up to the next bin.
#[derive(Debug, Serialize)]
pub struct Bin {
    pub from: u64,
    pub documents: u64,
}

/// Tables 2 and 3, over the labels that documents have.
#[derive(Debug, Serialize)]
pub struct LevelStats {
    pub level: String,
    pub labels: Groups,
    pub documents: Groups,
    /// Labels of the hierarchy file that no document has.
    pub unused_labels: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Groups {
    pub total: u64,
    pub frequent: u64,
    pub few_shot: u64,
    pub zero_shot: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct PageHeaders {
    pub headers: u64,
    pub documents: u64,
}

impl Sizes {
    fn add(&mut self, words: u64, sentences: Option<u64>) {
        self.documents += 1;
        self.sentences = sentences.map(|more| more + self.sentences.unwrap_or(0));
        self.words += words;
        self.mean_words = self.words as f64 / self.documents as f64;
        self.under_100_words += u64::from(words < SHORT_WORDS);
        self.most_words = self.most_words.max(words);
    }
}

impl Groups {
    fn add(&mut self, frequency: Frequency, count: u64) {
        self.total += count;
        *match frequency {
            Frequency::Frequent => &mut self.frequent,
            Frequency::FewShot => &mut self.few_shot,
            Frequency::ZeroShot => &mut self.zero_shot,
        } += count;
    }
}

fn name(split: Option<Split>) -> String {
    split.map_or("all".into(), |split| split.to_string())
}

impl Stats {
    pub fn of(request: &DataRequest) -> Result<Self> {
        let mut stats = Self {
            kind: request.kind()?,
            total: Sizes { split: "total".into(), ..Sizes::default() },
            lengths: BIN_STARTS.map(|from| Bin { from, documents: 0 }).into(),
            ..Self::default()
        };
        let mut seen = SeenTexts::default();
        match stats.kind {
            Kind::Topics => stats.add_topics(request, &mut seen),
            Kind::Entities => stats.add_entities(request, &mut seen),
            Kind::Corpus => stats.add_corpus(request, &mut seen),
        }?;
        Ok(Self { repeated: seen.repeats(), ..stats })
    }

    /// Documents come split by split.
    fn add_document(&mut self, split: Option<Split>, words: u64, sentences: Option<u64>) {
        if self.splits.last().is_none_or(|last| last.split != name(split)) {
            self.splits.push(Sizes { split: name(split), ..Sizes::default() });
        }
        self.splits.last_mut().into_iter().chain([&mut self.total]).for_each(|sizes| sizes.add(words, sentences));
        self.lengths[BIN_STARTS.partition_point(|&from| from <= words) - 1].documents += 1;
    }

    fn add_topics(&mut self, request: &DataRequest, seen: &mut SeenTexts) -> Result<()> {
        let set = TopicSet::read(&request.data, &request.columns, request.encoding, request.seed)?;
        let mut page_headers = PageHeaders::default();
        for (example, split) in set.data.iter() {
            let (text, headers) = (Fingerprint::of([&*example.text]), count_page_headers(&example.text) as u64);
            self.add_document(Some(split), text.words, None);
            seen.add(split, &text, || example.origin.to_string());
            page_headers.headers += headers;
            page_headers.documents += headers.min(1);
        }
        for (index, level) in set.labels.levels().iter().enumerate() {
            let mut counts = HashMap::<&str, [u64; 3]>::new();
            set.data.iter().for_each(|(it, split)| counts.entry(&it.path[index]).or_default()[split as usize] += 1);
            let (mut labels, mut documents) = <(Groups, Groups)>::default();
            for counts in counts.values() {
                let frequency = Frequency::of(counts[Split::Train as usize]);
                labels.add(frequency, 1);
                documents.add(frequency, counts.iter().sum());
            }
            let unused_labels = set.labels.names(index).iter().filter(|name| !counts.contains_key(*name)).count();
            self.levels.push(LevelStats { level: level.clone(), labels, documents, unused_labels });
        }
        let divided = set.split_note(&request.data, request.seed);
        let case_clash = set.labels.check_case(set.data.iter().map(|(example, _)| example)).err();
        self.page_headers = Some(page_headers);
        self.notes =
            set.data.notes.into_iter().chain(divided).chain(case_clash.map(|error| error.to_string())).collect();
        Ok(())
    }

    fn add_entities(&mut self, request: &DataRequest, seen: &mut SeenTexts) -> Result<()> {
        let splits = Splits::find(&request.data)?;
        self.notes.extend(splits.note());
        let mut read = |files| entities::read(files, request.encoding, Reading::Lenient, &mut self.notes);
        let parts = splits.parts().into_iter().map(|(split, files)| Ok((split, read(files)?)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let case_clash = entities::check_case(parts.iter().flat_map(|(_, documents)| documents));
        self.notes.extend(case_clash.err().map(|error| error.to_string()));
        for (split, documents) in parts {
            for document in &documents {
                self.add_document(split, document.words(), Some(document.sentences.len() as u64));
                for sentence in &document.sentences {
                    for span in &sentence.spans {
                        *self.entities.entry(span.label.clone()).or_default().entry(name(split)).or_default() += 1;
                    }
                    if let Some(split) = split {
                        let text = Fingerprint::of(sentence.words.iter().map(String::as_str));
                        seen.add(split, &text, || format!("{}, line {}", document.path.display(), sentence.line));
                    }
                }
            }
            self.notes.extend(entities::labelled_parts(documents).1.map(|found| format!("{}: {found}", name(split))));
        }
        for counts in self.entities.values_mut() {
            self.splits.iter().for_each(|sizes| _ = counts.entry(sizes.split.clone()).or_default());
        }
        Ok(())
    }

    fn add_corpus(&mut self, request: &DataRequest, seen: &mut SeenTexts) -> Result<()> {
        let (whole, splits) =
            (Corpus::open(std::slice::from_ref(&request.data), request.encoding)?, Splits::find(&request.data)?);
        self.notes.extend(whole.notes());
        // As in pretraining, names count only where some file is named for train, and files in no split are for train.
        let has_splits = !splits.files(Split::Train).is_empty();
        let held = [Split::Dev, Split::Test].map(|split| splits.files(split).iter().map(move |file| (file, split)));
        let held: HashMap<_, _> = held.into_iter().flatten().collect();
        let split_of =
            |file: &Corpus| has_splits.then(|| held.get(&file.files()[0].path).copied().unwrap_or(Split::Train));
        let mut files: Vec<_> = whole.each_file().map(|file| (split_of(&file), file)).collect();
        files.sort_by_key(|(split, _)| split.map(|split| split as usize));
        for (split, file) in files {
            let (mut text, mut number) = (Fingerprint::default(), 0);
            file.read(|block| {
                for part in block.parts() {
                    text.add(part.text);
                    if part.ends_document {
                        let text = std::mem::take(&mut text);
                        number += 1;
                        self.add_document(split, text.words, None);
                        let place = || format!("{}, document {number}", file.files()[0].path.display());
                        split.into_iter().for_each(|split| seen.add(split, &text, place));
                    }
                }
                Ok(())
            })?;
        }
        if self.total.documents == 0 { Err(whole.no_text()) } else { Ok(()) }
    }
}

#[test]
fn documents_are_a_corpus_and_those_left_out_are_named() {
    let folder = super::fixtures::folder(&[("a.pdf", "%PDF-1.4"), ("b.html", "<p>ο νόμος</p>")]);
    let (data, encoding) = (folder.path().into(), crate::settings::Encoding::Utf8);
    let stats = Stats::of(&DataRequest { data, kind: None, columns: Default::default(), encoding, seed: 1 }).unwrap();
    assert_eq!((stats.kind, stats.total.words), (Kind::Corpus, 2));
    assert!(stats.notes[0].ends_with("a.pdf is a damaged PDF"), "{:?}", stats.notes);
}

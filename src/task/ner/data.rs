//! The sentences that a tagger is trained and scored on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::EntityTagging;
use crate::data::corrections::{self, Correctable, Decision};
use crate::data::dataset::{Dataset, Id, Instance};
use crate::data::documents;
use crate::data::documents::among;
use crate::data::entities::{self, Document, Reading, Renaming, Sentence, line_of};
use crate::data::labelling::Labelling;
use crate::data::splits::{Split, Splits, named_dev_files};
use crate::settings::{Encoding, Unlabelled};
use crate::task::{Inputs, Workspace};

/// A sentence that can leave its document.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlacedSentence {
    #[serde(with = "crate::data::dataset::shared_path")]
    pub file: Arc<Path>,
    /// Its document's place in its split.
    document: usize,
    pub sentence: Sentence,
}

impl Instance for PlacedSentence {
    const PLURAL: &str = "sentences";

    fn id(&self) -> Id {
        self.sentence.id()
    }

    fn has_labels_of(&self, other: &Self) -> bool {
        self.sentence.spans == other.sentence.spans
    }

    /// It keeps its neighbours, which a tagger may be shown.
    fn update(&mut self, current: &Self) {
        self.sentence.clone_from(&current.sentence);
    }
}

impl Correctable for PlacedSentence {
    fn file(&self) -> &Path {
        &self.file
    }

    fn line_of(&self, word: usize) -> usize {
        line_of(&self.file, &self.sentence, word)
    }

    fn words(&self) -> Vec<String> {
        self.sentence.words.clone()
    }

    fn labelling(&self, _: &[String]) -> Labelling {
        Labelling::Entities(self.sentence.spans.clone())
    }

    fn corrected(&self, labels: &Labelling, _: &[String]) -> Option<Self> {
        let Labelling::Entities(spans) = labels else { return None };
        let edges = spans.iter().flat_map(|span| [span.start, span.end]).chain([self.sentence.words.len()]);
        (edges.is_sorted() && spans.iter().all(|span| span.start < span.end)).then_some(())?;
        let sentence =
            Sentence { spans: spans.clone(), is_corrected: *spans != self.sentence.spans, ..self.sentence.clone() };
        Some(Self { sentence, file: self.file.clone(), document: self.document })
    }

    fn unlabelled(file: &Path, line: usize, words: Vec<String>) -> Self {
        let sentence = Sentence { lines: vec![line; words.len()], words, line, ..Sentence::default() };
        Self { file: file.into(), document: line, sentence }
    }
}

fn rename(data: &mut Dataset<PlacedSentence>, renaming: &Renaming) {
    for split in Split::ALL {
        data[split].iter_mut().for_each(|placed| renaming.apply(&mut placed.sentence.spans));
    }
}

/// Renames the types of the data and of the decisions alike, and applies those.
pub fn correct(data: &mut Dataset<PlacedSentence>, renaming: &Renaming, mut decisions: Vec<Decision>) {
    rename(data, renaming);
    for labels in decisions.iter_mut().flat_map(|it| it.entry.given.iter_mut().chain([&mut it.labels])) {
        *labels = labels.clone().renamed(renaming);
    }
    corrections::apply(&decisions, data, &[]);
}

fn types(sentences: &[PlacedSentence]) -> BTreeSet<String> {
    sentences.iter().flat_map(|placed| &placed.sentence.spans).map(|span| &span.label).unique().cloned().collect()
}

/// `first` is the first document's place.
pub fn placed(documents: Vec<Document>, first: usize) -> Vec<PlacedSentence> {
    let of = |(document, Document { path, sentences })| {
        let file = Arc::<Path>::from(path);
        sentences.into_iter().map(move |sentence| PlacedSentence { file: file.clone(), document, sentence })
    };
    (first..).zip(documents).flat_map(of).collect()
}

pub fn in_documents(sentences: Vec<PlacedSentence>) -> Vec<Document> {
    let (mut documents, mut last) = (Vec::<Document>::new(), None);
    for PlacedSentence { file, document, sentence } in sentences {
        match documents.last_mut() {
            Some(open) if last == Some(document) && *open.path == *file => open.sentences.push(sentence),
            _ => documents.push(Document { path: file.to_path_buf(), sentences: vec![sentence] }),
        }
        last = Some(document);
    }
    documents
}

fn read(files: &[PathBuf], encoding: Encoding, notes: &mut Vec<String>) -> Result<Vec<PlacedSentence>> {
    entities::read(&documents::files(files)?, encoding, Reading::Lenient, notes).map(|documents| placed(documents, 0))
}

/// Data to score, in the splits that it names. A fault in a split that is not `wanted` only leaves that empty.
pub fn read_as_named(path: &Path, encoding: Encoding, wanted: Option<Split>) -> Result<Dataset<PlacedSentence>> {
    let splits = Splits::find(path)?;
    let mut data = Dataset::new(splits.unsplit().is_empty());
    let wanted = wanted.unwrap_or(if splits.files(Split::Dev).is_empty() { Split::Test } else { Split::Dev });
    for (split, files) in splits.parts() {
        data[split.unwrap_or(Split::Train)] = match split {
            Some(other) if other != wanted => read(files, encoding, &mut Vec::new()).unwrap_or_default(),
            _ => read(files, encoding, &mut data.notes)?,
        };
    }
    Ok(data)
}

impl EntityTagging {
    /// One of a run's data sets, without the files that `--dev` names.
    fn read_set(path: &Path, inputs: Inputs, named_dev: Option<&[PathBuf]>) -> Result<Dataset<PlacedSentence>> {
        let (splits, encoding) = (Splits::find(path)?, inputs.reading.encoding);
        let own_dev = if named_dev.is_some() { &[] } else { splits.files(Split::Dev) };
        let (is_dev, mut train_files) =
            (among(named_dev.unwrap_or(own_dev))?, [splits.files(Split::Train), splits.unsplit()].concat());
        train_files.retain(|file| !is_dev(file));
        ensure!(
            !train_files.is_empty(),
            "{} has no training data: no file or folder in it is named train",
            path.display()
        );
        let mut data = Dataset::new(!own_dev.is_empty());
        data.notes.extend(splits.note());
        data[Split::Train] = read(&train_files, encoding, &mut data.notes)?;
        data[Split::Dev] = read(own_dev, encoding, &mut data.notes)?;
        // Shared tasks give out test files without labels.
        match read(splits.files(Split::Test), encoding, &mut data.notes) {
            Ok(test) => data[Split::Test] = test,
            Err(error) => data.notes.push(format!("the run will have no test split: {error:#}")),
        }
        Ok(data)
    }

    /// A run's data, renamed and corrected. Where it has no dev split, one is held out.
    pub(super) fn read(&self, inputs: Inputs, run: Option<&dyn Workspace>) -> Result<Dataset<PlacedSentence>> {
        let (reading, name) = (inputs.reading, inputs.data.iter().map(|path| path.display()).join(", "));
        let named_dev = reading.dev.as_deref().map(named_dev_files).transpose()?;
        let (mut data, mut given, mut kept) = (Dataset::new(named_dev.is_some()), BTreeSet::new(), Vec::new());
        for path in inputs.sets() {
            let mut set = Self::read_set(&path, inputs, named_dev.as_deref())?;
            given.extend(Split::ALL.into_iter().flat_map(|split| types(&set[split])));
            rename(&mut set, &self.renaming);
            kept.push((path, types(&set[Split::Train])));
            data.append(set);
        }
        let named_dev = read(&named_dev.unwrap_or_default(), reading.encoding, &mut data.notes)?;
        data[Split::Dev].extend(named_dev);
        let absent = self.renaming.old_names().filter(|old| !given.contains(*old)).join(", ");
        ensure!(absent.is_empty(), "--rename names {absent}, but the data's types are {}", given.iter().join(", "));
        let all = types(&data[Split::Train]);
        for (path, lacking) in kept.iter().map(|(path, own)| (path.display(), all.difference(own).join(", "))) {
            let advice = "if its text has any, it teaches the tagger to miss them; --rename merges or drops types";
            data.notes.extend((!lacking.is_empty()).then(|| format!("{path} labels no {lacking}: {advice}")));
        }
        data.notes.extend(inputs.unused_corrections());
        correct(&mut data, &self.renaming, inputs.decisions(run)?);
        if inputs.is_format_1 && self.unlabelled == Unlabelled::Skip {
            data[Split::Train] = placed(entities::labelled_parts(in_documents(data.take(Split::Train))).0, 0);
        }
        if !data.is_named {
            ensure!(data[Split::Train].len() >= 2, "{name} has too few sentences to train on some and hold some out");
            inputs.hold_out(&mut data);
        }
        if !inputs.is_format_1 {
            entities::check_case(&in_documents(Split::ALL.map(|split| data[split].clone()).concat()))?;
        }
        let has_entities = data[Split::Train].iter().any(|placed| !placed.sentence.spans.is_empty());
        ensure!(has_entities, "the training data in {name} has no entities");
        Ok(data)
    }

    /// The documents to train on and those of dev.
    pub(super) fn train_and_dev(&self, inputs: Inputs, data: &mut Dataset<PlacedSentence>) -> [Vec<Document>; 2] {
        let [train, dev] = [Split::Train, Split::Dev].map(|split| in_documents(data.take(split)));
        if inputs.is_format_1 {
            return [train, dev];
        }
        let skips = self.unlabelled == Unlabelled::Skip;
        let (labelled, found) = entities::labelled_parts(train.clone());
        let advice =
            if skips { "training skips them" } else { "if so, `--unlabelled skip` keeps them out of training" };
        data.notes.extend(found.map(|found| format!("{found}; {advice}")));
        [if skips { labelled } else { train }, dev]
    }
}

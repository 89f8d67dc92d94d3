//! The sentences that a tagger is trained and scored on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::EntityTagging;
use crate::data::dataset::{Dataset, Id, Instance};
use crate::data::documents;
use crate::data::documents::among;
use crate::data::entities::{self, Document, Reading, Sentence};
use crate::data::splits::{Split, Splits, named_dev_files};
use crate::greek::letters::tidy;
use crate::settings::{Encoding, Unlabelled};
use crate::task::Inputs;

/// A sentence that can leave its document.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlacedSentence {
    #[serde(with = "crate::data::dataset::shared_path")]
    file: Arc<Path>,
    /// Its document's place in its split.
    document: usize,
    sentence: Sentence,
}

impl Instance for PlacedSentence {
    const PLURAL: &str = "sentences";

    fn id(&self) -> Id {
        xxh3_64(tidy(&self.sentence.words.join(" ")).as_bytes())
    }

    fn has_labels_of(&self, other: &Self) -> bool {
        self.sentence.spans == other.sentence.spans
    }

    /// It keeps its neighbours, which a tagger may be shown.
    fn update(&mut self, current: &Self) {
        self.sentence.clone_from(&current.sentence);
    }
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
    /// A run's data. Where it has no dev split, one is held out.
    pub(super) fn read(&self, inputs: Inputs) -> Result<Dataset<PlacedSentence>> {
        let (reading, [path]) = (inputs.reading, inputs.data) else { bail!("entities come from one DATA") };
        let (splits, name) = (Splits::find(path)?, path.display());
        let dev_files =
            reading.dev.as_deref().map_or_else(|| Ok(splits.files(Split::Dev).to_vec()), named_dev_files)?;
        let (is_dev, mut train_files) = (among(&dev_files)?, [splits.files(Split::Train), splits.unsplit()].concat());
        train_files.retain(|file| !is_dev(file));
        ensure!(!train_files.is_empty(), "{name} has no training data: no file or folder in it is named train");
        let mut data = Dataset::new(!dev_files.is_empty());
        data.notes.extend(splits.note());
        data[Split::Train] = read(&train_files, reading.encoding, &mut data.notes)?;
        if inputs.is_format_1 && self.unlabelled == Unlabelled::Skip {
            data[Split::Train] = placed(entities::labelled_parts(in_documents(data.take(Split::Train))).0, 0);
        }
        if dev_files.is_empty() {
            ensure!(data[Split::Train].len() >= 2, "{name} has too few sentences to train on some and hold some out");
            inputs.hold_out(&mut data);
        } else {
            data[Split::Dev] = read(&dev_files, reading.encoding, &mut data.notes)?;
        }
        // Shared tasks give out test files without labels.
        match read(splits.files(Split::Test), reading.encoding, &mut data.notes) {
            Ok(test) => data[Split::Test] = test,
            Err(error) => data.notes.push(format!("the run will have no test split: {error:#}")),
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

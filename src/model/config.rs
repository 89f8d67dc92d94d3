//! A network's config.json: its architecture, its head, and what nomolab adds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::shape::Shape;
use super::{Architecture, Head, Topics};
use crate::data::entities::Renaming;
use crate::data::limits::check_format;
use crate::settings::{Decoding, MAX_VOCABULARY, Parent, Size};
use crate::text::Tokenizer;

/// The version of what nomolab adds to a config.json.
pub(super) const FORMAT: u32 = 2;

/// What Transformers' pipeline makes of a sequence classifier's logits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Softmax,
    Sigmoid,
    Identity,
}

/// What nomolab knows of a model beyond Transformers' fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extras {
    format: u32,
    /// The longest sequence that it was trained on; later positions have learnt nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<usize>,
    /// The only punctuation that a tagger of format 1 is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marks: Option<Vec<String>>,
    /// The tokens of neighbouring sentences that a tagger is shown on each side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decoding: Option<Decoding>,
    /// Whether a tagger is shown sentences in capitals in their usual case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recases: bool,
    /// The types that a tagger has from its parent, and that its own data did not label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited_types: Vec<String>,
    /// What its data's entity types were renamed to, so that other data is read alike.
    #[serde(default, skip_serializing_if = "Renaming::is_empty")]
    pub renaming: Renaming,
    /// Where a file keeps [`Head::Topics`].
    #[serde(skip_serializing_if = "Option::is_none")]
    topics: Option<Topics>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub architecture: Architecture,
    pub head: Head,
    pub nomolab: Extras,
    /// Where labels are not stored in their sorted order, the row of each in the output layer.
    label_rows: Option<Vec<usize>>,
    pub link: Link,
}

/// The fields that every architecture has.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    model_type: Option<String>,
    architectures: Option<Vec<String>>,
    id2label: BTreeMap<usize, String>,
    problem_type: Option<String>,
    num_labels: Option<usize>,
    nomolab: Extras,
}

impl Config {
    pub fn new(architecture: Architecture, head: Head) -> Self {
        Self { architecture, head, nomolab: Extras::default(), label_rows: None, link: Link::Softmax }
    }

    pub fn shape(&self) -> &dyn Shape {
        self.architecture.shape()
    }

    pub fn parse(json: &str) -> Result<Self> {
        let mut outline: Outline = serde_json::from_str(json)?;
        check_format(outline.nomolab.format, FORMAT)?;
        let (mut head, mut label_rows, mut link) = (Head::MaskedLm, None, Link::Softmax);
        let is_class = |class| outline.architectures.iter().flatten().any(|name| name.ends_with(class));
        // Transformers leaves out the names that it would make up.
        let unnamed = (0..outline.num_labels.unwrap_or(2).min(MAX_VOCABULARY)).map(|id| (id, format!("LABEL_{id}")));
        let names = if outline.id2label.is_empty() { unnamed.collect() } else { outline.id2label.clone() };
        let has_gaps = !names.keys().copied().eq(0..names.len());
        if let Some(topics) = outline.nomolab.topics.take() {
            topics.check()?;
            head = Head::Topics(topics);
        } else if is_class("ForTokenClassification") {
            ensure!(!has_gaps && !outline.id2label.is_empty(), "its id2label has gaps or is missing");
            head = Head::Tags(names.into_values().collect());
        } else if is_class("ForSequenceClassification") {
            let topics = Topics::flat(names.values().cloned())?;
            ensure!(!has_gaps && topics.labels.paths().len() == names.len(), "its id2label has gaps or repeats a name");
            let mut rows = Vec::from_iter(0..names.len());
            rows.sort_by_key(|row| &names[row]);
            link = match outline.problem_type.as_deref() {
                Some("regression") => Link::Identity,
                Some("multi_label_classification") => Link::Sigmoid,
                _ if names.len() == 1 => Link::Sigmoid,
                _ => Link::Softmax,
            };
            (head, label_rows) = (Head::Topics(topics), Some(rows));
        }
        let architecture = Architecture::parse(outline.model_type.as_deref().unwrap_or("bert"), json, &head)?;
        let config = Self { architecture, head, nomolab: outline.nomolab, label_rows, link };
        ensure!(config.window() >= 3, "it has too few positions to read a token");
        Ok(config)
    }

    /// Refuses a model that can do nothing but classify.
    pub fn check_encoder(&self) -> Result<()> {
        let advice = "it serves `classify` and `eval`, and no run can start from it";
        ensure!(
            self.shape().transformers_class().is_some(),
            "this model is no encoder, and only classifies topics: {advice}"
        );
        Ok(())
    }

    pub fn check_fit(&self, tokenizer: &Tokenizer) -> Result<()> {
        let (tokens, rows) = (tokenizer.vocab_size(), self.shape().vocabulary());
        ensure!(tokens <= rows, "the model has embeddings for {rows} tokens, but its tokenizer has {tokens}");
        Ok(())
    }

    /// For a run that reads `window` tokens at a time.
    pub fn for_training(mut self, window: usize, dropout: f64) -> Self {
        self.architecture.set_dropout(dropout);
        self.nomolab.window = Some(window);
        self
    }

    /// The same encoder under another head.
    pub fn with_head(self, head: Head) -> Self {
        let nomolab = Extras { window: self.nomolab.window, ..Extras::default() };
        Self { head, nomolab, label_rows: None, link: Link::Softmax, ..self }
    }

    /// If this model's stored head can serve as `head`: for each of that one's first outputs, its row here. Where the
    /// two are the same, there are none.
    pub fn rows_for(&self, head: &Head) -> Option<Vec<usize>> {
        match (&self.head, head) {
            (Head::MaskedLm, Head::MaskedLm) => Some(Vec::new()),
            (Head::Tags(own), Head::Tags(wanted)) => wanted.starts_with(own).then(|| (0..own.len()).collect()),
            (Head::Topics(own), Head::Topics(wanted)) if own.labels.paths() == wanted.labels.paths() => {
                Some(self.label_rows.clone().unwrap_or_default())
            }
            _ => None,
        }
    }

    pub fn to_json(&self) -> Result<String> {
        let (class, names, topics) = match &self.head {
            Head::MaskedLm => ("ForMaskedLM", Vec::new(), None),
            Head::Tags(tags) => ("ForTokenClassification", tags.iter().map(String::as_str).collect(), None),
            Head::Topics(topics) if topics.is_flat() => {
                ("ForSequenceClassification", topics.labels.names(0), Some(topics))
            }
            // Transformers has no head like it, and would give wrong answers with one of its own.
            Head::Topics(topics) => ("Model", Vec::new(), Some(topics)),
        };
        let nomolab = Extras { format: FORMAT, topics: topics.cloned(), ..self.nomolab.clone() };
        let mut json = serde_json::to_value(&self.architecture)?;
        let fields = json.as_object_mut().context("a config is an object")?;
        fields.retain(|_, value| !value.is_null());
        fields.insert("nomolab".into(), serde_json::to_value(nomolab)?);
        if let Some(family) = self.shape().transformers_class() {
            fields.insert("architectures".into(), vec![format!("{family}{class}")].into());
        }
        if !names.is_empty() {
            let names = || names.iter().copied().enumerate();
            fields.insert("id2label".into(), names().map(|(id, name)| (id.to_string(), name)).collect());
            fields.insert("label2id".into(), names().map(|(id, name)| (name, id)).collect());
        }
        Ok(serde_json::to_string_pretty(&json)? + "\n")
    }

    /// The longest sequence that it reads well, start and end tokens included.
    pub fn window(&self) -> usize {
        self.shape().positions().min(self.nomolab.window.unwrap_or(usize::MAX))
    }

    pub fn as_parent(&self) -> Parent {
        Parent {
            kind: self.architecture.kind(),
            size: self.size(),
            window: self.window(),
            is_tagger: matches!(self.head, Head::Tags(_)),
        }
    }

    pub fn size(&self) -> Size {
        Size::nearest(self.shape().depth_and_width().1)
    }
}

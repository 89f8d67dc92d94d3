//! A model's shape, as Transformers' config.json states it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Topics;
use super::recurrent::Bigru;
use crate::data::limits::check_format;
use crate::settings::{Decoding, MAX_SEQUENCE, MAX_VOCABULARY, Parent, Size};
use crate::text::Tokenizer;

/// The version of what nomolab adds to a config.json.
pub(super) const FORMAT: u32 = 2;
const MOST_PARAMETERS: usize = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Bert,
    Roberta,
    XlmRoberta,
    /// nomolab's own, with no like in Transformers.
    Bigru,
}

impl Family {
    /// What the names of the encoder's weights start with.
    pub fn prefix(self) -> &'static str {
        ["bert", "roberta", "roberta", "gru"][self as usize]
    }
}

/// What sits on top of the encoder.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Head {
    #[default]
    MaskedLm,
    /// A tag for each token, from this list.
    Tags(Vec<String>),
    /// A label for each level of a document.
    Topics(Topics),
}

/// What Transformers' pipeline makes of a sequence classifier's logits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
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
    /// Where a file keeps [`Head::Topics`].
    #[serde(skip_serializing_if = "Option::is_none")]
    topics: Option<Topics>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub model_type: Family,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub intermediate_size: usize,
    pub max_position_embeddings: usize,
    pub type_vocab_size: usize,
    pub layer_norm_eps: f64,
    pub hidden_dropout_prob: f64,
    pub attention_probs_dropout_prob: f64,
    pub tie_word_embeddings: bool,
    pub pad_token_id: Option<u32>,
    pub bos_token_id: Option<u32>,
    pub eos_token_id: Option<u32>,
    /// The rest of a BiGRU's shape. Its `hidden_size` is the units of one direction.
    pub bigru: Option<Bigru>,
    pub nomolab: Extras,
    #[serde(skip)]
    pub head: Head,
    /// Where labels are not stored in their sorted order, the row of each in the output layer.
    #[serde(skip)]
    pub label_rows: Option<Vec<usize>>,
    #[serde(skip)]
    pub link: Link,
}

/// BERT's, which is what Transformers assumes for a field that is left out.
impl Default for Config {
    fn default() -> Self {
        Self {
            model_type: Family::Bert,
            vocab_size: 30_522,
            hidden_size: 768,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            intermediate_size: 3072,
            max_position_embeddings: 512,
            type_vocab_size: 2,
            layer_norm_eps: 1e-12,
            hidden_dropout_prob: 0.1,
            attention_probs_dropout_prob: 0.1,
            tie_word_embeddings: true,
            pad_token_id: None,
            bos_token_id: None,
            eos_token_id: None,
            bigru: None,
            nomolab: Extras::default(),
            head: Head::MaskedLm,
            label_rows: None,
            link: Link::Softmax,
        }
    }
}

/// The fields that decide whether this is a model we can run, and with which head.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    model_type: Option<String>,
    architectures: Option<Vec<String>>,
    id2label: BTreeMap<usize, String>,
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
    is_decoder: bool,
    problem_type: Option<String>,
    num_labels: Option<usize>,
    nomolab: Extras,
}

impl Config {
    /// A RoBERTa as the thesis configures it (its figure 3.6), at any size.
    pub fn roberta(size: Size, vocabulary: usize) -> Self {
        let (layers, width, heads) = size.shape();
        Self {
            model_type: Family::Roberta,
            vocab_size: vocabulary,
            hidden_size: width,
            num_hidden_layers: layers,
            num_attention_heads: heads,
            intermediate_size: 4 * width,
            max_position_embeddings: MAX_SEQUENCE + 2,
            type_vocab_size: 1,
            ..Self::default()
        }
    }

    pub fn for_tokenizer(size: Size, tokenizer: &Tokenizer) -> Self {
        let special = tokenizer.special();
        Self {
            max_position_embeddings: special.pad as usize + 1 + MAX_SEQUENCE,
            pad_token_id: Some(special.pad),
            bos_token_id: Some(special.start),
            eos_token_id: Some(special.end),
            ..Self::roberta(size, tokenizer.vocab_size())
        }
    }

    pub fn parse(json: &str) -> Result<Self> {
        let outline: Outline = serde_json::from_str(json)?;
        check_format(outline.nomolab.format, FORMAT)?;
        for (key, value, supported) in [
            ("model_type", &outline.model_type, &["bert", "roberta", "xlm-roberta", "bigru"][..]),
            ("hidden_act", &outline.hidden_act, &["gelu"]),
            ("position_embedding_type", &outline.position_embedding_type, &["absolute"]),
        ] {
            if let Some(value) = value.as_deref().filter(|value| !supported.contains(value)) {
                bail!("its {key} is `{value}`; nomolab runs {}", supported.join(", "));
            }
        }
        ensure!(!outline.is_decoder, "it is a decoder; nomolab runs encoders");

        let mut config: Self = serde_json::from_str(json)?;
        config.nomolab.format = FORMAT;
        let is_class = |class| outline.architectures.iter().flatten().any(|name| name.ends_with(class));
        // Transformers leaves out the names that it would make up.
        let unnamed = (0..outline.num_labels.unwrap_or(2).min(MAX_VOCABULARY)).map(|id| (id, format!("LABEL_{id}")));
        let names = if outline.id2label.is_empty() { unnamed.collect() } else { outline.id2label.clone() };
        let has_gaps = !names.keys().copied().eq(0..names.len());
        if let Some(topics) = config.nomolab.topics.take() {
            topics.check()?;
            config.head = Head::Topics(topics);
        } else if is_class("ForTokenClassification") {
            ensure!(!has_gaps && !outline.id2label.is_empty(), "its id2label has gaps or is missing");
            config.head = Head::Tags(names.into_values().collect());
        } else if is_class("ForSequenceClassification") {
            let topics = Topics::flat(names.values().cloned())?;
            ensure!(!has_gaps && topics.labels.paths().len() == names.len(), "its id2label has gaps or repeats a name");
            let mut rows = Vec::from_iter(0..names.len());
            rows.sort_by_key(|row| &names[row]);
            config.link = match outline.problem_type.as_deref() {
                Some("regression") => Link::Identity,
                Some("multi_label_classification") => Link::Sigmoid,
                _ if names.len() == 1 => Link::Sigmoid,
                _ => Link::Softmax,
            };
            (config.head, config.label_rows) = (Head::Topics(topics), Some(rows));
        }
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        for (key, value, most) in [
            ("vocab_size", self.vocab_size, MAX_VOCABULARY),
            ("hidden_size", self.hidden_size, 8192),
            ("num_hidden_layers", self.num_hidden_layers, 128),
            ("num_attention_heads", self.num_attention_heads, 128),
            ("intermediate_size", self.intermediate_size, 32_768),
            ("max_position_embeddings", self.max_position_embeddings, 1 << 16),
            ("type_vocab_size", self.type_vocab_size, 256),
        ] {
            ensure!((1..=most).contains(&value), "its {key} is {value}; it must be from 1 to {most}");
        }
        let (width, heads) = (self.hidden_size, self.num_attention_heads);
        ensure!(self.window() >= 3, "it has too few positions to read a token");
        let parameters = match (&self.bigru, self.model_type == Family::Bigru) {
            (Some(bigru), true) => bigru.check(self)?,
            (None, false) => {
                let is_even = width.is_multiple_of(2 * heads);
                ensure!(is_even, "its hidden_size, {width}, does not make {heads} heads of even width");
                width * (self.vocab_size + self.num_hidden_layers * (4 * width + 2 * self.intermediate_size))
            }
            _ => bail!("it must have a `bigru` section if its model_type is bigru, and otherwise none"),
        };
        ensure!(parameters <= MOST_PARAMETERS, "it has {parameters} parameters; the limit is {MOST_PARAMETERS}");
        Ok(())
    }

    /// Refuses a model that can do nothing but classify.
    pub fn check_encoder(&self) -> Result<()> {
        let advice = "it serves `classify` and `eval`, and no run can start from it";
        ensure!(self.bigru.is_none(), "this model is a BiGRU, which only classifies topics: {advice}");
        Ok(())
    }

    pub fn check_fit(&self, tokenizer: &Tokenizer) -> Result<()> {
        let (tokens, rows) = (tokenizer.vocab_size(), self.vocab_size);
        ensure!(tokens <= rows, "the model has embeddings for {rows} tokens, but its tokenizer has {tokens}");
        Ok(())
    }

    /// For a run that reads `window` tokens at a time.
    pub fn for_training(mut self, window: usize, dropout: f64) -> Self {
        (self.hidden_dropout_prob, self.attention_probs_dropout_prob) = (dropout, dropout);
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
        let mut json = serde_json::to_value(Self { nomolab, ..self.clone() })?;
        let fields = json.as_object_mut().context("a config is an object")?;
        fields.retain(|_, value| !value.is_null());
        if !names.is_empty() {
            let names = || names.iter().copied().enumerate();
            fields.insert("id2label".into(), names().map(|(id, name)| (id.to_string(), name)).collect());
            fields.insert("label2id".into(), names().map(|(id, name)| (name, id)).collect());
        }
        if let Some(family) = ["Bert", "Roberta", "XLMRoberta"].get(self.model_type as usize) {
            fields.insert("architectures".into(), vec![format!("{family}{class}")].into());
            fields.insert("hidden_act".into(), "gelu".into());
        } else {
            fields.retain(|key, _| Bigru::KEYS.contains(&key.as_str()));
        }
        Ok(serde_json::to_string_pretty(&json)? + "\n")
    }

    /// RoBERTa counts positions from just past its padding id.
    pub fn first_position(&self) -> u32 {
        match self.model_type {
            Family::Bert | Family::Bigru => 0,
            Family::Roberta | Family::XlmRoberta => self.pad_token_id.unwrap_or(1).saturating_add(1),
        }
    }

    /// The longest sequence that it has positions for.
    pub fn positions(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position() as usize).min(MAX_SEQUENCE)
    }

    /// The longest sequence that it reads well, start and end tokens included.
    pub fn window(&self) -> usize {
        self.positions().min(self.nomolab.window.unwrap_or(usize::MAX))
    }

    pub fn as_parent(&self) -> Parent {
        Parent { size: self.size(), window: self.window(), is_tagger: matches!(self.head, Head::Tags(_)) }
    }

    pub fn size(&self) -> Size {
        Size::nearest(self.hidden_size)
    }
}

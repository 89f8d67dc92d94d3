//! Classifiers over a bag of word n-grams, and their folders.

mod frequencies;
mod frequent;
mod ngrams;
mod rule;
mod sparse;
mod stop_words;
pub mod svm;
mod tensors;
mod terms;
pub mod trees;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::config::FORMAT;
use super::stored::CONFIG_FILE;
use super::{Stored, Topics};
use crate::data::limits::check_format;
use crate::data::{atomic, source};
use crate::settings::{Encoding, Kernel, Method};
pub use frequencies::{DocumentFrequencies, MIN_DOCUMENTS};
pub use ngrams::Ngrams;
pub use rule::Rule;
pub use sparse::Sparse;
pub use terms::Terms;

const NGRAMS_FILE: &str = "ngrams.tsv";

impl Method {
    pub fn has_machines(self) -> bool {
        matches!(self, Self::Svm | Self::Blend)
    }

    pub fn has_trees(self) -> bool {
        matches!(self, Self::Xgboost | Self::Blend)
    }
}

/// The config.json of an SVM, of boosted trees, or of a blend of both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BagConfig {
    pub model_type: Method,
    format: u32,
    pub terms: Terms,
    /// The fingerprint of the n-grams that the weights are for, once the folder is made.
    ngrams: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Kernel>,
    pub topics: Topics,
}

impl BagConfig {
    pub fn new(model_type: Method, terms: Terms, kernel: Option<Kernel>, topics: Topics) -> Self {
        Self { model_type, format: FORMAT, terms, ngrams: 0, kernel, topics }
    }

    /// None for the config of a network.
    pub(super) fn parse(json: &str) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Outline {
            model_type: Method,
            #[serde(default)]
            format: u32,
        }
        let is_bag = |outline: &Outline| outline.model_type.has_machines() || outline.model_type.has_trees();
        let Some(outline) = serde_json::from_str(json).ok().filter(is_bag) else { return Ok(None) };
        check_format(outline.format, FORMAT)?;
        let config: Self = serde_json::from_str(json)?;
        config.topics.check()?;
        Ok(Some(config))
    }

    /// One for each node of the labels' hierarchy.
    pub fn outputs(&self) -> usize {
        self.topics.labels.outputs()
    }

    /// Whether its weights hold the training documents, as those of the RBF kernel must, and any of format 1 do.
    pub fn holds_documents(&self) -> bool {
        self.model_type.has_machines() && (self.kernel == Some(Kernel::Rbf) || self.terms.min_documents == 0)
    }

    /// Writes the parts of a model's folder that training does not change.
    pub fn create(&self, folder: &Path, ngrams: &Ngrams) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        atomic::write(&folder.join(NGRAMS_FILE), ngrams.to_table())?;
        let config = Self { ngrams: ngrams.fingerprint(), ..self.clone() };
        atomic::write(&folder.join(CONFIG_FILE), serde_json::to_string_pretty(&config)? + "\n")
    }
}

/// A finished model, ready to answer.
pub struct Bag {
    pub ngrams: Ngrams,
    machines: Option<svm::Machines>,
    linear: Option<svm::LabelWeights>,
    forest: Option<trees::Forest>,
}

impl Bag {
    pub fn load(folder: &Path, config: &BagConfig) -> Result<Self> {
        let stored = Stored::Folder(folder.to_owned());
        let load = || -> Result<Self> {
            let ngrams = Ngrams::from_table(config.terms, &source::read(&folder.join(NGRAMS_FILE), Encoding::Utf8)?)?;
            ensure!(ngrams.fingerprint() == config.ngrams, "its {NGRAMS_FILE} is damaged, or is that of another model");
            let (file, method, features) = (stored.weights()?, config.model_type, ngrams.count());
            let machines =
                config.holds_documents().then(|| svm::Machines::read(&file, config, features)).transpose()?;
            let is_linear = method.has_machines() && machines.is_none();
            let linear = is_linear.then(|| svm::LabelWeights::read(&file, config.outputs(), features)).transpose()?;
            let forest = method.has_trees().then(|| trees::Forest::read(&file, config.outputs(), features));
            Ok(Self { ngrams, machines, linear, forest: forest.transpose()? })
        };
        load().with_context(|| format!("cannot load {stored}"))
    }

    /// Makes a model of format 1 hold no more of its documents than a new one, and returns whether it changed.
    pub fn migrate(&mut self, config: &mut BagConfig) -> Result<bool> {
        if config.terms.min_documents > 0 || config.kernel == Some(Kernel::Rbf) {
            return Ok(false);
        }
        (config.format, config.terms.min_documents) = (FORMAT, MIN_DOCUMENTS);
        let (Topics { labels, documents, name_weight, .. }, features) = (&config.topics, self.ngrams.count());
        let names = if *name_weight > 0.0 { labels.paths().len() } else { 0 };
        let kept = if let Some(machines) = self.machines.take() {
            let found = DocumentFrequencies::new(&machines.documents, names);
            let kept = self.ngrams.retain(config.terms, |ngram| found.is_shared(ngram, MIN_DOCUMENTS))?;
            let (documents, weights) = (machines.documents.select(&kept), machines.weights().clone());
            self.linear = Some(svm::LabelWeights::new(&svm::Machines::new(Kernel::Linear, documents, weights)?)?);
            kept
        } else {
            let counts = self.ngrams.documents(documents.iter().sum::<u64>() as usize + names);
            self.ngrams.retain(config.terms, |ngram| counts[ngram] >= MIN_DOCUMENTS)?
        };
        self.forest.iter_mut().for_each(|forest| forest.select(&kept, features));
        Ok(true)
    }

    pub fn rule(&self) -> Rule<'_> {
        Rule { machines: self.machines.as_ref(), linear: self.linear.as_ref(), forest: self.forest.as_ref() }
    }
}

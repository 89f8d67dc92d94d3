//! Classifiers over a bag of word n-grams, and their folders.

mod frequent;
mod ngrams;
mod rule;
mod sparse;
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
pub use ngrams::Ngrams;
pub use rule::Rule;
pub use sparse::Sparse;
pub use terms::Terms;

const NGRAMS_FILE: &str = "ngrams.tsv";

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
        let Some(outline) = serde_json::from_str::<Outline>(json).ok().filter(|it| it.model_type.is_bag()) else {
            return Ok(None);
        };
        check_format(outline.format, FORMAT)?;
        let config: Self = serde_json::from_str(json)?;
        config.topics.check()?;
        Ok(Some(config))
    }

    /// One for each node of the labels' hierarchy.
    pub fn outputs(&self) -> usize {
        self.topics.labels.outputs()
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
    forest: Option<trees::Forest>,
}

impl Bag {
    pub fn load(folder: &Path, config: &BagConfig) -> Result<Self> {
        let stored = Stored::Folder(folder.to_owned());
        let load = || -> Result<Self> {
            let ngrams = Ngrams::from_table(config.terms, &source::read(&folder.join(NGRAMS_FILE), Encoding::Utf8)?)?;
            ensure!(ngrams.fingerprint() == config.ngrams, "its {NGRAMS_FILE} is damaged, or is that of another model");
            let (file, method, features) = (stored.weights()?, config.model_type, ngrams.count());
            let machines = method.has_machines().then(|| svm::Machines::read(&file, config, features)).transpose()?;
            let forest = method.has_trees().then(|| trees::Forest::read(&file, config.outputs(), features));
            Ok(Self { ngrams, machines, forest: forest.transpose()? })
        };
        load().with_context(|| format!("cannot load {stored}"))
    }

    pub fn rule(&self) -> Rule<'_> {
        Rule { machines: self.machines.as_ref(), forest: self.forest.as_ref() }
    }
}

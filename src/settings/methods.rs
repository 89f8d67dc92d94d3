//! Which settings each kind of classifier has a use for.

use anyhow::Result;

use super::{Method, Overrides, Settings, TaskKind};

/// What every method reads: the data, the labels, and when to save.
const SHARED: [&str; 10] =
    ["method", "level", "dev", "encoding", "text_column", "label_column", "name_weight", "seed", "save_every", "keep"];
const NGRAMS: [&str; 6] = ["terms", "stem", "title_weight", "ngrams", "features", "min_documents"];
const SVM: [&str; 2] = ["kernel", "cost"];
const TREES: [&str; 2] = ["max_depth", "min_child_weight"];
/// What boosting has in common with gradient descent.
const ROUNDS: [&str; 5] = ["steps", "lr", "eval_every", "patience", "select"];
const RECURRENT: [&str; 6] = ["layers", "units", "word_dropout", "attention", "vectors", "vectors_encoding"];

impl Method {
    /// Whether it reads a bag of n-grams, and so has no network.
    pub fn is_bag(self) -> bool {
        self.has_machines() || self.has_trees()
    }

    pub fn has_machines(self) -> bool {
        matches!(self, Self::Svm | Self::Blend)
    }

    pub fn has_trees(self) -> bool {
        matches!(self, Self::Xgboost | Self::Blend)
    }

    pub fn is_recurrent(self) -> bool {
        matches!(self, Self::BigruMax | Self::BigruAtt | Self::BigruLwan)
    }

    /// Whether the setting of this field name has any effect on it.
    pub fn uses(self, name: &str) -> bool {
        let among = |lists: &[&[&str]]| lists.iter().any(|list| list.contains(&name));
        match self {
            Self::Svm => among(&[&SHARED, &NGRAMS, &SVM]),
            Self::Xgboost => among(&[&SHARED, &NGRAMS, &TREES, &ROUNDS]),
            Self::Blend => Self::Svm.uses(name) || Self::Xgboost.uses(name),
            Self::Encoder => !among(&[&NGRAMS, &SVM, &TREES, &RECURRENT]),
            Self::BigruMax => !among(&[&NGRAMS, &SVM, &TREES, &["model", "attention"]]),
            Self::BigruAtt | Self::BigruLwan => !among(&[&NGRAMS, &SVM, &TREES, &["model"]]),
        }
    }
}

impl Overrides {
    /// Whether a run of these layers starts from the starter, unless they name another model.
    pub fn needs_parent(task: TaskKind, layers: &[&Self]) -> bool {
        task != TaskKind::Pretrain && Self::method(task, layers).uses("model")
    }

    /// The method that these layers ask for. Only topics have a choice.
    pub fn method(task: TaskKind, layers: &[&Self]) -> Method {
        let chosen = layers.iter().rev().find_map(|layer| layer.method);
        chosen.filter(|_| task == TaskKind::Topics).unwrap_or(Method::Encoder)
    }
}

impl Settings {
    pub fn method(&self) -> Method {
        self.method.unwrap_or(Method::Encoder)
    }

    /// The settings that have an effect, under their flags' names.
    pub fn in_effect(&self) -> Result<toml::Table> {
        let mut table = toml::Table::try_from(self)?;
        table.retain(|name, _| self.method().uses(&name.replace('-', "_")));
        Ok(table)
    }
}

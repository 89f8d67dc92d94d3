//! Topics of documents: the task's settings, how a run of it is prepared, and the choice of its method.

mod bag;
mod bigru;
mod classifier;
mod data;
mod encoder;
mod explanation;
mod fine_tuning;
mod fitting;
mod judge;
mod lexicon;
mod names;
mod scorer;
mod teacher;
mod training_texts;
mod tree;
mod windows;

use anyhow::{Context, Result, bail};

use super::teaching::Teaching;
use super::{Derived, Inputs, Prepared, Profile, Task, Workspace};
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::data::topics::{Columns, Example, Labels};
use crate::model::{Pooling, Stored, Topics};
use crate::settings::{ALL_LEVELS, Attention, Method, Overrides, Resolver};

pub use classifier::{Classification, Classifier, Topic};

/// A run's documents, and what its model keeps of them.
pub struct TrainingSet {
    train: Vec<Example>,
    dev: Vec<Example>,
    topics: Topics,
}

/// A method with its settings.
trait TopicMethod: Send + Sync {
    fn profile(&self) -> Profile;
    /// The windows that it reads of a document, with one level of labels or with more.
    fn windows(&self, is_flat: bool) -> usize;
    /// What the labels' names count for beside its scores, by default; chosen on dev.
    fn name_weight(&self) -> f64;
    /// Refuses what it can't train on, before a run is made.
    fn check(&self, train: &[Example]) -> Result<()>;
    fn prepare(&self, set: TrainingSet, inputs: Inputs, run: &dyn Workspace) -> Result<Prepared>;
    /// What the checkpoints of a run hold, if it trained `stored` on these documents.
    fn fingerprint(&self, train: &[Example], dev: &[Example], stored: &Stored) -> Result<u64>;
}

fn resolve_method(given: &mut Resolver) -> Result<Box<dyn TopicMethod>> {
    let method = given.method().or(Method::Encoder);
    if let Some(other) = given.layers.iter().filter_map(|layer| layer.method).find(|&other| other != method) {
        bail!("--config holds settings for --method {other}, which would not suit {method}");
    }
    given.why_unread = format!("--method {method} does not use it");
    let attention = |given: &mut Resolver| given.attention().or(Attention::Sum);
    Ok(match method {
        Method::Encoder => Box::new(encoder::FineTunedEncoder::resolve(given)),
        Method::Svm | Method::Xgboost | Method::Blend => Box::new(bag::BagOfNgrams::resolve(method, given)?),
        Method::BigruMax => Box::new(bigru::StackedBigru::resolve(Pooling::Max, given)?),
        Method::BigruAtt => Box::new(bigru::StackedBigru::resolve(Pooling::SelfAttention(attention(given)), given)?),
        Method::BigruLwan => Box::new(bigru::StackedBigru::resolve(Pooling::LabelWise(attention(given)), given)?),
    })
}

pub struct TopicClassification {
    method: Box<dyn TopicMethod>,
    level: String,
    columns: Columns,
    /// Its default depends on the data's levels.
    name_weight: Option<f64>,
    teaching: Option<Teaching>,
}

impl TopicClassification {
    pub fn resolve(given: &mut Resolver) -> Result<Self> {
        let labels = given.label_column().given();
        let labels = labels.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
        Ok(Self {
            method: resolve_method(given)?,
            level: given.level().or(ALL_LEVELS.into()),
            columns: Columns { text: given.text_column().given(), labels },
            name_weight: given.name_weight().given(),
            teaching: Teaching::resolve(given)?,
        })
    }

    fn topics(&self, labels: Labels, train: &[Example]) -> Result<Topics> {
        let mut documents = vec![0; labels.paths().len()];
        for example in train {
            documents[labels.paths().binary_search(&example.path).ok().context("a training label is unlisted")?] += 1;
        }
        // One level is read as the papers read it.
        let is_flat = labels.levels().len() == 1;
        Ok(Topics {
            labels,
            documents,
            windows: self.method.windows(is_flat),
            name_weight: self.name_weight.unwrap_or(if is_flat { 0.0 } else { self.method.name_weight() }),
            text_column: self.columns.text.clone(),
            label_columns: self.columns.labels.clone(),
        })
    }
}

impl Task for TopicClassification {
    fn profile(&self) -> Profile {
        self.method.profile()
    }

    fn check_data(&self, inputs: Inputs) -> Result<bool> {
        let data = self.read(inputs, None)?.0;
        self.method.check(&data[Split::Train]).map(|()| data.is_named && !data[Split::Test].is_empty())
    }

    fn prepare(&self, inputs: Inputs, run: &dyn Workspace) -> Result<Prepared> {
        run.progress("reading the data", 0, 1)?;
        let set = self.training_set(inputs, run)?;
        let (name_weight, windows) = (Some(set.topics.name_weight), Some(set.topics.windows));
        run.decide(Overrides { name_weight, windows, ..Overrides::default() })?;
        self.method.prepare(set, inputs, run)
    }

    fn derive_splits(&self, inputs: Inputs, stored: &Stored) -> Result<Derived> {
        let data = self.read(inputs, None)?.0;
        let fingerprint = Some(self.method.fingerprint(&data[Split::Train], &data[Split::Dev], stored)?);
        Ok(Derived { splits: RecordedSplits::temporary(&data)?, is_named: data.is_named, fingerprint })
    }
}

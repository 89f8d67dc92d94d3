//! Hands settings to whoever reads them, and finds those that nobody did.

use std::fmt::Display;
use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, ensure};

use super::{EncoderKind, MAX_SEQUENCE, Overrides, Precision, Size};

/// Marks an error as the fault of what was asked, not of the data or the machine.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct WrongUsage(pub anyhow::Error);

/// What defaults depend on in the model that a run starts from.
#[derive(Clone, Copy)]
pub struct Parent {
    pub kind: EncoderKind,
    pub size: Size,
    pub window: usize,
    pub is_tagger: bool,
}

impl Parent {
    /// A small ModernBERT has larger weights than a RoBERTa, and is fine-tuned at a rate that much higher.
    pub fn rate_factor(self) -> f64 {
        if self.kind == EncoderKind::Modernbert && self.size == Size::Small { 2.5 } else { 1.0 }
    }
}

/// For a parent that has not been read: the starter's kind and size.
impl Default for Parent {
    fn default() -> Self {
        Self { kind: EncoderKind::Roberta, size: Size::Small, window: MAX_SEQUENCE, is_tagger: false }
    }
}

/// A setting that is being read.
pub struct Setting<'a, T> {
    pub(super) given: Option<T>,
    pub(super) resolved: &'a mut Option<T>,
}

impl<T: Clone> Setting<'_, T> {
    pub fn or(self, default: T) -> T {
        self.resolved.insert(self.given.unwrap_or(default)).clone()
    }

    /// For a setting that has no default, or whose default depends on the data.
    pub fn given(self) -> Option<T> {
        self.resolved.clone_from(&self.given);
        self.given
    }
}

pub struct Resolver<'a> {
    /// Each lies over those before. The last is the flags.
    pub layers: &'a [&'a Overrides],
    pub parent: Parent,
    /// Why a flag that the task could read has no effect this time.
    pub why_unread: String,
    pub(super) given: Overrides,
    pub(super) resolved: Overrides,
    /// The field names of the settings that were read.
    pub read: Vec<&'static str>,
}

fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}

pub fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    ensure!(range.contains(&value), "{} is {value}; it must be from {} to {}", flag(name), range.start(), range.end());
    Ok(())
}

impl<'a> Resolver<'a> {
    pub fn new(layers: &'a [&'a Overrides], parent: Parent) -> Self {
        let given = layers.iter().fold(Overrides::default(), |lower, layer| layer.over(lower));
        Self { layers, parent, why_unread: String::new(), given, resolved: Overrides::default(), read: Vec::new() }
    }

    /// The value of each setting that was read. A config file may describe a whole experiment, so only an unread flag
    /// is an error; `suits` says whether the task could have read it.
    pub fn finish(self, suits: impl Fn(&str) -> bool) -> Result<Overrides> {
        ensure!(
            self.layers.iter().all(|layer| layer.lengths_given() < 2),
            "give only one of --steps, --epochs and --tokens"
        );
        ensure!(self.resolved.precision != Some(Precision::Int8), Precision::INT8_CANNOT_TRAIN);
        let mut flags = self.layers.last().into_iter().flat_map(|flags| flags.names_given());
        if let Some(name) = flags.find(|name| !self.read.contains(name)) {
            let reason = match name {
                "muon_scale" | "momentum" if self.resolved.optimizer.is_some() => "it is for --optimizer muon",
                "corpus_words" | "teacher_precision" if suits(name) => "it is for --teacher",
                _ if suits(name) => &self.why_unread,
                _ => "it is for another task",
            };
            return Err(anyhow!("{} has no effect here: {reason}", flag(name)));
        }
        self.resolved.check_ranges().map(|()| self.resolved)
    }
}

//! The label hierarchy.

use std::collections::BTreeSet;
use std::fmt::Display;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Example;
use crate::data::spelling;
use crate::greek::letters::greek_look_alike;

/// The levels of Greek Legal Code, top first.
pub const GLC_LEVELS: [&str; 3] = ["volume", "chapter", "subject"];

/// A set of paths, each with a label for every level. It is no tree of names, since a name can have several parents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Labels {
    levels: Vec<String>,
    paths: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Stored {
    levels: Vec<String>,
    paths: Vec<Vec<String>>,
}

impl TryFrom<Stored> for Labels {
    type Error = anyhow::Error;

    fn try_from(Stored { levels, paths }: Stored) -> Result<Self> {
        // A model's outputs are in this order, so sorting here would change their meaning.
        ensure!(paths.is_sorted_by(|one, next| one < next), "the label paths are not sorted and distinct");
        Self::new(levels, paths)
    }
}

impl Labels {
    pub fn new(levels: Vec<String>, paths: impl IntoIterator<Item = Vec<String>>) -> Result<Self> {
        let paths = Vec::from_iter(BTreeSet::from_iter(paths));
        ensure!(!levels.is_empty() && !paths.is_empty(), "there are no labels");
        ensure!(paths.iter().all(|path| path.len() == levels.len()), "a path needs a label for each of {levels:?}");
        Ok(Self { levels, paths })
    }

    /// The names of the levels, top first.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// Sorted and distinct.
    pub fn paths(&self) -> &[Vec<String>] {
        &self.paths
    }

    /// The distinct names at one level, sorted.
    pub fn names(&self, level: usize) -> Vec<&str> {
        Vec::from_iter(self.paths.iter().map(|path| path[level].as_str()).collect::<BTreeSet<_>>())
    }

    /// For each path its node at each level, counted within that level. A name has a node under each of its parents.
    pub fn nodes(&self) -> Vec<Vec<u32>> {
        let mut nodes = vec![vec![0; self.levels.len()]];
        for pair in self.paths.windows(2) {
            let next = |(level, node): (usize, &u32)| node + u32::from(pair[0][..=level] != pair[1][..=level]);
            nodes.push(nodes[nodes.len() - 1].iter().enumerate().map(next).collect());
        }
        nodes
    }

    /// How many nodes each level has.
    pub fn widths(&self) -> Vec<usize> {
        self.nodes().pop().into_iter().flatten().map(|last| last as usize + 1).collect()
    }

    /// How many nodes there are in all: a classifier has an output for each.
    pub fn outputs(&self) -> usize {
        self.widths().iter().sum()
    }

    /// Refuses labels of one level that differ only in case. `examples` are those of all splits.
    pub fn check_case<'a>(&'a self, examples: impl IntoIterator<Item = &'a Example>) -> Result<()> {
        let examples = Vec::from_iter(examples);
        for level in 0..self.levels.len() {
            let used = examples.iter().map(|example| (example.path[level].as_str(), &example.origin as &dyn Display));
            let listed = self.paths.iter().map(|path| (path[level].as_str(), &"the hierarchy file" as &dyn Display));
            spelling::check_case("labels", used.chain(listed))?;
        }
        Ok(())
    }

    /// One level as flat labels, in which a name under several parents is one label.
    pub fn only(&self, level: usize) -> Self {
        let paths = self.names(level).into_iter().map(|name| vec![name.to_owned()]).collect();
        Self { levels: vec![self.levels[level].clone()], paths }
    }
}

/// A name without case, accents, spaces, punctuation or look-alike letters.
pub fn loosely(name: &str) -> String {
    let letters = name.nfd().map(|letter| if letter == '\u{2206}' { 'Δ' } else { letter });
    let letters = letters.filter(|letter| letter.is_alphanumeric()).flat_map(char::to_uppercase);
    letters.map(|letter| greek_look_alike(letter).unwrap_or(letter)).collect()
}

/// How well a label is represented in the training split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Frequent,
    FewShot,
    ZeroShot,
}

impl Frequency {
    pub const ALL: [Self; 3] = [Self::Frequent, Self::FewShot, Self::ZeroShot];

    pub fn of(training_documents: u64) -> Self {
        match training_documents {
            0 => Self::ZeroShot,
            1..=10 => Self::FewShot,
            _ => Self::Frequent,
        }
    }

    pub fn name(self) -> &'static str {
        ["frequent", "few-shot", "zero-shot"][self as usize]
    }
}

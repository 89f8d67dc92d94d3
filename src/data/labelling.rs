//! One example's labels, for any task.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::entities::{Renaming, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Labelling {
    Entities(Vec<Span>),
    Topics { levels: Vec<String>, path: Vec<String> },
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Labelling {
    /// The stretches of words in which the two differ, each with all the entities that touch it. Topics have one word.
    pub fn differences(&self, other: &Self) -> Vec<Range<usize>> {
        let (Self::Entities(own), Self::Entities(others)) = (self, other) else {
            return Vec::from_iter((self != other).then_some(0..1));
        };
        let differing =
            own.iter().filter(|it| !others.contains(it)).chain(others.iter().filter(|it| !own.contains(it)));
        let ranges = differing.map(|span| span.start..span.end).sorted_by_key(|range| range.start);
        ranges
            .coalesce(
                |one, next| if next.start < one.end { Ok(one.start..one.end.max(next.end)) } else { Err((one, next)) },
            )
            .collect()
    }

    pub fn renamed(mut self, renaming: &Renaming) -> Self {
        if let Self::Entities(spans) = &mut self {
            renaming.apply(spans);
        }
        self
    }

    /// Those of its entities.
    pub fn types(self) -> Vec<String> {
        self.within(&(0..usize::MAX)).into_iter().map(|span| span.label.clone()).collect()
    }

    /// The entities that touch `words`; topics have none.
    pub fn within(&self, words: &Range<usize>) -> Vec<&Span> {
        let Self::Entities(spans) = self else { return Vec::new() };
        spans.iter().filter(|span| overlap(&(span.start..span.end), words)).collect()
    }

    /// These labels, but over `words` those of `other`.
    pub fn with(&self, other: &Self, words: &Range<usize>) -> Self {
        let Self::Entities(own) = self else { return other.clone() };
        let replaced = self.within(words);
        let spans = own.iter().filter(|span| !replaced.contains(span)).chain(other.within(words));
        Self::Entities(spans.cloned().sorted_by_key(|span| span.start).collect())
    }

    /// The types over `words`, or the path.
    pub fn name(&self, words: &Range<usize>) -> String {
        match (self, self.within(words)) {
            (Self::Topics { path, .. }, _) => path.join(" > "),
            (_, spans) if spans.is_empty() => "O".into(),
            (_, spans) => spans.iter().map(|span| &span.label).join(", "),
        }
    }
}

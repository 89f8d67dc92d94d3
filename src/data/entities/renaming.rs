//! Entity types under other names.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Span;

/// The new name that drops a type.
const NOTHING: &str = "O";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renaming(BTreeMap<String, String>);

impl Renaming {
    /// From `OLD=NEW,OLD=NEW`.
    pub fn parse(pairs: &str) -> Result<Self> {
        let mut names = BTreeMap::<String, String>::new();
        for pair in pairs.split(',').filter(|pair| !pair.trim().is_empty()) {
            let sides = pair.split_once('=').map(|(old, new)| (old.trim(), new.trim()));
            let sides = sides.filter(|(old, new)| !old.is_empty() && !new.is_empty() && !new.contains('='));
            let (old, new) =
                sides.with_context(|| format!("--rename has {pair:?}; write OLD=NEW, or OLD=O to drop it"))?;
            ensure!(names.insert(old.into(), new.into()).is_none(), "--rename has {old} twice");
        }
        // Labels that are renamed already, as those of corrections are, must then stay as they are.
        if let Some(chained) = names.values().find(|new| names.get(*new).is_some_and(|next| next != *new)) {
            bail!("--rename has {chained} as an old name and as a new one");
        }
        Ok(Self(names))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn old_names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn apply(&self, spans: &mut Vec<Span>) {
        spans.retain(|span| self.0.get(&span.label).is_none_or(|new| new != NOTHING));
        for span in spans {
            self.0.get(&span.label).inspect(|new| span.label.clone_from(new));
        }
    }
}

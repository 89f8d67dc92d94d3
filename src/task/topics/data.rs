//! The documents that a topics run trains on and is evaluated on.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::TopicClassification;
use crate::data::corrections;
use crate::data::dataset::Dataset;
use crate::data::labelling::Labelling;
use crate::data::splits::Split;
use crate::data::topics::{Columns, Example, Labels, TopicSet};
use crate::model::Topics;
use crate::settings::{ALL_LEVELS, Encoding};
use crate::task::{Inputs, Workspace};

/// `--dev` may name a part of DATA.
fn leave_out(train: &mut Vec<Example>, dev: &[Example]) {
    let held: BTreeSet<_> = dev.iter().map(|example| (&example.origin.place, &example.text)).collect();
    train.retain(|example| !held.contains(&(&example.origin.place, &example.text)));
}

fn place_of(levels: &[String], name: &str) -> Option<usize> {
    levels.iter().position(|level| level.to_lowercase() == name.to_lowercase())
}

/// Where each of the `wanted` levels is among the `levels` of `data`.
pub(super) fn places(levels: &[String], wanted: &[String], data: &Path) -> Result<Vec<usize>> {
    let place = |name: &String| match place_of(levels, name) {
        Some(place) => Ok(place),
        // One column of labels answers for any one level, whatever it is called.
        None if levels.len() == 1 && wanted.len() == 1 => Ok(0),
        None => bail!("{} has no level `{name}`; it has {}", data.display(), levels.join(", ")),
    };
    wanted.iter().map(place).collect()
}

/// Leaves each example of the set at `data` with its labels for the `wanted` levels.
fn keep_levels(set: TopicSet, wanted: &[String], data: &Path) -> Result<Dataset<Example>> {
    let (places, mut examples) = (places(set.labels.levels(), wanted, data)?, set.data);
    for split in Split::ALL {
        for example in &mut examples[split] {
            example.path = places.iter().map(|&place| example.path[place].clone()).collect();
        }
    }
    Ok(examples)
}

/// Data to score, in the splits that it names, read as the model's own was.
pub fn read_as_named(path: &Path, topics: &Topics, encoding: Encoding) -> Result<Dataset<Example>> {
    let columns = Columns { text: topics.text_column.clone(), labels: topics.label_columns.clone() };
    let mut data = keep_levels(TopicSet::dealt(path, &columns, encoding, 0)?, topics.labels.levels(), path)?;
    if !data.is_named {
        data[Split::Train] = data.take_all();
        data[Split::Train].sort_by(|one, other| one.origin.cmp(&other.origin));
    }
    Ok(data)
}

impl TopicClassification {
    /// A run's data, and the labels that it learns. Data that names no splits is divided, and where only dev is missing
    /// that is held out.
    pub(super) fn read(&self, inputs: Inputs, run: Option<&dyn Workspace>) -> Result<(Dataset<Example>, Labels)> {
        let (reading, name) = (inputs.reading, inputs.data.iter().map(|path| path.display()).join(", "));
        let read = if inputs.is_format_1 { TopicSet::dealt } else { TopicSet::read };
        let read = |path: &Path| read(path, &self.columns, reading.encoding, reading.seed);
        let (sets, decisions) = (inputs.sets(), inputs.decisions(run)?);
        let read_sets = sets.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
        let first = match (read_sets.first(), decisions.first().map(|decision| &decision.labels)) {
            (Some(set), _) => set.labels.clone(),
            (None, Some(Labelling::Topics { levels, path })) => Labels::new(levels.clone(), [path.clone()])?,
            _ => bail!("{name} holds no topics"),
        };
        let levels = chosen_level(&first, &self.level, &inputs.data[0])?.levels().to_vec();
        let (mut data, mut paths, mut divisions) = (Dataset::new(false), Vec::new(), Vec::new());
        let is_any_named = read_sets.iter().any(|set| set.data.is_named);
        for (set, path) in read_sets.into_iter().zip(&sets) {
            let places = places(set.labels.levels(), &levels, path)?;
            paths.extend(set.labels.paths().iter().map(|own| places.iter().map(|&place| own[place].clone()).collect()));
            divisions.extend(set.split_note(path, reading.seed).filter(|_| !is_any_named));
            let mut own = keep_levels(set, &levels, path)?;
            // Beside data that names its splits, the rest is more to train on.
            if is_any_named && !own.is_named {
                own[Split::Train] = own.take_all();
            }
            data.append(own);
        }
        data.notes.extend(inputs.unused_corrections());
        corrections::apply(&decisions, &mut data, &levels);
        paths.extend(data[Split::Train].iter().map(|example| example.path.clone()));
        let labels = Labels::new(levels, paths)?;
        ensure!(labels.paths().len() > 1, "{name} has only one label; there is nothing to tell apart");
        if !inputs.is_format_1 {
            labels.check_case(Split::ALL.iter().flat_map(|&split| &data[split]))?;
        }
        if let Some(path) = &reading.dev {
            if !data.is_named {
                data[Split::Train] = data.take_all();
            }
            let mut own = keep_levels(read(path)?, labels.levels(), path)?;
            let dev = if own.is_named { own.take(Split::Dev) } else { own.take_all() };
            ensure!(!dev.is_empty(), "--dev {} names splits, and none of them is dev", path.display());
            leave_out(&mut data[Split::Train], &dev);
            (data[Split::Dev], data.is_named) = (dev, true);
        } else if data[Split::Dev].is_empty() {
            inputs.hold_out(&mut data);
            data.is_named = false;
        }
        data.notes.extend(divisions.into_iter().filter(|_| reading.dev.is_none()));
        let train = &data[Split::Train];
        ensure!(!train.is_empty(), "{name} has no training documents");
        let has_text = train.iter().any(|example| !example.text.is_empty());
        ensure!(has_text, "no training document in {name} has any text; name its column in --text-column");

        Ok((data, labels))
    }
}

pub(super) fn chosen_level(labels: &Labels, wanted: &str, data: &Path) -> Result<Labels> {
    if wanted == ALL_LEVELS {
        return Ok(labels.clone());
    }
    match place_of(labels.levels(), wanted) {
        Some(level) => Ok(labels.only(level)),
        None => {
            bail!("--level is `{wanted}`, but {} has {}; or give `all`", data.display(), labels.levels().join(", "))
        }
    }
}

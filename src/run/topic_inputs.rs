//! The documents that a topics run trains on and is evaluated on.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::RunConfig;
use super::inputs::held_out;
use crate::data::splits::Split;
use crate::data::topics::{Columns, Example, Labels, TopicSet};
use crate::greek::letters::tidy;
use crate::model::bag::svm::Solver;
use crate::model::{Division, Topics};
use crate::settings::{ALL_LEVELS, MAX_SEQUENCE, Settings};

/// What the labels' names count for beside the model's log-probabilities; chosen on dev.
const NAME_WEIGHT: f64 = 4.0;
const BAG_NAME_WEIGHT: f64 = 0.5;

/// Every document of `set`, whatever its split.
pub fn all_examples(mut set: TopicSet) -> Vec<Example> {
    Split::ALL.into_iter().flat_map(|split| set.take(split)).collect()
}

/// Tells one set of documents from another, in whatever order or split they are.
pub fn fingerprint(set: &TopicSet) -> u64 {
    let examples = Split::ALL.into_par_iter().flat_map(|split| set.examples(split));
    examples.map(|example| xxh3_64(tidy(&example.text).as_bytes())).reduce(|| 0, u64::wrapping_add)
}

/// `--dev` may name a part of DATA.
fn leave_out(train: &mut Vec<Example>, dev: &[Example]) {
    let held: BTreeSet<_> = dev.iter().map(|example| (&example.origin.place, &example.text)).collect();
    train.retain(|example| !held.contains(&(&example.origin.place, &example.text)));
}

fn place_of(levels: &[String], name: &str) -> Option<usize> {
    levels.iter().position(|level| level.to_lowercase() == name.to_lowercase())
}

/// A topics set, read by a run's settings.
pub fn read_set(path: &Path, settings: &Settings) -> Result<TopicSet> {
    TopicSet::read(path, &columns(settings), settings.encoding, settings.seed)
}

fn columns(settings: &Settings) -> Columns {
    let labels = settings.label_column.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned());
    Columns { text: settings.text_column.clone(), labels: labels.collect() }
}

/// Leaves each example with its labels for the `wanted` levels, of those that `data` has.
pub fn keep_levels(examples: &mut [Example], levels: &[String], wanted: &[String], data: &Path) -> Result<()> {
    let place = |name: &String| match place_of(levels, name) {
        Some(place) => Ok(place),
        // One column of labels answers for any one level, whatever it is called.
        None if levels.len() == 1 && wanted.len() == 1 => Ok(0),
        None => bail!("{} has no level `{name}`; it has {}", data.display(), levels.join(", ")),
    };
    let places = wanted.iter().map(place).collect::<Result<Vec<_>>>()?;
    for example in examples {
        example.path = places.iter().map(|&place| example.path[place].clone()).collect();
    }
    Ok(())
}

pub struct TopicSplit {
    pub train: Vec<Example>,
    pub dev: Vec<Example>,
    pub topics: Topics,
    pub notes: Vec<String>,
}

impl TopicSplit {
    pub fn read(config: &RunConfig) -> Result<Self> {
        let (settings, [data]) = (&config.settings, config.data.as_slice()) else { bail!("topics come from one DATA") };
        let (columns, read) = (columns(settings), |path| read_set(path, settings));
        let mut set = read(data)?;
        let (all_labels, mut notes) = (set.labels.clone(), std::mem::take(&mut set.notes));
        let labels = chosen_level(&all_labels, settings, data)?;
        ensure!(labels.paths().len() > 1, "{} has only one label; there is nothing to tell apart", data.display());

        let divided = (set.was_split && settings.dev.is_none())
            .then(|| Division { seed: settings.seed, fingerprint: fingerprint(&set) });
        notes.extend(divided.and(set.split_note(data, settings.seed)));
        let (mut train, mut dev) = (set.take(Split::Train), set.take(Split::Dev));
        if settings.dev.is_some() && set.was_split {
            // With dev data of its own, a file without splits is all for training.
            train.extend(dev.drain(..).chain(set.take(Split::Test)));
        }
        for examples in [&mut train, &mut dev] {
            keep_levels(examples, all_labels.levels(), labels.levels(), data)?;
        }
        if let Some(path) = &settings.dev {
            let mut set = read(path)?;
            let levels = set.labels.levels().to_vec();
            dev = if set.was_split { all_examples(set) } else { set.take(Split::Dev) };
            ensure!(!dev.is_empty(), "--dev {} names splits, and none of them is dev", path.display());
            leave_out(&mut train, &dev);
            keep_levels(&mut dev, &levels, labels.levels(), path)?;
        } else if dev.is_empty() {
            let (count, mut held) = (train.len(), held_out(train.len(), settings.seed));
            dev = train.extract_if(.., |_| held.next() == Some(true)).collect();
            notes.push(format!("there is no dev data, so {} of the {count} documents are held out", dev.len()));
        }
        ensure!(!train.is_empty(), "{} has no training documents", data.display());
        let has_text = train.iter().any(|example| !example.text.is_empty());
        ensure!(has_text, "no training document in {} has any text; name its column in --text-column", data.display());

        let mut documents = vec![0; labels.paths().len()];
        for example in &train {
            documents[labels.paths().binary_search(&example.path).ok().context("a training label is unlisted")?] += 1;
        }
        // One level is read as the papers read it.
        let is_flat = labels.levels().len() == 1;
        if let Some(kernel) = settings.kernel {
            Solver::check(kernel, train.len())?;
        }
        let name_weight = if settings.method().is_bag() { BAG_NAME_WEIGHT } else { NAME_WEIGHT };
        let topics = Topics {
            labels,
            documents,
            windows: settings.windows.unwrap_or(if is_flat { 1 } else { MAX_SEQUENCE.div_ceil(settings.seq_len) }),
            name_weight: settings.name_weight.unwrap_or(if is_flat { 0.0 } else { name_weight }),
            text_column: columns.text.clone(),
            label_columns: columns.labels.clone(),
            divided,
        };
        Ok(Self { train, dev, topics, notes })
    }
}

fn chosen_level(labels: &Labels, settings: &Settings, data: &Path) -> Result<Labels> {
    let Some(wanted) = settings.level.as_deref().filter(|&level| level != ALL_LEVELS) else {
        return Ok(labels.clone());
    };
    match place_of(labels.levels(), wanted) {
        Some(level) => Ok(labels.only(level)),
        None => {
            bail!("--level is `{wanted}`, but {} has {}; or give `all`", data.display(), labels.levels().join(", "))
        }
    }
}

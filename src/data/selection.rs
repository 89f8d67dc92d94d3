//! Which examples a model is scored on, when a user names some data and perhaps a split.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};

use super::dataset::{Dataset, Id, Instance, ids};
use super::recorded::RecordedSplits;
use super::splits::Split;

pub struct Selected<E> {
    pub examples: Vec<E>,
    /// None for all of the data.
    pub split: Option<Split>,
    /// How many of the examples the model was also trained on.
    pub also_in_train: u64,
    pub notes: Vec<String>,
}

impl<E: Instance> Selected<E> {
    /// A run's own dev or test examples, as it first read them.
    pub fn recorded(recorded: &RecordedSplits, split: Split) -> Result<Self> {
        let (examples, also_in_train) = (recorded.held_out(split)?, recorded.also_in_train(split)?);
        ensure!(!examples.is_empty(), "its data had no {split} split when it began");
        Ok(Self { examples, split: Some(split), also_in_train, notes: Vec::new() })
    }

    /// From `data`, which was read at `path`. If it is the data of the model's own run, however edited, a split is the
    /// run's. Otherwise it is what the data names, dev before test, and everything if it names none.
    pub fn from(
        mut data: Dataset<E>,
        path: &Path,
        recorded: Option<&RecordedSplits>,
        wanted: Option<Split>,
    ) -> Result<Self> {
        let (present, name) = (Split::ALL.map(|split| ids(&data[split])), path.display());
        let (mut notes, everywhere) = (std::mem::take(&mut data.notes), HashSet::from_iter(present.concat()));
        let candidates = wanted.map_or(vec![Split::Dev, Split::Test], |split| vec![split]);
        let has_most = |ids: &[Id]| 2 * ids.iter().filter(|id| everywhere.contains(id)).count() > ids.len();
        if let Some(recorded) = recorded {
            let (train, own) = (recorded.ids(Split::Train)?, recorded.ids(candidates[0])?);
            if has_most(&train) && has_most(&own) {
                let selected = Self::own(data, &present, recorded, candidates[0], path)?;
                return Ok(Self { notes: [notes, selected.notes].concat(), ..selected });
            }
        }
        // Without a record, the data's own training split is the best guess at what the model has seen.
        let guess = || HashSet::from_iter(present[Split::Train as usize].iter().copied().filter(|_| data.is_named));
        let trained_on = recorded.map_or_else(|| Ok(guess()), RecordedSplits::trained_on)?;
        let count = |ids: &[Id]| ids.iter().filter(|id| trained_on.contains(id)).count() as u64;
        if data.is_named {
            let split = candidates.iter().copied().find(|&split| !data[split].is_empty());
            let split = split.with_context(|| format!("{name} has no file or folder named {}", candidates[0]))?;
            let also_in_train = if split == Split::Train { 0 } else { count(&present[split as usize]) };
            return Ok(Self { examples: data.take(split), split: Some(split), also_in_train, notes });
        }
        let also_in_train = count(&present.concat());
        notes.push(format!("scores of all of {name}, which names no splits"));
        Ok(Self { examples: data.take_all(), split: None, also_in_train, notes })
    }

    /// The run's split, with the labels that `data` gives its examples now.
    fn own(
        mut data: Dataset<E>,
        present: &[Vec<Id>; 3],
        recorded: &RecordedSplits,
        split: Split,
        path: &Path,
    ) -> Result<Self> {
        let own = recorded.ids(split)?;
        if split == Split::Train {
            let examples = data.pick(&own).into_iter().flatten().collect();
            return Ok(Self { examples, split: Some(split), also_in_train: 0, notes: Vec::new() });
        }
        // A sentence that recurs may be labelled otherwise in another split.
        let searched = if data.is_named && !data[split].is_empty() { &[split][..] } else { &Split::ALL };
        let mut current = HashMap::<Id, Vec<&E>>::default();
        for (&id, example) in searched.iter().flat_map(|&split| present[split as usize].iter().zip(&data[split])) {
            current.entry(id).or_default().push(example);
        }
        let (mut selected, mut changed) = (Self::recorded(recorded, split)?, Vec::new());
        for (example, id) in selected.examples.iter_mut().zip(&own) {
            let copies = current.entry(*id).or_default();
            match copies.iter().position(|copy| copy.has_labels_of(example)) {
                Some(place) => example.update(copies.remove(place)),
                None => changed.push((example, id)),
            }
        }
        let (mut relabelled, mut missing) = (0, 0);
        for (example, id) in changed {
            let copy = current.get_mut(id).and_then(Vec::pop).inspect(|copy| example.update(copy));
            *if copy.is_some() { &mut relabelled } else { &mut missing } += 1;
        }
        let added = if searched.len() == 1 { current.values().map(Vec::len).sum() } else { 0 };
        let (name, plural) = (path.display(), E::PLURAL);
        selected.notes.push(format!("scores of the {} {plural} that the run held out as {split}", own.len()));
        let differences = [
            (relabelled, format!("of those, relabelled in {name} since, and scored by their new labels")),
            (missing, format!("of those, not in {name} as they were, and scored from the run's copy")),
            (added, format!("other {plural} in the {split} split of {name}, not scored unless given as DATA alone")),
        ];
        selected.notes.extend(differences.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{what}: {count}")));
        Ok(selected)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::dataset::tests::{Row, unsplit};
    use super::*;

    /// Texts 0 to 29 for train, 30 to 39 for dev and 40 to 49 for test.
    fn run() -> (Vec<Row>, RecordedSplits) {
        let rows = Vec::from_iter((0..50).map(|text| (text, 0)));
        let mut data = unsplit(&rows[..30]);
        (data[Split::Dev], data[Split::Test]) = (rows[30..40].to_vec(), rows[40..].to_vec());
        (rows, RecordedSplits::temporary(&data).unwrap())
    }

    proptest! {
        #![proptest_config(crate::data::fixtures::seeded(24))]

        #[test]
        fn no_edit_changes_which_examples_are_the_run_s(
            order in Just(Vec::from_iter(0..60u8)).prop_shuffle(),
            relabelled in 0..50u8,
            is_named in any::<bool>(),
        ) {
            let rows = Vec::from_iter(order[3..].iter().map(|&text| (text, u8::from(text == relabelled))));
            let mut data = unsplit(&rows);
            data.is_named = is_named;
            data[Split::Test] = data[Split::Train].split_off(40);
            let is_seen = if is_named { data[Split::Test].contains(&(relabelled, 1)) } else { rows.contains(&(relabelled, 1)) };
            let selected = Selected::from(data, "a".as_ref(), Some(&run().1), Some(Split::Test)).unwrap();
            let expected = (40..50).map(|text| (text, u8::from(text == relabelled && is_seen)));
            prop_assert_eq!((selected.examples, selected.also_in_train), (expected.collect(), 0));
        }
    }

    #[test]
    fn other_data_is_scored_as_it_is_named_and_training_examples_are_counted() {
        let (rows, recorded) = run();
        let select = |data, recorded, wanted| {
            let selected = Selected::from(data, "a".as_ref(), recorded, wanted).unwrap();
            (selected.examples.len(), selected.also_in_train)
        };
        let mut named = unsplit(&rows[..30]);
        named.is_named = true;
        named[Split::Test] = vec![(1, 0), (99, 0)];
        for recorded in [Some(&recorded), None] {
            assert_eq!(select(named.clone(), recorded, Some(Split::Test)), (2, 1));
        }
        assert_eq!(select(unsplit(&rows[..30]), Some(&recorded), None), (30, 30));
    }

    #[test]
    fn training_goes_on_from_reordered_data_but_not_from_less() {
        let (rows, recorded) = run();
        let mut data = unsplit(&Vec::from_iter(rows[..35].iter().rev().copied().chain([(77, 0)])));
        recorded.restore(&mut data).unwrap();
        assert_eq!((&data[Split::Train][..], &data[Split::Dev][..]), (&rows[..30], &rows[30..40]));
        assert!(recorded.restore(&mut unsplit(&rows[1..])).unwrap_err().to_string().contains("1 of the rows"));
    }
}

//! A data set in memory, by split. An example is known by its content, whatever its labels and its place.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::splits::Split;

/// A hash of an example's text.
pub type Id = u64;

/// One example of any task.
pub trait Instance: Clone + Send + Sync + Serialize + DeserializeOwned {
    /// What messages call several.
    const PLURAL: &str;

    fn id(&self) -> Id;

    fn has_labels_of(&self, other: &Self) -> bool;

    /// Takes the labels and the place that the same example has now.
    fn update(&mut self, current: &Self) {
        self.clone_from(current);
    }
}

pub fn ids<E: Instance>(examples: &[E]) -> Vec<Id> {
    examples.par_iter().map(E::id).collect()
}

/// Stores the path that many examples share, even one that is not UTF-8.
pub mod shared_path {
    use std::path::{Path, PathBuf};
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(path: &Arc<Path>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&path.display())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Path>, D::Error> {
        PathBuf::deserialize(deserializer).map(Arc::from)
    }
}

#[derive(Clone, Debug)]
pub struct Dataset<E> {
    splits: [Vec<E>; 3],
    /// Whether files, folders or a column name the splits.
    pub is_named: bool,
    /// What the user should know of how it was read.
    pub notes: Vec<String>,
}

impl<E> std::ops::Index<Split> for Dataset<E> {
    type Output = Vec<E>;

    fn index(&self, split: Split) -> &Vec<E> {
        &self.splits[split as usize]
    }
}

impl<E> std::ops::IndexMut<Split> for Dataset<E> {
    fn index_mut(&mut self, split: Split) -> &mut Vec<E> {
        &mut self.splits[split as usize]
    }
}

impl<E: Instance> Dataset<E> {
    pub fn new(is_named: bool) -> Self {
        Self { splits: Default::default(), is_named, notes: Vec::new() }
    }

    /// Every example with its split, train first.
    pub fn iter(&self) -> impl Iterator<Item = (&E, Split)> {
        Split::ALL.into_iter().flat_map(move |split| self[split].iter().map(move |example| (example, split)))
    }

    /// Moves a split out, and leaves it empty.
    pub fn take(&mut self, split: Split) -> Vec<E> {
        std::mem::take(&mut self[split])
    }

    /// Moves every example out, train first.
    pub fn take_all(&mut self) -> Vec<E> {
        Split::ALL.into_iter().flat_map(|split| self.take(split)).collect()
    }

    /// Leaves out of `examples` those that this set holds out, and says so.
    fn without_held_out(&mut self, mut examples: Vec<E>) -> Vec<E> {
        let (held, count) =
            (HashSet::from_iter([Split::Dev, Split::Test].map(|it| ids(&self[it])).concat()), examples.len());
        examples.retain(|example| held.is_empty() || !held.contains(&example.id()));
        let note = |count| format!("{} not trained on, since other data holds copies of them out: {count}", E::PLURAL);
        self.notes.extend(Some(count - examples.len()).filter(|&count| count > 0).map(note));
        examples
    }

    pub fn add_training(&mut self, examples: Vec<E>) {
        let mut examples = self.without_held_out(examples);
        self[Split::Train].append(&mut examples);
    }

    /// Adds another set's examples, each to its own split. Neither trains on what the other holds out.
    pub fn append(&mut self, mut other: Self) {
        self[Split::Train] = other.without_held_out(self.take(Split::Train));
        self.add_training(other.take(Split::Train));
        [Split::Dev, Split::Test].into_iter().for_each(|split| self[split].append(&mut other[split]));
        self.notes.append(&mut other.notes);
        self.is_named |= other.is_named;
    }

    /// Moves each example to the first split that has a copy of it.
    pub fn unite_copies(&mut self) {
        let mut first = HashMap::default();
        for split in Split::ALL {
            let examples = self.take(split);
            for (id, example) in ids(&examples).into_iter().zip(examples) {
                self[*first.entry(id).or_insert(split)].push(example);
            }
        }
    }

    /// Moves a tenth of train to dev. The choice depends on the examples' content and not on their order, and keeps
    /// copies together, unless everything is repeated too often for that.
    pub fn hold_out(&mut self, seed: u32) {
        let keys = ids(&self[Split::Train]).into_iter().map(|id| xxh3_64_with_seed(&id.to_le_bytes(), seed.into()));
        let mut order: Vec<_> = keys.zip(0..).collect();
        order.sort_unstable();
        let (wanted, mut held) = (order.len().div_ceil(10), HashSet::default());
        for copies in order.chunk_by(|one, next| one.0 == next.0) {
            if held.len() + copies.len() <= wanted {
                held.extend(copies.iter().map(|&(_, place)| place));
            }
        }
        let is_repetitive = held.is_empty();
        held.extend(order.iter().step_by(10).filter(|_| is_repetitive).map(|&(_, place)| place));
        self.hold_out_by(|place| held.contains(&place));
    }

    /// Moves the training examples at these places to dev.
    pub fn hold_out_by(&mut self, is_held: impl Fn(usize) -> bool) {
        let (count, mut places) = (self[Split::Train].len(), 0..);
        self[Split::Dev] = self[Split::Train].extract_if(.., |_| places.next().is_some_and(&is_held)).collect();
        let held = self[Split::Dev].len();
        self.notes.push(format!("there is no dev data, so {held} of the {count} {} are held out", E::PLURAL));
    }

    /// Moves out the examples with these ids, in this order, from whichever splits have them.
    pub fn pick(&mut self, wanted: &[Id]) -> Vec<Option<E>> {
        let (all, mut by_id) = (self.take_all(), HashMap::<Id, Vec<E>>::default());
        ids(&all).into_iter().zip(all).rev().for_each(|(id, example)| by_id.entry(id).or_default().push(example));
        wanted.iter().map(|id| by_id.get_mut(id)?.pop()).collect()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A text and a label.
    pub type Row = (u8, u8);

    impl Instance for Row {
        const PLURAL: &str = "rows";

        fn id(&self) -> Id {
            self.0.into()
        }

        fn has_labels_of(&self, other: &Self) -> bool {
            self.1 == other.1
        }
    }

    pub fn unsplit(rows: &[Row]) -> Dataset<Row> {
        let mut data = Dataset::new(false);
        data[Split::Train] = rows.to_vec();
        data
    }

    proptest! {
        #![proptest_config(crate::data::fixtures::seeded(256))]

        #[test]
        fn what_is_held_out_has_no_copy_in_train_and_ignores_order_and_labels(
            rows in prop::collection::vec((0..60u8, 0..3u8), 30..90),
            seed in 0..9u32,
        ) {
            let held = |rows: &[Row]| {
                let mut data = unsplit(rows);
                data.hold_out(seed);
                data[Split::Dev].sort_unstable();
                (ids(&data[Split::Train]), ids(&data[Split::Dev]))
            };
            let (train, dev) = held(&rows);
            prop_assert!(!dev.is_empty() && dev.len() <= rows.len().div_ceil(10) && train.len() + dev.len() == rows.len());
            prop_assert!(dev.iter().all(|id| !train.contains(id)));
            prop_assert_eq!(held(&Vec::from_iter(rows.iter().rev().map(|row| (row.0, 9)))).1, dev);
        }
    }

    #[test]
    fn copies_with_other_labels_join_the_first() {
        let mut data = unsplit(&[(1, 0)]);
        (data[Split::Dev], data[Split::Test]) = (vec![(2, 0), (1, 1)], vec![(2, 1), (3, 0)]);
        data.unite_copies();
        assert_eq!(data.splits, [vec![(1, 0), (1, 1)], vec![(2, 0), (2, 1)], vec![(3, 0)]]);
    }
}

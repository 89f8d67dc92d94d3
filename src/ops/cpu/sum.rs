//! Summing gradients over the ranks, through MPI.

use std::ops::Range;
use std::sync::mpsc::Receiver;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;

use super::Cpu;
use super::kernel::Kernel;
use super::memory::copy;
use crate::ops::Layout;
use crate::ops::buckets::Buckets;
use crate::ranks::{ALONE, Ranks, Summands};

/// In values: large enough to fill a network, and small enough that the first leaves early.
const BUCKET: usize = 1 << 20;

/// The lock only lets threads share the device.
type Pending = Mutex<Receiver<Summands>>;

pub struct Sum {
    ranks: &'static Ranks,
    buckets: Buckets,
    /// Of a table that only lookups give gradients to, the rows that this step has on any rank. Only they are sent.
    rows: Vec<Range<usize>>,
    /// Each bucket's place, or none for the rows and the loss.
    under_way: Vec<(Option<Range<usize>>, Pending)>,
    /// The last step's, the first bucket's last.
    spare: Vec<Summands>,
}

impl Sum {
    pub fn new(ranks: &'static Ranks, layout: &Layout) -> Self {
        assert!(layout.lookup_only.is_none_or(|table| table.offset == 0));
        let dense = layout.lookup_only.map_or(0, |table| table.size())..layout.size();
        Self { ranks, buckets: Buckets::new(dense, BUCKET), rows: Vec::new(), under_way: Vec::new(), spare: Vec::new() }
    }
}

impl<K: Kernel> Cpu<K> {
    pub(super) fn ranks(&self) -> &'static Ranks {
        self.sum.as_ref().map_or(&ALONE, |sum| sum.ranks)
    }

    pub(super) fn expect_rows(&mut self, ids: &mut dyn Iterator<Item = u32>) {
        let Some(sum) = &mut self.sum else { return };
        sum.buckets.begin();
        let Some(table) = self.layout.lookup_only else { return };
        let ids = ids.sorted_unstable().dedup().collect_vec();
        sum.rows = ids.iter().map(|&id| table.row(id as usize).range()).collect();
        self.touch(table, &ids);
    }

    pub(super) fn send_gradients(&mut self, offset: usize) {
        let Some(sum) = &mut self.sum else { return };
        for bucket in sum.buckets.past(offset).into_iter().map(Some).chain((offset == 0).then_some(None)) {
            let mut summands = sum.spare.pop().unwrap_or_default();
            if let Some(bucket) = &bucket {
                summands.own.resize(bucket.len(), 0.0);
                copy(&mut summands.own, &self.gradients[bucket.clone()]);
            } else {
                summands.own.clear();
                summands.own.push(self.loss as f32);
                sum.rows.iter().for_each(|row| summands.own.extend(&self.gradients[row.clone()]));
            }
            sum.under_way.push((bucket, sum.ranks.sum(summands).into()));
        }
    }

    pub(super) fn receive_gradients(&mut self) {
        let Some(sum) = &mut self.sum else { return };
        for (bucket, answer) in sum.under_way.drain(..).rev() {
            let Summands { sums, .. } =
                sum.spare.push_mut(sum.ranks.wait(answer.into_inner().unwrap_or_else(PoisonError::into_inner)));
            if let Some(bucket) = bucket {
                copy(&mut self.gradients[bucket], sums);
                continue;
            }
            self.loss = sums[0].into();
            for (index, row) in sum.rows.iter().enumerate() {
                self.gradients[row.clone()].copy_from_slice(&sums[1 + index * row.len()..][..row.len()]);
            }
        }
    }
}

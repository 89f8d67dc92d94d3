//! Summing gradients over the ranks' GPUs, on a stream of its own beside the backward pass.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;

use anyhow::Result;

use super::Cuda;
use super::adamw::StepState;
use super::driver::{Event, Stream};
use super::nccl::Communicator;
use crate::ops::buckets::Buckets;
use crate::ops::{Buffer, Param};
use crate::ranks::{ALONE, Ranks};

/// In values: NCCL nears its full speed at some tens of megabytes.
const BUCKET: usize = 1 << 23;

pub struct Sum {
    ranks: &'static Ranks,
    // Before the stream, whose end would wait for work that only an abort ends.
    communicator: Communicator,
    stream: Arc<Stream>,
    pub buckets: Buckets,
    /// For each update under way, the start and end of each stretch in which the GPU only waits.
    waits: VecDeque<Vec<[Event; 2]>>,
    pub waited: f64,
}

impl Sum {
    /// Counts what the earliest update under way has waited.
    pub fn collect(&mut self) -> Result<()> {
        for [start, end] in self.waits.pop_front().unwrap_or_default() {
            self.waited += end.seconds_since(&start)?;
        }
        Ok(())
    }
}

impl Cuda {
    pub(super) fn ranks(&self) -> &'static Ranks {
        self.sum.as_ref().map_or(&ALONE, |sum| sum.ranks)
    }

    pub(super) fn connect(&mut self, ranks: &'static Ranks) -> Result<()> {
        let (stream, buckets) = (Stream::new()?, Buckets::new(0..self.addresses.size(), BUCKET));
        let (communicator, waits) = (Communicator::new(ranks)?, VecDeque::new());
        self.sum.insert(Sum { ranks, communicator, stream, buckets, waits, waited: 0.0 }).buckets.begin();
        // NCCL takes its memory at the first use of each kind, and later the pool may hold it all. This sums zeros,
        // and copies weights that are equal.
        ranks.in_lockstep(|| {
            self.send_gradients(0)?;
            self.await_sum()?;
            let first = Vec::from_iter(self.block_matrices.first().copied());
            self.share_weights(&first, &[0])?;
            self.sum.iter_mut().try_for_each(Sum::collect)
        })?;
        self.sum.iter_mut().for_each(|sum| sum.waited = 0.0);
        Ok(())
    }

    pub(super) fn send_gradients(&mut self, offset: usize) -> Result<()> {
        let gradients = self.buffer(Buffer::Gradients)?.clone();
        let Some(sum) = &mut self.sum else { return Ok(()) };
        let ready = sum.buckets.past(self.addresses.offset(Param { offset, rows: 1, columns: 1 })?);
        let mut parts = Vec::new();
        for bucket in ready {
            parts.push((gradients.part(4 * bucket.start, 4 * bucket.len())?, bucket.len()));
        }
        if offset == 0 {
            parts.push((self.step_state.part(offset_of!(StepState, loss), 4)?, 1));
        }
        if !parts.is_empty() {
            sum.stream.follow(&self.stream.mark()?)?;
        }
        // SAFETY: they lie in blocks that outlast the communicator.
        parts.into_iter().try_for_each(|(values, count)| unsafe { sum.communicator.sum(values, count, &sum.stream) })
    }

    /// Holds later work until the sums have come.
    pub(super) fn follow_sum(&self) -> Result<()> {
        self.sum.iter().try_for_each(|sum| self.stream.follow(&sum.stream.mark()?))
    }

    /// The same before an update, which is timed.
    pub(super) fn await_sum(&mut self) -> Result<()> {
        let start = self.sum.as_ref().map(|_| self.stream.mark()).transpose()?;
        self.follow_sum()?;
        let Some((sum, start)) = self.sum.as_mut().zip(start) else { return Ok(()) };
        self.stream.mark().map(|end| sum.waits.push_back(vec![[start, end]]))
    }

    /// Copies each matrix's weights from its owner to the other ranks.
    pub(super) fn share_weights(&mut self, matrices: &[Param], owners: &[usize]) -> Result<()> {
        let mut parts = Vec::new();
        for (&matrix, &owner) in matrices.iter().zip(owners).filter(|_| self.sum.is_some()) {
            for weights in [self.stored(Buffer::Weights, matrix)?, self.rounded(matrix)?] {
                parts.push((weights.address(), weights.span() * weights.format.bytes(), owner));
            }
        }
        // In f32 the two are one.
        parts.dedup();
        let Some(sum) = &mut self.sum else { return Ok(()) };
        let start = self.stream.mark()?;
        // SAFETY: they lie in blocks that outlast the communicator.
        unsafe { sum.communicator.broadcast(&parts, &self.stream)? };
        let end = self.stream.mark()?;
        sum.waits.back_mut().into_iter().zip([[start, end]]).for_each(|(waits, wait)| waits.push(wait));
        Ok(())
    }
}

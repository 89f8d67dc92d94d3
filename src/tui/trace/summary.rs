//! Totals for blocks of steps, so that drawing a million costs little more than drawing a thousand.

use std::ops::Range;

use crate::run::{PerStep, Step};

const BLOCK: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Axis {
    #[default]
    Steps,
    Tokens,
    /// Spent on training steps; pauses and evaluations do not count.
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremes {
    pub least: f32,
    pub most: f32,
    sum: f64,
    count: u32,
}

impl Extremes {
    const EMPTY: Self = Self { least: f32::INFINITY, most: f32::NEG_INFINITY, sum: 0.0, count: 0 };

    fn of(metric: PerStep, steps: &[Step]) -> Self {
        let one = |value: f32| Self { least: value, most: value, sum: value.into(), count: 1 };
        steps.iter().filter_map(|step| metric.of(step)).map(one).fold(Self::EMPTY, Self::join)
    }

    fn join(self, other: Self) -> Self {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        Self { least, most, sum: self.sum + other.sum, count: self.count + other.count }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / f64::from(self.count))
    }
}

struct Block {
    extremes: [Extremes; 4],
    /// By axis, where the block ends.
    ends: [f64; 3],
}

#[derive(Default)]
pub struct Summary {
    blocks: Vec<Block>,
}

/// Where each of `steps` ends, when the first starts at `start`.
fn ends(axis: Axis, start: f64, steps: &[Step]) -> impl Iterator<Item = f64> {
    steps.iter().scan(start, move |end, step| {
        *end = match axis {
            Axis::Steps => step.step as f64,
            Axis::Tokens => *end + f64::from(step.tokens.unwrap_or(0)),
            Axis::Time => *end + f64::from(step.seconds),
        };
        Some(*end)
    })
}

impl Summary {
    /// To be called whenever the steps have grown or been cut.
    pub fn keep_up(&mut self, steps: &[Step]) {
        self.blocks.truncate(steps.len() / BLOCK);
        for block in steps[self.blocks.len() * BLOCK..].as_chunks::<BLOCK>().0.iter() {
            let end = |axis| ends(axis, self.start_of(self.blocks.len(), axis), block).last().unwrap_or_default();
            let ends = [Axis::Steps, Axis::Tokens, Axis::Time].map(end);
            self.blocks.push(Block { extremes: PerStep::ALL.map(|metric| Extremes::of(metric, block)), ends });
        }
    }

    fn start_of(&self, block: usize, axis: Axis) -> f64 {
        block.checked_sub(1).map_or(0.0, |before| self.blocks[before].ends[axis as usize])
    }

    pub fn extremes(&self, steps: &[Step], metric: PerStep, places: Range<usize>) -> Extremes {
        let whole = places.start.div_ceil(BLOCK)..places.end / BLOCK;
        if whole.is_empty() {
            return Extremes::of(metric, &steps[places]);
        }
        let edges = [places.start..whole.start * BLOCK, whole.end * BLOCK..places.end];
        let middle = self.blocks[whole].iter().map(|block| block.extremes[metric as usize]);
        middle.chain(edges.map(|edge| Extremes::of(metric, &steps[edge]))).fold(Extremes::EMPTY, Extremes::join)
    }

    pub fn reach(&self, steps: &[Step], axis: Axis, count: usize) -> f64 {
        let start = self.start_of(count / BLOCK, axis);
        ends(axis, start, &steps[count / BLOCK * BLOCK..count]).last().unwrap_or(start)
    }

    pub fn count_until(&self, steps: &[Step], axis: Axis, x: f64) -> usize {
        let block = self.blocks.partition_point(|block| block.ends[axis as usize] <= x);
        let rest = ends(axis, self.start_of(block, axis), &steps[block * BLOCK..]);
        block * BLOCK + rest.take_while(|&end| end <= x).count()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn blocks_give_what_the_steps_do(
            losses in prop::collection::vec(prop::option::of(0u8..100), 1..400),
            edges in any::<[prop::sample::Index; 3]>(),
        ) {
            let step = |(loss, step): (&Option<u8>, u64)| Step {
                step, loss: loss.map(f32::from), learning_rate: Some(0.0), gradient_norm: Some(0.0), tokens: Some(3), seconds: 0.5,
            };
            let mut steps: Vec<_> = losses.iter().zip(1..).map(step).collect();
            let mut summary = Summary::default();
            summary.keep_up(&steps);
            steps.truncate(edges[0].index(steps.len()) + 1);
            summary.keep_up(&steps);
            let end = edges[1].index(steps.len() + 1);
            let start = edges[2].index(end + 1);
            let expected = Extremes::of(PerStep::Loss, &steps[start..end]);
            prop_assert_eq!(summary.extremes(&steps, PerStep::Loss, start..end), expected);
            for (axis, each) in [(Axis::Steps, 1.0), (Axis::Tokens, 3.0), (Axis::Time, 0.5)] {
                prop_assert_eq!(summary.reach(&steps, axis, end), end as f64 * each);
                prop_assert_eq!(summary.count_until(&steps, axis, end as f64 * each + 0.1), end);
            }
        }
    }
}

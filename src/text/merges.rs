//! Choosing BPE merges: each time the most frequent pair, and the lowest ids among equals, as the library does.
//! A merge costs time only where its pair occurs, however long the words are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

/// The thesis's: what occurs once in a corpus is likely to be noise.
const MIN_FREQUENCY: u64 = 2;
/// In the cells between words, and in those where a token used to start.
const NO_TOKEN: u32 = u32::MAX;

type Pair = (u32, u32);

/// One byte of a distinct word. A token's id is in its first cell and its last, so both neighbours are a step away.
#[derive(Clone, Copy)]
struct Cell {
    token: u32,
    /// How often the word occurs.
    weight: u32,
}

#[derive(Default)]
struct Occurrences {
    count: u64,
    /// The cells where the pair starts or once did, ascending.
    starts: Vec<u32>,
}

/// Yields the merges in order. Each makes the next free id.
pub struct MergeLearner {
    cells: Vec<Cell>,
    /// In bytes, by id.
    lengths: Vec<usize>,
    pairs: HashMap<Pair, Occurrences>,
    /// Counts only fall, so one here may be too high. It is corrected when it comes to the top.
    queue: BinaryHeap<(u64, Reverse<Pair>)>,
    /// The pairs that are not yet in the queue.
    new_pairs: Vec<Pair>,
}

impl MergeLearner {
    pub fn new(
        words: impl IntoIterator<Item = (Box<str>, u64)>,
        byte_ids: &[u32; 256],
        first_free_id: usize,
    ) -> Result<Self> {
        const TOO_LARGE: &str = "the corpus is too large to train a tokenizer on; use a part of it";
        let between_words = Cell { token: NO_TOKEN, weight: 0 };
        let mut cells = vec![between_words];
        for (word, count) in words {
            let weight = u32::try_from(count).context(TOO_LARGE)?;
            cells.extend(word.bytes().map(|byte| Cell { token: byte_ids[usize::from(byte)], weight }));
            cells.push(between_words);
        }
        ensure!(u32::try_from(cells.len()).is_ok(), TOO_LARGE);
        let lengths = vec![1; first_free_id];
        let mut learner =
            Self { cells, lengths, pairs: HashMap::default(), queue: BinaryHeap::new(), new_pairs: Vec::new() };
        for start in 1..learner.cells.len() - 1 {
            let (left, right) = (learner.cells[start], learner.cells[start + 1]);
            if left.token != NO_TOKEN && right.token != NO_TOKEN {
                learner.add((left.token, right.token), start, left.weight);
            }
        }
        Ok(learner)
    }

    fn add(&mut self, pair: Pair, start: usize, weight: u32) {
        let occurrences = self.pairs.entry(pair).or_insert_with(|| {
            self.new_pairs.push(pair);
            Occurrences::default()
        });
        occurrences.count += u64::from(weight);
        occurrences.starts.push(start as u32);
    }

    fn subtract(&mut self, pair: Pair, weight: u32) {
        if let Some(occurrences) = self.pairs.get_mut(&pair) {
            occurrences.count -= u64::from(weight);
        }
    }

    /// Queues a pair at its present count, or forgets one that is too rare ever to be merged.
    fn enqueue(&mut self, pair: Pair) {
        match self.pairs[&pair].count {
            ..MIN_FREQUENCY => drop(self.pairs.remove(&pair)),
            count => self.queue.push((count, Reverse(pair))),
        }
    }

    fn merge(&mut self, (left, right): Pair, starts: &[u32]) {
        let (left_length, right_length) = (self.lengths[left as usize], self.lengths[right as usize]);
        let merged = self.lengths.len() as u32;
        self.lengths.push(left_length + right_length);
        for start in starts.iter().map(|&start| start as usize) {
            let (middle, end) = (start + left_length, start + left_length + right_length);
            let Cell { token, weight } = self.cells[start];
            if token != left || self.cells[middle].token != right {
                continue;
            }
            let (before, after) = (self.cells[start - 1].token, self.cells[end].token);
            if before != NO_TOKEN {
                self.subtract((before, left), weight);
                self.add((before, merged), start - self.lengths[before as usize], weight);
            }
            if after != NO_TOKEN {
                self.subtract((right, after), weight);
                self.add((merged, after), start, weight);
            }
            self.cells[middle].token = NO_TOKEN;
            self.cells[start].token = merged;
            self.cells[end - 1].token = merged;
        }
    }
}

impl Iterator for MergeLearner {
    type Item = Pair;

    fn next(&mut self) -> Option<Pair> {
        while let Some(pair) = self.new_pairs.pop() {
            self.enqueue(pair);
        }
        loop {
            let (count, Reverse(pair)) = self.queue.pop()?;
            if count == self.pairs[&pair].count {
                let occurrences = self.pairs.remove(&pair)?;
                self.merge(pair, &occurrences.starts);
                return Some(pair);
            }
            self.enqueue(pair);
        }
    }
}

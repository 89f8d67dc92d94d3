//! The parts in which gradients are summed over the ranks: from the buffer's end, as a backward pass finishes them.

use std::ops::Range;

pub struct Buckets {
    whole: Range<usize>,
    size: usize,
    /// Where the part that has been handed out begins; none outside a step's last pass.
    done: Option<usize>,
}

impl Buckets {
    pub fn new(whole: Range<usize>, size: usize) -> Self {
        Self { whole, size, done: None }
    }

    pub fn begin(&mut self) {
        self.done.get_or_insert(self.whole.end);
    }

    /// Those that lie wholly past `offset` and have not been handed out. They are the same on every rank, whatever
    /// offsets it asks for, provided that the last is 0.
    pub fn past(&mut self, offset: usize) -> Vec<Range<usize>> {
        let mut ready = Vec::new();
        while let Some(end) = self.done.filter(|&end| end > self.whole.start) {
            let start = end.saturating_sub(self.size).max(self.whole.start);
            if start < offset {
                break;
            }
            ready.push(start..end);
            self.done = Some(start);
        }
        self.done.take_if(|_| offset == 0);
        ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_with_no_pass_sums_the_same_parts_as_one_with_a_pass() {
        let mut buckets = Buckets::new(3..25, 10);
        assert!(buckets.past(5).is_empty());
        buckets.begin();
        let ready = [16, 15, 6, 0].map(|offset| buckets.past(offset));
        assert_eq!((ready.each_ref().map(Vec::len), ready.concat()), ([0, 1, 0, 2], vec![15..25, 5..15, 3..5]));
        assert!(buckets.past(0).is_empty());
        buckets.begin();
        assert_eq!(buckets.past(0), [15..25, 5..15, 3..5]);
    }
}

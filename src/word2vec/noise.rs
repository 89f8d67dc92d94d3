//! Drawing wrong words, each as often as its count to the power of 3/4, by Walker's alias method.

use crate::ops::random::Key;

/// A column of equal weight for each word: the word up to a height, out of 2³², and another word above that.
pub(super) struct Noise(Vec<(u32, u32)>);

impl Noise {
    pub fn new(counts: &[u64]) -> Self {
        // Square roots are exact, so the table is the same on every machine.
        let weight = |&count: &u64| (count as f64).sqrt() * (count as f64).sqrt().sqrt();
        let mean = counts.iter().map(weight).sum::<f64>() / counts.len() as f64;
        let mut heights = Vec::from_iter(counts.iter().map(|count| weight(count) / mean));
        let mut columns = Vec::from_iter((0..counts.len() as u32).map(|word| (0, word)));
        let (mut low, mut high): (Vec<_>, Vec<_>) = (0..counts.len()).partition(|&word| heights[word] < 1.0);
        while let (Some(word), Some(&other)) = (low.pop(), high.last()) {
            columns[word] = ((heights[word] * f64::from(u32::MAX)) as u32, other as u32);
            heights[other] -= 1.0 - heights[word];
            if heights[other] < 1.0 {
                low.extend(high.pop());
            }
        }
        Self(columns)
    }

    pub fn draw(&self, key: Key) -> u32 {
        // The high bits choose the column, and the low ones the height.
        let word = key.below(self.0.len());
        let (height, other) = self.0[word];
        std::hint::select_unpredictable((key.bits() as u32) < height, word as u32, other)
    }
}

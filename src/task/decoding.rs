//! From each word's scores to one tag a word.

use crate::settings::Decoding;

fn best(scores: impl Iterator<Item = (usize, f32)>) -> (usize, f32) {
    scores.fold((0, f32::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

pub struct Decoder {
    /// For each tag, the only tags that it may follow; none where it may follow any, or start a sentence.
    follows: Vec<Option<Vec<usize>>>,
}

impl Decoder {
    pub fn new(tags: &[String], decoding: Decoding) -> Self {
        let of_type = |label| (0..tags.len()).filter(|&tag| tags[tag].get(2..) == Some(label)).collect();
        let follows =
            tags.iter().map(|tag| tag.strip_prefix("I-").filter(|_| decoding == Decoding::Viterbi).map(of_type));
        Self { follows: follows.collect() }
    }

    /// The likeliest tags that obey the rules, for log-probabilities laid out word after word.
    pub fn decode(&self, scores: &[f32]) -> Vec<usize> {
        let count = self.follows.len();
        let mut totals: Vec<f32> = Vec::new();
        let mut sources = Vec::with_capacity(scores.len());
        for row in scores.chunks(count) {
            let free = if totals.is_empty() { (0, 0.0) } else { (best(totals.iter().copied().enumerate()).0, 0.0) };
            // Totals are kept relative to the best, so that a long sentence loses no precision.
            let leader = totals.get(free.0).copied().unwrap_or(0.0);
            let among = |tags: &Vec<usize>| best(tags.iter().filter_map(|&tag| Some((tag, totals.get(tag)? - leader))));
            let steps: Vec<_> = self.follows.iter().map(|tags| tags.as_ref().map_or(free, among)).collect();
            sources.extend(steps.iter().map(|step| step.0));
            totals = steps.iter().zip(row).map(|(step, score)| step.1 + score).collect();
        }
        let mut tag = best(totals.into_iter().enumerate()).0;
        let mut tags: Vec<_> = sources
            .chunks(count)
            .rev()
            .map(|row| {
                let source = row[tag];
                std::mem::replace(&mut tag, source)
            })
            .collect();
        tags.reverse();
        tags
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::random::Key;

    #[test]
    fn viterbi_finds_the_best_valid_tags_and_greedy_the_best_of_all() {
        let tags = ["O", "B-A", "I-A", "B-B", "I-B"].map(String::from);
        let is_valid = |path: &Vec<usize>| {
            (0..path.len())
                .all(|at| !matches!(path[at], 2 | 4) || at > 0 && [path[at], path[at] - 1].contains(&path[at - 1]))
        };
        for seed in 0..100 {
            let words = seed % 5;
            let scores: Vec<f32> =
                (0..5 * words).map(|cell| Key::default().with(seed).with(cell).normals()[0]).collect();
            let paths = (0..5usize.pow(words as u32))
                .map(|code| (0..words as u32).map(|at| code / 5usize.pow(at) % 5).collect());
            let total = |path: &Vec<usize>| path.iter().enumerate().map(|(at, tag)| scores[5 * at + tag]).sum::<f32>();
            let higher = |a: &Vec<usize>, b: &Vec<usize>| total(a).total_cmp(&total(b));
            assert_eq!(Decoder::new(&tags, Decoding::Greedy).decode(&scores), paths.clone().max_by(higher).unwrap());
            assert_eq!(
                Decoder::new(&tags, Decoding::Viterbi).decode(&scores),
                paths.filter(is_valid).max_by(higher).unwrap()
            );
        }
    }
}

//! From each word's scores to one tag a word.

use std::ops::Range;

use crate::settings::Decoding;

/// No tag is less likely than this, as a logarithm, so that sums of probabilities stay in range.
const LEAST_SCORE: f32 = -80.0;

fn best(scores: impl Iterator<Item = (usize, f32)>) -> (usize, f32) {
    scores.fold((0, f32::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

pub struct Decoder {
    decoding: Decoding,
    /// For each tag, the only tags that it may follow; none where it may follow any, or start a sentence.
    follows: Vec<Option<Vec<usize>>>,
}

impl Decoder {
    pub fn new(tags: &[String], decoding: Decoding) -> Self {
        let of_type = |label| (0..tags.len()).filter(|&tag| tags[tag].get(2..) == Some(label)).collect();
        let follows =
            tags.iter().map(|tag| tag.strip_prefix("I-").filter(|_| decoding != Decoding::Greedy).map(of_type));
        Self { decoding, follows: follows.collect() }
    }

    /// For log-probabilities laid out word after word: each word's tag, or none where it is too doubtful.
    pub fn decode(&self, scores: &[f32]) -> Vec<Option<usize>> {
        let path = self.likeliest(scores);
        let mut tags: Vec<_> = path.iter().copied().map(Some).collect();
        if self.decoding == Decoding::Likely {
            let doubtful = self.segments(scores, &path).into_iter().filter(|(_, probability)| *probability <= 0.5);
            doubtful.for_each(|(words, _)| tags[words].fill(None));
        }
        tags
    }

    /// Each entity of `path`, and each word outside one, with its probability among all tags that obey the rules.
    fn segments(&self, scores: &[f32], path: &[usize]) -> Vec<(Range<usize>, f64)> {
        let weights = self.weights(scores);
        let rows: Vec<_> = weights.chunks(self.follows.len()).collect();
        // A segment's neighbours are whole segments, so the words on either side of it are sentences of their own.
        let (after, mut end) = (self.weights_of_ends(&rows), 0);
        let segment = |tags: &[usize]| {
            let words = end..end + tags.len();
            end = words.end;
            let own: f64 = rows[words.clone()].iter().zip(tags).map(|(row, &tag)| row[tag]).product();
            (words, own * after[end])
        };
        path.chunk_by(|_, &next| self.follows[next].is_some()).map(segment).collect()
    }

    /// The tags' probabilities, scaled word by word so that all ways to tag any start of the sentence weigh one.
    fn weights(&self, scores: &[f32]) -> Vec<f64> {
        let mut weights: Vec<f64> = scores.iter().map(|score| f64::from(score.max(LEAST_SCORE)).exp()).collect();
        let mut by_last_tag = vec![0.0; self.follows.len()];
        for row in weights.chunks_mut(self.follows.len()) {
            let among = |tags: &Vec<usize>| tags.iter().map(|&tag| by_last_tag[tag]).sum();
            let steps = self.follows.iter().map(|tags| tags.as_ref().map_or(1.0, among));
            by_last_tag = steps.zip(&*row).map(|(step, weight)| step * weight).collect();
            let scale = by_last_tag.iter().sum::<f64>().recip();
            by_last_tag.iter_mut().chain(row).for_each(|weight| *weight *= scale);
        }
        weights
    }

    /// For each `n`, the weight of all ways to tag the words from `n` on, as a sentence.
    fn weights_of_ends(&self, rows: &[&[f64]]) -> Vec<f64> {
        let (mut totals, mut by_first_tag) = (vec![1.0; rows.len() + 1], vec![0.0; self.follows.len()]);
        for (word, row) in rows.iter().enumerate().rev() {
            let mut steps = vec![totals[word + 1]; row.len()];
            for (tags, weight) in self.follows.iter().zip(&by_first_tag) {
                tags.iter().flatten().for_each(|&tag| steps[tag] += weight);
            }
            by_first_tag = steps.into_iter().zip(*row).map(|(step, weight)| step * weight).collect();
            let openers = self.follows.iter().zip(&by_first_tag).filter(|(tags, _)| tags.is_none());
            totals[word] = openers.map(|(_, weight)| weight).sum();
        }
        totals
    }

    /// The likeliest tags that obey the rules.
    fn likeliest(&self, scores: &[f32]) -> Vec<usize> {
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
        let mut tags = Vec::new();
        for row in sources.chunks(count).rev() {
            tags.push(tag);
            tag = row[tag];
        }
        tags.reverse();
        tags
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::random::Key;

    fn decoder(decoding: Decoding) -> Decoder {
        Decoder::new(&["O", "B-A", "I-A", "B-B", "I-B"].map(String::from), decoding)
    }

    fn continues(path: &[usize], at: usize) -> bool {
        matches!(path.get(at), Some(2 | 4))
    }

    fn is_valid(path: &[usize]) -> bool {
        (0..path.len()).all(|at| !continues(path, at) || at > 0 && [path[at], path[at] - 1].contains(&path[at - 1]))
    }

    /// Random scores, and every path through them with its weight.
    fn case(seed: u64) -> (Vec<f32>, Vec<(Vec<usize>, f64)>) {
        let words = seed as u32 % 5;
        let score = |cell| 2.0 * Key::default().with(seed).with(u64::from(cell)).normals()[0];
        let scores: Vec<f32> = (0..5 * words).map(score).collect();
        let weighed = |code: usize| {
            let path: Vec<_> = (0..words).map(|at| code / 5usize.pow(at) % 5).collect();
            let total: f64 = path.iter().enumerate().map(|(at, tag)| f64::from(scores[5 * at + tag])).sum();
            (path, total.exp())
        };
        let paths = (0..5usize.pow(words)).map(weighed).collect();
        (scores, paths)
    }

    #[test]
    fn viterbi_finds_the_best_valid_tags_and_greedy_the_best_of_all() {
        for (scores, mut paths) in (0..100).map(case) {
            paths.sort_by(|one, other| other.1.total_cmp(&one.1));
            assert_eq!(decoder(Decoding::Greedy).likeliest(&scores), paths[0].0);
            let valid = paths.iter().find(|(path, _)| is_valid(path)).unwrap();
            assert!(decoder(Decoding::Viterbi).decode(&scores).into_iter().eq(valid.0.iter().copied().map(Some)));
        }
    }

    #[test]
    fn an_entity_is_as_likely_as_all_valid_tags_that_hold_it_whole() {
        let decoder = decoder(Decoding::Likely);
        for (scores, mut paths) in (0..100).map(case) {
            paths.retain(|(path, _)| is_valid(path));
            let (best, kept) = (decoder.likeliest(&scores), decoder.decode(&scores));
            for (words, probability) in decoder.segments(&scores, &best) {
                let holds = |path: &[usize]| path[words.clone()] == best[words.clone()] && !continues(path, words.end);
                let held: f64 = paths.iter().filter(|(path, _)| holds(path)).map(|(_, weight)| weight).sum();
                let share = held / paths.iter().map(|(_, weight)| weight).sum::<f64>();
                assert!((probability - share).abs() < 1e-9, "{probability} is not {share}");
                assert!(words.into_iter().all(|word| kept[word] == (share > 0.5).then_some(best[word])));
            }
        }
    }

    #[test]
    fn a_long_and_certain_entity_survives_even_if_its_start_breaks_the_rules() {
        let scores = [-900.0, -20.0, 0.0, -900.0, -900.0].repeat(5000);
        let tags = decoder(Decoding::Likely).decode(&scores);
        assert!(tags[0] == Some(1) && tags[1..] == [Some(2); 4999]);
    }
}

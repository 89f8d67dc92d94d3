//! From a head's outputs to a path that exists, and to a ranking of each level's labels.

use crate::data::topics::Labels;
use crate::task::batches::log_softmax;

/// The nodes of a label hierarchy. A head has an output for each, level after level.
pub struct LabelTree {
    /// For each path, its node at each level, counted within that level.
    pub nodes: Vec<Vec<u32>>,
    pub widths: Vec<usize>,
}

impl LabelTree {
    pub fn new(labels: &Labels) -> Self {
        Self { nodes: labels.nodes(), widths: labels.widths() }
    }

    pub fn outputs(&self) -> usize {
        self.widths.iter().sum()
    }

    /// The outputs of a path's nodes.
    pub fn outputs_of(&self, path: usize) -> impl Iterator<Item = usize> {
        let firsts = self.widths.iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width)));
        firsts.zip(&self.nodes[path]).map(|(first, &node)| first + node as usize)
    }

    /// Turns one document's logits into log-probabilities level by level, and gives each path a mean of its nodes',
    /// in which a level weighs `ratio` times as much as the one above.
    pub fn score_paths(&self, logits: &mut [f32], ratio: f32) -> Vec<f32> {
        let (mut scores, mut rest) = (vec![0.0; self.nodes.len()], logits);
        let total = (0..self.widths.len()).map(|level| ratio.powi(level as i32)).sum::<f32>();
        for (level, &width) in self.widths.iter().enumerate() {
            let weight = ratio.powi(level as i32) / total;
            let nodes;
            (nodes, rest) = rest.split_at_mut(width);
            log_softmax(nodes);
            for (score, path) in scores.iter_mut().zip(&self.nodes) {
                *score += weight * nodes[path[level] as usize];
            }
        }
        scores
    }
}

/// The path with the highest score; of equals, the first.
pub fn best_path(scores: &[f32]) -> usize {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}

/// A level's labels with their probabilities, best first. A label counts for as much as the best path through it,
/// so the first labels of all levels are one path.
pub fn ranking<'a>(labels: &'a Labels, level: usize, scores: &[f32]) -> Vec<(&'a str, f32)> {
    let mut paths: Vec<usize> = (0..scores.len()).collect();
    paths.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let mut seen = foldhash::HashSet::default();
    paths.retain(|&path| seen.insert(&labels.paths()[path][level]));
    let mut kept: Vec<f32> = paths.iter().map(|&path| scores[path]).collect();
    log_softmax(&mut kept);
    paths.into_iter().zip(kept).map(|(path, score)| (labels.paths()[path][level].as_str(), score.exp())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::random::Key;

    #[test]
    fn the_first_labels_are_always_a_path_even_where_names_repeat() {
        let paths = ["Α α ΓΕΝΙΚΑ", "Α α ΕΙΔΙΚΑ", "Α β ΓΕΝΙΚΑ", "Β α ΛΟΙΠΑ", "Β γ ΓΕΝΙΚΑ"];
        let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let labels = Labels::new(words("volume chapter subject"), paths.map(words)).unwrap();
        let tree = LabelTree::new(&labels);
        assert_eq!(tree.widths, [2, 4, 5]);
        for seed in 0..300 {
            let mut logits: Vec<_> =
                (0..11).map(|node| 3.0 * Key::default().with(seed).with(node).normals()[0]).collect();
            let scores = tree.score_paths(&mut logits, [1.0, 0.5][seed as usize % 2]);
            let rankings: Vec<_> = (0..3).map(|level| ranking(&labels, level, &scores)).collect();
            assert!(rankings.iter().map(|ranking| ranking[0].0).eq(&labels.paths()[best_path(&scores)]));
            for (ranking, names) in rankings.iter().zip([2, 3, 3]) {
                let total: f32 = ranking.iter().map(|label| label.1).sum();
                assert!(
                    ranking.len() == names && ranking.is_sorted_by(|a, b| a.1 >= b.1) && (total - 1.0).abs() < 1e-5
                );
            }
        }
    }
}

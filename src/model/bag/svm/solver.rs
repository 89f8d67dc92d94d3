//! Dual coordinate descent for the squared hinge loss (Hsieh et al., 2008): one label against the rest.

use crate::ops::random::Key;

/// A label is solved when no document's margin is further than this from where it should be.
const TOLERANCE: f32 = 0.1;
/// A document that is this near is left as it is, since moving it costs far more than looking.
const NEGLIGIBLE: f32 = 0.03;
const MOST_PASSES: u64 = 1000;

/// A classifier that is a weighted sum of documents.
pub trait Space {
    /// A document's similarity to itself.
    fn self_similarity(&self, document: usize) -> f32;

    fn output(&self, document: usize) -> f32;

    fn add(&mut self, document: usize, weight: f32);
}

/// Each document's weight in the classifier, negative where it lacks the label. The bias is the sum of the weights.
pub fn solve(space: &mut impl Space, has_label: &[bool], cost: f32, key: Key) -> Vec<f32> {
    let (count, diagonal) = (has_label.len(), 0.5 / cost);
    let (mut weights, mut bias) = (vec![0.0; count], 0.0);
    let mut active: Vec<usize> = (0..count).collect();
    for pass in 0..MOST_PASSES {
        let (was_whole, mut worst) = (active.len() == count, 0.0f32);
        (1..active.len()).for_each(|place| active.swap(place, key.with(pass).with(place as u64).below(place + 1)));
        // A document beyond the margin is skipped until the others have converged (shrinking).
        active.retain(|&document| {
            let sign = if has_label[document] { 1.0 } else { -1.0 };
            let size = sign * weights[document];
            let slope = sign * (space.output(document) + bias) - 1.0 + diagonal * size;
            let change = (size - slope / (space.self_similarity(document) + 1.0 + diagonal)).max(0.0) - size;
            if change != 0.0 && slope.abs() > NEGLIGIBLE {
                worst = worst.max(slope.abs());
                space.add(document, sign * change);
                (weights[document], bias) = (sign * (size + change), bias + sign * change);
            }
            weights[document] != 0.0
        });
        if worst <= TOLERANCE {
            if was_whole {
                break;
            }
            active = (0..count).collect();
        }
    }
    weights
}

//! How much of each label's name a document repeats. It needs no training, so it serves labels that had none.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::data::topics::Labels;
use crate::greek::words::each_word;

/// Greek inflects at the end, so this many letters of a word stand for all its forms.
const STEM: usize = 6;
const SHORTEST_WORD: usize = 4;

fn stems(text: &str) -> BTreeSet<String> {
    let stem = |word: &str| {
        let letters = word.chars().count();
        // A short word loses its ending too: ΦΟΡΟΣ, ΦΟΡΟΥ.
        (letters >= SHORTEST_WORD).then(|| word.chars().take(STEM.min(letters - 1)).collect())
    };
    let mut stems = BTreeSet::new();
    each_word(text, |word| stems.extend(word.split(char::is_numeric).filter_map(stem)));
    stems
}

pub struct Names {
    /// For each stem, the paths whose names have it and its weight in each.
    index: HashMap<String, Vec<(usize, f32)>>,
}

impl Names {
    /// A stem weighs by its rarity among a level's names, and a name's weights have length one.
    pub fn new(labels: &Labels) -> Self {
        let mut index: HashMap<String, Vec<_>> = HashMap::default();
        let levels = labels.levels().len();
        for level in 0..levels {
            let names: HashMap<_, _> = labels.names(level).into_iter().map(|name| (name, stems(name))).collect();
            let mut counts: HashMap<&String, f32> = HashMap::default();
            names.values().flatten().for_each(|stem| *counts.entry(stem).or_default() += 1.0);
            let rarity = |stem| ((1.0 + names.len() as f32) / counts[stem]).ln();
            let most = (1.0 + names.len() as f32).ln();
            for (path, path_names) in labels.paths().iter().enumerate() {
                let stems = &names[path_names[level].as_str()];
                let length = stems.iter().map(|stem| rarity(stem).powi(2)).sum::<f32>().sqrt();
                for stem in stems {
                    let weight = rarity(stem).powi(2) / length / most / levels as f32;
                    index.entry(stem.clone()).or_default().push((path, weight));
                }
            }
        }
        Self { index }
    }

    /// Adds `weight` times the likeness of `text` to each path's score.
    pub fn credit(&self, text: &str, weight: f32, scores: &mut [f32]) {
        for &(path, share) in stems(text).iter().filter_map(|stem| self.index.get(stem)).flatten() {
            scores[path] += weight * share;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_in_any_case_accent_and_inflection() {
        let names = ["ΑΠΕΡΓΙΑ", "ΓΕΝΙΚΕΣ ΔΙΑΤΑΞΕΙΣ", "ΦΟΡΟΣ ΚΛΗΡΟΝΟΜΙΩΝ"].map(|name| vec![name.to_owned()]);
        let names = Names::new(&Labels::new(vec!["subject".into()], names).unwrap());
        let credited = |text| {
            let mut scores = [0.0; 3];
            names.credit(text, 1.0, &mut scores);
            scores.map(|score| score > 0.0)
        };
        assert_eq!(credited("Η κήρυξη απεργίας."), [true, false, false]);
        assert_eq!(credited("απ\u{ad}εργία, \u{2206}ιατάξεις, φόρoυ"), [true; 3]);
        assert_eq!(credited("του φόρου"), [false, false, true]);
    }
}

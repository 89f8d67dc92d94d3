//! A classifier as the judge of labels.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::training_texts::texts;
use super::{Classifier, data};
use crate::data::dataset::Dataset;
use crate::data::labelling::Labelling;
use crate::data::topics::Example;
use crate::greek::hyphens::Mended;
use crate::settings::Encoding;
use crate::task::batches::log_softmax;
use crate::task::suspects::{Belief, Judge};
use crate::text::Progress;

/// The paths that are offered for a document.
const OFFERED: usize = 5;

impl Judge for Classifier {
    fn read(&self, path: &Path, encoding: Encoding) -> Result<Dataset<Example>> {
        data::read_as_named(path, &self.scorer.topics, encoding)
    }

    fn cut(passage: &str) -> Vec<Vec<String>> {
        vec![Mended::new(passage).text.split_whitespace().map(String::from).collect()]
    }

    fn levels(&self) -> Vec<String> {
        self.scorer.topics.labels.levels().into()
    }

    fn names(&self) -> Result<Vec<Vec<String>>> {
        Ok(self.scorer.topics.labels.paths().into())
    }

    fn believe(&mut self, examples: &[Example], progress: Progress, each: &mut dyn FnMut(usize, Belief)) -> Result<()> {
        let (scorer, mut waiting) = (&self.scorer, examples.iter().enumerate());
        let (paths, levels) = (scorer.topics.labels.paths(), scorer.topics.labels.levels());
        self.reader.logits(&texts(examples), progress, |logits| {
            for (logits, (index, example)) in logits.chunks_mut(scorer.tree.outputs()).zip(&mut waiting) {
                let mut scores = scorer.score_paths(&example.text, logits);
                log_softmax(&mut scores);
                let chances = |labels: &Labelling| {
                    let place =
                        if let Labelling::Topics { path, .. } = labels { paths.binary_search(path).ok() } else { None };
                    vec![place.map_or(f32::NAN, |place| scores[place].exp())]
                };
                let best =
                    (0..paths.len()).k_smallest_by(OFFERED, |&a, &b| scores[b].total_cmp(&scores[a]).then(a.cmp(&b)));
                let ranked = best.map(|place| Labelling::Topics { levels: levels.into(), path: paths[place].clone() });
                each(index, Belief { ranked: ranked.collect(), chances: &chances });
            }
        })
    }
}

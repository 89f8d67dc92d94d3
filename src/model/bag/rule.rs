//! From a document's n-grams to its labels' logits, by machines, trees or both.

use super::Sparse;
use super::svm::{LabelWeights, Machines};
use super::trees::Forest;

/// What an SVM's margins are multiplied by to serve as logits: the factor with the least loss on dev.
const MARGIN_SCALE: f32 = 9.0;

/// At least one of these.
#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub machines: Option<&'a Machines>,
    /// Answers in place of the machines.
    pub linear: Option<&'a LabelWeights>,
    pub forest: Option<&'a Forest>,
}

impl Rule<'_> {
    /// Row after row.
    pub fn logits(self, documents: &Sparse) -> Vec<f32> {
        let of_trees = |forest: &Forest| {
            let mut margins = vec![0.0; documents.rows() * forest.outputs()];
            forest.add_margins(documents, 0..forest.rounds(), &mut margins);
            margins
        };
        Self::blend(self.margins(documents).as_deref(), self.forest.map(of_trees).as_deref())
    }

    /// Those of the machines.
    pub fn margins(self, documents: &Sparse) -> Option<Vec<f32>> {
        let linear = self.linear.map(|linear| linear.margins(documents));
        linear.or_else(|| self.machines.map(|machines| machines.margins(documents)))
    }

    /// The logits that the margins of machines and of trees make. Both have equal weight.
    pub fn blend(of_machines: Option<&[f32]>, of_trees: Option<&[f32]>) -> Vec<f32> {
        let scaled = of_machines.into_iter().flatten().map(|margin| MARGIN_SCALE * margin);
        match of_trees {
            None => scaled.collect(),
            Some(of_trees) if of_machines.is_none() => of_trees.to_vec(),
            Some(of_trees) => scaled.zip(of_trees).map(|(one, other)| (one + other) / 2.0).collect(),
        }
    }
}

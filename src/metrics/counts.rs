//! From counts of right and wrong answers to scores and their averages.

use super::Score;

/// Of one label.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub gold: u64,
    pub predicted: u64,
    pub right: u64,
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

impl Counts {
    pub fn score(&self) -> Score {
        let precision = ratio(self.right as f64, self.predicted as f64);
        let recall = ratio(self.right as f64, self.gold as f64);
        Score { precision, recall, f1: ratio(2.0 * precision * recall, precision + recall), support: self.gold }
    }
}

pub fn micro(labels: &[Counts]) -> Score {
    let total = |count: fn(&Counts) -> u64| labels.iter().map(count).sum();
    Counts { gold: total(|it| it.gold), predicted: total(|it| it.predicted), right: total(|it| it.right) }.score()
}

/// The labels' own scores, averaged with these weights.
pub fn mean(labels: &[Counts], weight: fn(&Counts) -> f64) -> Score {
    let weights = labels.iter().map(weight).sum();
    let of = |field: fn(Score) -> f64| ratio(labels.iter().map(|it| field(it.score()) * weight(it)).sum(), weights);
    let support = labels.iter().map(|it| it.gold).sum();
    Score { precision: of(|it| it.precision), recall: of(|it| it.recall), f1: of(|it| it.f1), support }
}

//! An evaluation as rows, whatever its task.

use crate::data::topics::Frequency;
use crate::lab::{Mistake, Review};
use crate::metrics::{Evaluation, Score, Scores};
use crate::tui::state::State;

/// The labels that a row is about.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum LabelFilter {
    #[default]
    All,
    /// Gold or predicted.
    One(String),
    /// As the gold label; with none, where there is no gold entity.
    Gold(Option<String>),
    Group(Frequency),
}

impl LabelFilter {
    pub fn cover(&self, review: &Review, mistake: &Mistake) -> bool {
        let mut labels = mistake.gold.iter().chain(&mistake.predicted).map(|marked| &marked.label);
        match self {
            Self::All => true,
            Self::One(name) => labels.any(|label| label == name),
            Self::Gold(name) => mistake.gold.as_ref().map(|gold| &gold.label) == name.as_ref(),
            Self::Group(frequency) => labels.any(|label| review.frequency(label) == *frequency),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::All | Self::Gold(None) => "all",
            Self::One(name) | Self::Gold(Some(name)) => name,
            Self::Group(frequency) => frequency.name(),
        }
    }
}

pub struct Row {
    pub name: String,
    pub score: Score,
    pub level: usize,
    pub labels: LabelFilter,
    /// Whether it stays below the others, however they are sorted.
    pub is_total: bool,
}

pub fn of(evaluation: &Evaluation) -> Vec<Row> {
    match &evaluation.scores {
        Scores::Masked(_) => Vec::new(),
        Scores::Entities(scores) => {
            let row = |name: &str, &score, labels| Row {
                name: name.into(),
                score,
                level: 0,
                is_total: labels == LabelFilter::All,
                labels,
            };
            let labels = scores.labels.iter().map(|(name, score)| row(name, score, LabelFilter::One(name.clone())));
            labels.chain(scores.averages().map(|(name, score)| row(name, score, LabelFilter::All))).collect()
        }
        Scores::Topics(scores) => {
            let levels = scores.levels.iter().enumerate().flat_map(|(level, (name, scores))| {
                let groups = Frequency::ALL.map(|it| (it.name(), scores.group(Some(it)).micro, LabelFilter::Group(it)));
                let averages = [("micro", scores.micro, LabelFilter::All), ("macro", scores.macro_, LabelFilter::All)];
                averages.into_iter().chain(groups).map(move |(part, score, labels)| {
                    let name = format!("{name} {part}");
                    Row { name, score, level, labels, is_total: false }
                })
            });
            levels.filter(|row| row.score.support > 0).collect()
        }
    }
}

/// Those of the latest evaluation, as they are sorted.
pub fn shown(state: &State) -> Vec<Row> {
    let latest = state.scored().and_then(|trace| trace.history.evaluations.last());
    let mut rows = latest.map(|latest| of(&latest.dev)).unwrap_or_default();
    let count = rows.partition_point(|row| !row.is_total);
    let key = |Row { score, .. }: &Row| {
        [0.0, score.precision, score.recall, score.f1, score.support as f64][state.scores.sorted_by]
    };
    rows[..count].sort_by(|first, second| key(second).total_cmp(&key(first)));
    if state.scores.is_reversed {
        rows[..count].reverse();
    }
    rows
}

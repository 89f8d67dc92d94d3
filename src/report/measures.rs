//! The numbers in an evaluation, by name.

use serde_json::Value;

use crate::metrics::{Evaluation, Scores};

/// Every score, named by its place in `eval --json`: `loss`, `micro/f1`, `labels/ORG/recall`.
pub fn all(evaluation: &Evaluation) -> Vec<(String, f64)> {
    fn gather(name: &str, value: &Value, found: &mut Vec<(String, f64)>) {
        for (key, value) in value.as_object().into_iter().flatten() {
            // Counts are whole numbers, and no scores.
            match value.as_f64().filter(|_| value.is_f64()) {
                Some(score) => found.push((format!("{name}{key}"), score)),
                None => gather(&format!("{name}{key}/"), value, found),
            }
        }
    }
    let mut found = Vec::new();
    gather("", &serde_json::to_value(evaluation).unwrap_or_default(), &mut found);
    found
}

/// The few scores that are worth a curve, the most telling first.
pub fn leading(evaluation: &Evaluation) -> Vec<(String, f64)> {
    match &evaluation.scores {
        Scores::Masked(scores) => vec![("top-1".into(), scores.top1), ("top-5".into(), scores.top5)],
        Scores::Entities(scores) => vec![("micro-F1".into(), scores.micro.f1), ("macro-F1".into(), scores.macro_.f1)],
        Scores::Topics(scores) => {
            scores.levels.iter().map(|(name, level)| (format!("{name} micro-F1"), level.micro.f1)).collect()
        }
    }
}

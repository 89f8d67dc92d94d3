//! Whether one model is better than another.

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::table::Align::{Left, Right};
use super::table::table;
use crate::data::splits::Split;
use crate::display::{grouped, percent, printable};
use crate::metrics::answers::Paired;
use crate::metrics::bootstrap::{Bootstrap, Difference, Resampled};

/// The labels that the plain table lists.
const LISTED: usize = 20;

/// Two models' F1, and how far the first is ahead.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lead {
    #[serde(skip_serializing_if = "String::is_empty")]
    level: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    label: String,
    f1: [f64; 2],
    #[serde(flatten)]
    pub difference: Difference,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contrast {
    models: [String; 2],
    split: String,
    /// Micro-F1; for topics, the mean of the levels that both have.
    #[serde(flatten)]
    pub overall: Lead,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    levels: Vec<Lead>,
    labels: Vec<Lead>,
    /// For each, how many of the examples have a copy in its training data.
    also_in_train: Vec<u64>,
    notes: Vec<String>,
}

/// What was resampled, for a caption.
pub(super) fn method(bootstrap: &Bootstrap, paired: &Paired) -> String {
    let units = if bootstrap.is_by_document { "documents" } else { "sentences, since there are few documents" };
    let seeds = if paired.models.iter().any(|runs| runs.len() > 1) { ", and over seeds" } else { "" };
    format!("Intervals hold 95% of a paired bootstrap over {} {units}{seeds}.", grouped(bootstrap.units as u64))
}

fn signed(share: f64) -> String {
    format!("{:+.1}", 100.0 * share)
}

fn chance(p: f64) -> String {
    if p < 0.001 { "< 0.001".into() } else { format!("{p:.3}") }
}

impl Contrast {
    pub fn new(models: [String; 2], split: Split, paired: &Paired) -> Result<Self> {
        let bootstrap = Bootstrap::new(paired);
        let lead = |(level, label): (&str, &str), [first, second]: &[Resampled; 2]| Lead {
            level: level.into(),
            label: label.into(),
            f1: [first.value, second.value],
            difference: first.minus(second),
        };
        let both = |row| Some((row, [bootstrap.f1(0, row)?, bootstrap.f1(1, row)?]));
        let (wholes, labels): (Vec<_>, Vec<_>) = bootstrap.rows().into_iter().partition(|row| row.1.is_empty());
        let order = paired.models.iter().flatten().flat_map(|run| &run.levels).collect_vec();
        let wholes =
            wholes.into_iter().sorted_by_key(|row| order.iter().position(|level| *level == row.0)).collect_vec();
        let wholes: Vec<_> = wholes.into_par_iter().filter_map(both).collect();
        let mean = |side: usize| Resampled::mean(&wholes.iter().map(|it| it.1[side].clone()).collect_vec());
        let overall = mean(0).zip(mean(1)).context("they have no level and no label in common")?;
        let mut notes = [paired.notes.clone(), vec![method(&bootstrap, paired)]].concat();
        let shared = paired.also_in_train().into_iter().all_equal_value().ok().filter(|&count| count > 0);
        notes.extend(shared.map(|count| format!("{count} of the {split} examples are also in the training data.")));
        let corrected = paired.models.iter().flatten().map(|run| run.corrected).max().filter(|&count| count > 0);
        notes.extend(corrected.map(|count| format!("{count} of the {split} examples have corrected labels.")));
        Ok(Self {
            overall: lead(("", ""), &overall.into()),
            levels: wholes.iter().filter(|it| !it.0.0.is_empty()).map(|(row, scores)| lead(*row, scores)).collect(),
            labels: labels.into_par_iter().filter_map(both).map(|(row, scores)| lead(row, &scores)).collect(),
            models,
            split: split.to_string(),
            also_in_train: paired.also_in_train(),
            notes,
        })
    }

    /// In one sentence.
    pub fn verdict(&self) -> String {
        let (Difference { difference, interval: [low, high], p }, [first, second]) =
            (self.overall.difference, &self.models);
        let figures =
            format!("{} on {} ({} to {}, p {})", signed(difference), self.split, signed(low), signed(high), chance(p));
        let figures = match self.also_in_train[..] {
            [own, other] if own != other => {
                format!("{figures}, but {own} and {other} of the examples are in their training data")
            }
            _ => figures,
        };
        printable(&match self.overall.difference.holds() {
            true => {
                format!("{first} is {} than {second}: {figures}", if difference > 0.0 { "better" } else { "worse" })
            }
            false => format!("{first} and {second} can't be told apart: {figures}"),
        })
        .into_owned()
    }

    pub fn plain(&self) -> String {
        let row = |Lead { level, label, f1, difference }: &Lead| {
            let name = [level, label].into_iter().filter(|part| !part.is_empty()).join(": ");
            let ([first, second], [low, high]) = (f1.map(percent), difference.interval.map(signed));
            let name = if name.is_empty() { "micro-F1".into() } else { crate::data::source::excerpt(&name) };
            [name, first, second, signed(difference.difference), format!("{low} to {high}"), chance(difference.p)]
        };
        let (mut labels, mut notes) = (self.labels.iter().collect_vec(), self.notes.clone());
        if labels.len() > LISTED {
            notes.push(format!("These are the {LISTED} of {} labels with the lowest p; --json has all.", labels.len()));
            labels =
                labels.into_iter().k_smallest_by(LISTED, |a, b| a.difference.p.total_cmp(&b.difference.p)).collect();
        }
        notes.push("Among many labels, one in twenty has a p below 0.05 by chance alone.".into());
        let rows = [&self.overall]
            .into_iter()
            .chain(&self.levels)
            .map(row)
            .chain([Default::default()])
            .chain(labels.into_iter().map(row));
        let [first, second] = self.models.each_ref().map(String::as_str);
        let columns =
            [("", Left), (first, Right), (second, Right), ("difference", Right), ("interval", Right), ("p", Right)];
        format!("{}\n\n{}\n\n{}", self.verdict(), table(columns, rows), notes.join("\n"))
    }
}

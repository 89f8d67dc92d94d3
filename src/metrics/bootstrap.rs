//! The paired bootstrap: how far F1, and a difference in it, would move with other documents and other seeds.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::answers::{Answers, Paired};

/// Resamples are handled this many at a time, as one vector.
const LANES: usize = 64;
/// With fewer documents than this there are too few ways to resample them, so sentences stand in.
const FEWEST_DOCUMENTS: usize = 10;

/// A level and a label. Entities have no level, and all labels together have no name.
pub type Row<'a> = (&'a str, &'a str);

/// For each unit that has any: its place, its right answers, and its labels and answers together.
type Tallies = Vec<(usize, u16, u16)>;

pub struct Bootstrap<'a> {
    /// How often each unit is drawn in each resample.
    weights: Vec<Vec<[u8; LANES]>>,
    /// By model and run.
    tallies: Vec<Vec<BTreeMap<Row<'a>, Tallies>>>,
    pub units: usize,
    pub is_by_document: bool,
}

/// A figure, and what it is in each resample.
#[derive(Clone)]
pub struct Resampled {
    pub value: f64,
    resamples: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub difference: f64,
    /// Holds 95% of the resamples.
    pub interval: [f64; 2],
    /// Twice the share of resamples in which the sign does not hold.
    pub p: f64,
}

/// A number below `count`, the same for the same `place`.
fn drawn(place: [usize; 3], count: usize) -> usize {
    ((u128::from(xxh3_64(bytemuck::cast_slice(&place.map(|it| it as u64)))) * count as u128) >> 64) as usize
}

fn tally<'a>(run: &'a Answers, units: &[usize]) -> BTreeMap<Row<'a>, Tallies> {
    let mut rows = BTreeMap::<Row, Tallies>::new();
    for (example, &unit) in run.examples.iter().zip(units) {
        let predicted = example.predicted.iter().map(|span| (span, example.gold.contains(span)));
        for (span, is_right) in example.gold.iter().map(|span| (span, false)).chain(predicted) {
            let level = run.levels.get(span.start).map_or("", String::as_str);
            for row in [(level, ""), (level, &*span.label)] {
                match rows.entry(row).or_default() {
                    tallies if tallies.last().is_none_or(|last| last.0 != unit || last.2 == u16::MAX) => {
                        tallies.push((unit, is_right.into(), 1))
                    }
                    tallies => tallies
                        .last_mut()
                        .into_iter()
                        .for_each(|last| *last = (unit, last.1 + u16::from(is_right), last.2 + 1)),
                }
            }
        }
    }
    rows
}

impl<'a> Bootstrap<'a> {
    pub fn new(Paired { models, .. }: &'a Paired) -> Self {
        let examples = &models[0][0].examples;
        let documents = examples.iter().map(|it| it.document).sorted().dedup().collect_vec();
        let is_by_document = documents.len() >= FEWEST_DOCUMENTS || documents.len() == examples.len();
        let unit_of =
            |(place, document)| if is_by_document { documents.partition_point(|&it| it < document) } else { place };
        let of_examples = examples.iter().map(|it| it.document).enumerate().map(unit_of).collect_vec();
        let units = if is_by_document { documents.len() } else { examples.len() };
        let draw = |block: usize| {
            let mut weights = vec![[0u8; LANES]; units];
            (0..units * LANES).for_each(|draw| weights[drawn([0, block, draw], units)][draw % LANES] += 1);
            weights
        };
        let weights = (0..(20_000_000 / units).clamp(2000, 10_000).div_ceil(LANES)).into_par_iter().map(draw).collect();
        let tallies = models.iter().map(|runs| runs.par_iter().map(|run| tally(run, &of_examples)).collect()).collect();
        Self { weights, tallies, units, is_by_document }
    }

    /// Each level, and then its labels.
    pub fn rows(&self) -> BTreeSet<Row<'a>> {
        self.tallies.iter().flatten().flat_map(|rows| rows.keys().copied()).collect()
    }

    /// A model's F1 in one row: the mean over its runs, which are resampled too. None if no run of it has that level.
    pub fn f1(&self, model: usize, row: Row<'a>) -> Option<Resampled> {
        let runs = self.tallies[model].iter().filter(|rows| row.0.is_empty() || rows.contains_key(&(row.0, "")));
        let runs = runs.map(|rows| rows.get(&row).map_or(&[][..], Vec::as_slice)).collect_vec();
        let f1 = |right: u32, all: u32| 2.0 * f64::from(right) / f64::from(all.max(1));
        let mut resamples = Vec::new();
        for weights in &self.weights {
            let of_run = |tallies: &&[(usize, u16, u16)]| {
                let (mut rights, mut alls) = ([0u32; LANES], [0u32; LANES]);
                for &(unit, right, all) in *tallies {
                    let weights = &weights[unit];
                    for lane in 0..LANES {
                        rights[lane] += u32::from(weights[lane]) * u32::from(right);
                        alls[lane] += u32::from(weights[lane]) * u32::from(all);
                    }
                }
                std::array::from_fn::<_, LANES, _>(|lane| f1(rights[lane], alls[lane]))
            };
            let scores = runs.iter().map(of_run).collect_vec();
            (0..LANES).for_each(|lane| {
                let run = |draw| if runs.len() > 1 { drawn([1 + model, resamples.len(), draw], runs.len()) } else { 0 };
                let own = (0..runs.len()).map(|draw| scores[run(draw)][lane]);
                resamples.push((own.sum::<f64>() / runs.len() as f64) as f32);
            });
        }
        let whole = |tallies: &&[(usize, u16, u16)]| {
            f1(tallies.iter().map(|it| u32::from(it.1)).sum(), tallies.iter().map(|it| u32::from(it.2)).sum())
        };
        (!runs.is_empty())
            .then(|| Resampled { value: runs.iter().map(whole).sum::<f64>() / runs.len() as f64, resamples })
    }
}

impl Resampled {
    pub fn mean(all: &[Self]) -> Option<Self> {
        let (count, first) = (all.len() as f32, all.first()?);
        let resamples =
            (0..first.resamples.len()).map(|place| all.iter().map(|it| it.resamples[place]).sum::<f32>() / count);
        Some(Self {
            value: all.iter().map(|it| it.value).sum::<f64>() / f64::from(count),
            resamples: resamples.collect(),
        })
    }

    /// The middle 95% of the resamples.
    pub fn interval(&self) -> [f64; 2] {
        let (mut values, last) = (self.resamples.clone(), self.resamples.len() - 1);
        [last / 40, last - last / 40].map(|place| f64::from(*values.select_nth_unstable_by(place, f32::total_cmp).1))
    }

    pub fn minus(&self, other: &Self) -> Difference {
        let resamples = self.resamples.iter().zip(&other.resamples).map(|(own, other)| own - other).collect_vec();
        let [lower, higher] = [-1.0, 1.0].map(|sign| resamples.iter().filter(|&it| it * sign >= 0.0).count());
        let p = (2.0 * (lower.min(higher) + 1) as f64 / (resamples.len() + 1) as f64).min(1.0);
        let difference = Self { value: self.value - other.value, resamples };
        Difference { difference: difference.value, interval: difference.interval(), p }
    }
}

impl Difference {
    /// Whether its interval leaves out zero.
    pub fn holds(&self) -> bool {
        self.interval[0] > 0.0 || self.interval[1] < 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::super::answers::Answered;
    use super::*;
    use crate::data::entities::Span;

    /// 200 documents of one topic each, of which those in `right` are answered rightly.
    fn run(right: std::ops::Range<usize>) -> Answers {
        let label = |label: &str| vec![Span { label: label.into(), start: 0, end: 1 }];
        let predicted = |document| label(if right.contains(&document) { "α" } else { "β" });
        let example =
            |document| Answered { id: document as u64, document, gold: label("α"), predicted: predicted(document) };
        Answers { levels: vec!["level".into()], examples: (0..200).map(example).collect(), ..Answers::default() }
    }

    fn difference(first: Vec<Answers>, second: Vec<Answers>) -> Difference {
        let paired = Paired::new(vec![first, second]).unwrap();
        let [first, second] = [0, 1].map(|model| Bootstrap::new(&paired).f1(model, ("level", "")).unwrap());
        first.minus(&second)
    }

    #[test]
    fn the_interval_is_that_of_the_binomial_distribution() {
        // The first is also right on 20 of 200. Of 200 draws at a tenth, 95% have from 12 to 29 of those.
        let Difference { difference, interval: [low, high], p } = difference(vec![run(0..120)], vec![run(0..100)]);
        assert!((difference - 0.1).abs() < 1e-12 && p < 0.001);
        assert!((low - 0.06).abs() < 0.0051 && (high - 0.145).abs() < 0.0051, "{low} to {high}");
    }

    #[test]
    fn a_lead_does_not_hold_where_documents_or_seeds_could_reverse_it() {
        assert_eq!(
            difference(vec![run(0..90)], vec![run(0..90)]),
            Difference { difference: 0.0, interval: [0.0; 2], p: 1.0 }
        );
        assert!(!difference(vec![run(0..104)], vec![run(100..200)]).holds());
        assert!(!difference(vec![run(0..170), run(0..70)], vec![run(0..100)]).holds());
    }

    #[test]
    fn runs_are_paired_by_their_examples_and_scored_by_the_corrected_labels() {
        let (mut reordered, mut corrected) = (run(0..100), run(0..120));
        reordered.examples.reverse();
        reordered.examples.truncate(150);
        corrected.corrected = 1;
        corrected.examples[199].gold[0].label = "β".into();
        let Paired { models, places, notes } = Paired::new(vec![vec![corrected], vec![reordered]]).unwrap();
        assert_eq!((places, notes.len()), (Vec::from_iter(50..200), 2));
        assert!(
            models[0][0].examples.iter().zip(&models[1][0].examples).all(|(a, b)| (a.id, &a.gold) == (b.id, &b.gold))
        );
        assert_eq!(models[1][0].examples[149].gold[0].label, "β");
    }
}

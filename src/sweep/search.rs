//! The space of settings, and which point of it to try next.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use toml::Value;
use tpe::TpeOptimizer;

use crate::display::spell;

/// A value for each of some settings.
pub type Assignment = toml::Table;

/// `batch=8 lr=5e-5`
pub fn describe(point: &Assignment) -> String {
    point.iter().map(|(name, value)| format!("{name}={}", spell(value))).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Values(Vec<Value>),
    /// Both ends are included.
    Range {
        from: f64,
        to: f64,
        log: bool,
        whole: bool,
    },
}

impl Dimension {
    /// Every listed value, or the ends of the range.
    pub fn samples(&self) -> Vec<Value> {
        match *self {
            Self::Values(ref values) => values.clone(),
            Self::Range { from, to, whole: true, .. } => vec![(from as i64).into(), (to as i64).into()],
            Self::Range { from, to, .. } => vec![from.into(), to.into()],
        }
    }

    /// The line on which values are drawn. A whole number owns the stretch that rounds to it.
    fn line(&self) -> (f64, f64) {
        match *self {
            Self::Values(ref values) => (0.0, values.len() as f64),
            Self::Range { from, to, log, whole } => {
                let half = if whole { 0.5 } else { 0.0 };
                if log { ((from - half).ln(), (to + half).ln()) } else { (from - half, to + half) }
            }
        }
    }

    fn value_at(&self, place: f64) -> Result<Value> {
        Ok(match *self {
            Self::Values(ref values) => values[(place as usize).min(values.len() - 1)].clone(),
            Self::Range { from, to, log, whole } => {
                let number = if log { place.exp() } else { place };
                // As few digits as tell a hundred values of the range apart, so that people can read and retype them.
                let digits = 2 + (to / (to - from)).log10().clamp(0.0, 12.0) as usize;
                let short: f64 = format!("{number:.digits$e}").parse()?;
                if whole { (number.round().clamp(from, to) as i64).into() } else { short.clamp(from, to).into() }
            }
        })
    }

    fn place_of(&self, value: &Value) -> Option<f64> {
        let place = match self {
            Self::Values(values) => values.iter().position(|listed| listed == value)? as f64,
            Self::Range { log, .. } => {
                let number = value.as_float().or(value.as_integer().map(|whole| whole as f64))?;
                if *log { number.ln() } else { number }
            }
        };
        let (start, end) = self.line();
        Some(place.clamp(start, end.next_down()))
    }

    /// TPE's choice, given each earlier value and its merit.
    fn ask<'a>(&self, earlier: impl Iterator<Item = (&'a Value, f64)>, random: &mut StdRng) -> Result<f64> {
        let estimator = match self {
            Self::Values(_) => tpe::histogram_estimator(),
            Self::Range { .. } => tpe::parzen_estimator(),
        };
        let (start, end) = self.line();
        let mut optimizer = TpeOptimizer::new(estimator, tpe::range(start, end)?);
        for (value, merit) in earlier {
            optimizer.tell(self.place_of(value).context("a trial lies outside the search space")?, -merit)?;
        }
        Ok(optimizer.ask(random)?)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchSpace(pub BTreeMap<String, Dimension>);

impl SearchSpace {
    /// The number of points, unless there is a range.
    pub fn size(&self) -> Option<usize> {
        self.0.values().try_fold(1, |size: usize, dimension| match dimension {
            Dimension::Values(values) => Some(size.saturating_mul(values.len())),
            Dimension::Range { .. } => None,
        })
    }

    /// The last setting changes fastest.
    pub fn grid_point(&self, mut index: usize) -> Assignment {
        let pick = |(name, dimension): (&String, &Dimension)| {
            let mut values = dimension.samples();
            let place = index % values.len();
            index /= values.len();
            (name.clone(), values.swap_remove(place))
        };
        self.0.iter().rev().map(pick).collect()
    }

    /// The next of `trials` points by TPE, or nothing if no new one is found. It follows from the seed and the
    /// earlier trials alone, so a search that is taken up again goes on as it would have.
    pub fn propose(&self, earlier: &[(&Assignment, f64)], trials: usize, seed: u32) -> Result<Option<Assignment>> {
        let mut random = StdRng::seed_from_u64(u64::from(seed) << 32 | earlier.len() as u64);
        let is_new = |point: &Assignment| earlier.iter().all(|(tried, _)| *tried != point);
        let is_informed = earlier.len() >= (trials / 3).clamp(2, 10);
        for attempt in 0..200 {
            let mut point = Assignment::new();
            for (name, dimension) in &self.0 {
                let (start, end) = dimension.line();
                // TPE keeps asking for its favourite, so each repeat leaves more settings to chance.
                let place = if is_informed && random.random_range(0..20) >= attempt {
                    let tried = earlier.iter().filter_map(|(point, merit)| Some((point.get(name)?, *merit)));
                    dimension.ask(tried, &mut random)?
                } else {
                    random.random_range(start..end)
                };
                point.insert(name.clone(), dimension.value_at(place)?);
            }
            if is_new(&point) {
                return Ok(Some(point));
            }
        }
        Ok((0..self.size().unwrap_or(0)).map(|index| self.grid_point(index)).find(is_new))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(space: &SearchSpace, trials: usize, seed: u32, merit: fn(&Assignment) -> f64) -> Vec<Assignment> {
        let mut points: Vec<Assignment> = Vec::new();
        for _ in 0..trials {
            let earlier: Vec<_> = points.iter().map(|point| (point, merit(point))).collect();
            points.extend(space.propose(&earlier, trials, seed).unwrap());
        }
        points
    }

    #[test]
    fn tpe_closes_in_on_the_best_and_away_from_divergence() {
        let rate = Dimension::Range { from: 1e-6, to: 1.0, log: true, whole: false };
        let batch = Dimension::Values(vec![8.into(), 16.into(), 32.into()]);
        let space = SearchSpace([("lr".into(), rate), ("batch".into(), batch)].into());
        let merit = |point: &Assignment| match point["lr"].as_float().unwrap().log10() {
            -1.0.. => f64::NEG_INFINITY,
            exponent => -(exponent + 4.0).abs() - f64::from(point["batch"] != 16.into()),
        };
        let late: Vec<_> = (0..10).flat_map(|seed| search(&space, 40, seed, merit).split_off(20)).collect();
        // Chance would put one trial in nine there.
        let near = late.iter().filter(|point| merit(point) > -1.0).count();
        assert!(near > late.len() / 3, "{near} of {}", late.len());
        assert!(late.iter().all(|point| (1e-6..=1.0).contains(&point["lr"].as_float().unwrap())));
    }

    #[test]
    fn no_point_is_tried_twice() {
        let whole = Dimension::Range { from: 1.0, to: 3.0, log: true, whole: true };
        for batch in [whole, Dimension::Values(vec![1.into(), 2.into(), 3.into()])] {
            let space =
                SearchSpace([("batch".into(), batch), ("lr".into(), Dimension::Values(vec![0.5.into()]))].into());
            let mut tried: Vec<_> = search(&space, 5, 1, |_| 0.0).iter().map(describe).collect();
            tried.sort();
            assert_eq!(tried, ["batch=1 lr=0.5", "batch=2 lr=0.5", "batch=3 lr=0.5"]);
        }
    }
}

//! What a sweep is to do, with every name and path settled.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::search::{Assignment, SearchSpace, describe};
use crate::display::spell;
use crate::run::{RunConfig, Sessions};
use crate::settings::{Method, Overrides, Parent, TaskKind};
use crate::task::Job;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampler {
    #[default]
    Grid,
    Tpe,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub task: TaskKind,
    pub data: Vec<PathBuf>,
    /// What the repeats are tested on, if there is anything.
    pub test: Option<PathBuf>,
    pub sampler: Sampler,
    /// Of the search, for each contender; none where nothing is searched.
    pub trials: usize,
    pub seeds: usize,
    /// From a config file or preset; it lies under everything else.
    pub(super) base: Assignment,
    pub(super) settings: Assignment,
    /// What is compared: each has a search and a winner of its own.
    pub contenders: Vec<Assignment>,
    pub(super) space: SearchSpace,
}

/// Whether a setting is of no use to the method that `own` names, but is to that of another of `all`.
pub(super) fn is_for_others(name: &str, own: &Assignment, all: &[Assignment]) -> bool {
    let uses = |point: &Assignment| {
        let method = point.get("method").and_then(|method| method.clone().try_into().ok());
        Job::settings_of(TaskKind::Topics, method.or(Some(Method::Encoder))).contains(&&*name.replace('-', "_"))
    };
    !uses(own) && all.iter().any(uses)
}

impl Plan {
    /// The runs that it makes, at most.
    pub fn runs(&self) -> usize {
        self.contenders.len().saturating_mul(self.trials.saturating_add(self.seeds))
    }

    fn layers(&self, contender: usize, point: &Assignment) -> Result<[Overrides; 2]> {
        let mut own: Assignment =
            [&self.settings, &self.contenders[contender], point].into_iter().flat_map(Assignment::clone).collect();
        own.retain(|name, _| {
            !(self.settings.contains_key(name) && is_for_others(name, &self.contenders[contender], &self.contenders))
        });
        Ok([self.base.clone().try_into()?, own.try_into()?])
    }

    pub(super) fn config(&self, sessions: &Sessions, contender: usize, point: &Assignment) -> Result<RunConfig> {
        let [base, own] = self.layers(contender, point)?;
        sessions.plan(self.task, &self.data, &[&base, &own])
    }

    /// The job, but for settings whose defaults depend on the model. It reads no file.
    pub(super) fn rough_job(&self, contender: usize, point: &Assignment) -> Result<Job> {
        let [base, own] = self.layers(contender, point)?;
        Ok(Job::resolve(self.task, &[&base, &own], Parent::default())?)
    }

    /// Tries every value of every setting for every contender, so that no sweep fails hours after its start.
    pub(super) fn check(&self, sessions: &Sessions) -> Result<()> {
        let first = self.space.grid_point(0);
        // Only these can be at odds with a model, the data or the machine, which take time to read.
        let (mut points, mut to_read) = (vec![first.clone()], vec![first.clone()]);
        for (name, dimension) in &self.space.0 {
            for value in dimension.samples().into_iter().skip(1) {
                let (mut point, needs_reading) = (first.clone(), value.is_str() || name == "seq-len");
                point.insert(name.clone(), value);
                to_read.extend(needs_reading.then(|| point.clone()));
                points.push(point);
            }
        }
        for (contender, compared) in self.contenders.iter().enumerate() {
            let blame = |point: &Assignment| {
                format!("cannot train the sweep's run {} {}", describe(compared), describe(point)).replace("  ", " ")
            };
            for point in &points {
                self.rough_job(contender, point).with_context(|| blame(point))?;
            }
            for point in &to_read {
                self.config(sessions, contender, point)
                    .and_then(|config| config.check_data())
                    .with_context(|| blame(point))?;
            }
        }
        self.test.as_ref().map_or(Ok(()), |test| self.config(sessions, 0, &first)?.check_test(test))
    }

    /// What tells a contender from the others: its method, its model's name without the owner or folder where that
    /// is enough, and the settings in which it differs from those that share both, `except` aside.
    pub(super) fn name(&self, contender: usize, except: &str) -> String {
        let kind = |point: &Assignment| ["method", "model"].map(|name| point.get(name).map(spell));
        let short = |model: &str| model.trim_end_matches('/').rsplit('/').next().unwrap_or(model).to_owned();
        let mut point = self.contenders[contender].clone();
        let alike: Vec<_> = self.contenders.iter().filter(|other| kind(other) == kind(&point)).collect();
        let [method, model] = kind(&point);
        let model = model.map(|own| {
            let mut others = self.contenders.iter().filter_map(|it| it.get("model").map(spell)).filter(|it| *it != own);
            if others.any(|other| short(&other) == short(&own)) { own } else { short(&own) }
        });
        point.retain(|name, value| name != except && alike.iter().any(|other| other.get(name) != Some(value)));
        let parts = [method, model, Some(describe(&point))].into_iter().flatten().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(" ")
    }
}

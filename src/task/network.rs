//! What the tasks that train a network share: its settings, its folder and its first weights.

use anyhow::{Context, Result};

use super::{ModelKind, Prepared, Profile, Workspace};
use crate::data::tensors::TensorFile;
use crate::model::{Blueprint, Config, Head, Model, Placement, Stored};
use crate::ops::{Purpose, release_freed_memory};
use crate::settings::{DeviceChoice, Overrides, Precision, Resolver};
use crate::train::{Cadence, Descent, Objective, Optimization, Position, Schedule};

pub const CHANGED_LABELS: &str =
    "the data has changed: its labels are not those that the run began with; start a new run";

#[derive(Clone, Copy)]
pub struct NetworkTraining {
    pub optimization: Optimization,
    pub seq_len: usize,
    pub cadence: Cadence,
    pub placement: Placement,
}

impl NetworkTraining {
    /// What was given, and otherwise these defaults.
    pub fn resolve(given: &mut Resolver, optimization: Optimization, seq_len: usize, patience: u32) -> Self {
        let seq_len = seq_len.min(given.parent.window);
        Self {
            optimization: optimization.resolve(given),
            seq_len: given.seq_len().or(seq_len),
            cadence: Cadence::resolve(given, patience),
            placement: Placement {
                device: given.device().or(DeviceChoice::Auto),
                precision: given.precision().or(Precision::Auto),
            },
        }
    }

    pub fn profile(&self, kind: ModelKind) -> Profile {
        Profile { kind, cadence: self.cadence, placement: self.placement }
    }

    /// The config and tokenizer in the run's model folder; the first time, those that `make` gives.
    pub fn blueprint(&self, run: &dyn Workspace, make: impl FnOnce() -> Result<Blueprint>) -> Result<Blueprint> {
        let folder = run.model_folder();
        if Stored::is_created(&folder) {
            return Stored::Folder(folder).blueprint();
        }
        let (config, tokenizer) = make()?;
        let config = config.for_training(self.seq_len, self.optimization.dropout);
        config.check_fit(&tokenizer)?;
        Stored::create(&folder, &config, &tokenizer)?;
        Ok((config, tokenizer))
    }

    /// A learner at the run's latest checkpoint, or with the weights that `start` gives. Unless the user has said,
    /// it is evaluated every `usual_eval` steps.
    pub fn learner(
        mut self,
        run: &dyn Workspace,
        (config, objective): (Config, impl Objective + 'static),
        usual_eval: fn(Schedule) -> u64,
        start: impl FnOnce(&mut Model) -> Result<()>,
    ) -> Result<Prepared> {
        run.progress("loading the model", 0, 1)?;
        release_freed_memory();
        let mut model = Model::blank(config, self.placement, Purpose::Training)?;
        let position = match run.checkpoint(objective.fingerprint())? {
            Some(saved) => {
                model.load_state(&saved.state).map(|()| saved.position).context("cannot use the latest checkpoint")?
            }
            None => start(&mut model).map(|()| Position::default())?,
        };
        self.placement.idle_card(&model.layout).map_or(Ok(()), |note| run.note(note))?;
        let schedule = Schedule::new(self.optimization, objective.examples());
        let eval_every = Some(*self.cadence.eval_every.get_or_insert_with(|| usual_eval(schedule)));
        run.decide(Overrides { eval_every, ..Overrides::default() })?;
        let learner = Box::new(Descent::new(model, Box::new(objective), schedule));
        Ok(Prepared { learner, position, cadence: self.cadence })
    }

    /// Gives `model` its parent's encoder, and the parent's head too if it is wanted and fits.
    pub fn inherit(&self, run: &dyn Workspace, parent: &str, model: &mut Model, wants_head: bool) -> Result<()> {
        let parent = run.model(parent)?;
        self.inherit_weights(run, (&parent, parent.weights()?), model, wants_head)
    }

    /// The same, from `weights` that stand in for the parent's.
    pub fn inherit_weights(
        &self,
        run: &dyn Workspace,
        (parent, weights): (&Stored, TensorFile),
        model: &mut Model,
        wants_head: bool,
    ) -> Result<()> {
        let seed = self.optimization.seed;
        let rows =
            parent.config()?.rows_for(&model.config.head).filter(|_| wants_head && model.finds_head_in(&weights));
        if rows.is_none() && model.config.head == Head::MaskedLm {
            run.note(format!("{parent} has no masked-LM head, so that starts from random weights"))?;
        }
        match rows {
            Some(rows) => model.load_rows(&weights, &rows, seed),
            None => model.load_encoder(&weights, seed),
        }
        .with_context(|| format!("cannot load {parent}"))
    }
}

pub fn twice_an_epoch(schedule: Schedule) -> u64 {
    schedule.steps_per_epoch.div_ceil(2)
}

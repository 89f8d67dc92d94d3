//! Going on with a run: after the same command, on another device, or for longer.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::journal::JournalWriter;
use super::{Event, Run, RunConfig, Status, checkpoints};
use crate::display::spell;
use crate::settings::{Overrides, WrongUsage};

/// Those of the settings that may change while a run is at rest.
fn free(&Overrides { device, precision, steps, epochs, tokens, .. }: &Overrides) -> Overrides {
    Overrides { device, precision, steps, epochs, tokens, ..Overrides::default() }
}

impl Run {
    /// Makes sure that `config` describes this run, and takes over its device and its length.
    pub(crate) fn repeat(&self, config: &RunConfig) -> Result<()> {
        let own = self.config()?;
        let step = |it: &RunConfig| it.job.settings.batch.zip(it.job.settings.accumulate).map(|(a, b)| a * b);
        let is_regrouped = |name: &str| ["batch", "accumulate"].contains(&name) && step(&own) == step(config);
        let (stored, changes) = (own.to_table()?, free(&config.job.settings));
        let is_free = |name: &str| name == "format" || changes.names_given().any(|it| it == name);
        for (name, value) in config.to_table()? {
            if stored.get(&name) != Some(&value) && !is_free(&name) && !is_regrouped(&name) {
                bail!(
                    "run `{0}` has {name} {1}, not {2}; choose another --name, or go on with `nomolab resume {0}`",
                    self.name,
                    stored.get(&name).map_or("unset".into(), spell),
                    spell(&value)
                );
            }
        }
        self.outwait_silence();
        self.change(&changes)
    }

    /// Gives it another device, number format or length. A finished run that grows longer is then a stopped one.
    pub(crate) fn change(&self, changes: &Overrides) -> Result<()> {
        let refusal = || WrongUsage(anyhow!("a run keeps its settings, but for its device, precision and length"));
        ensure!(*changes == free(changes), refusal());
        let length = |it: &Overrides| (it.steps, it.epochs, it.tokens);
        let (old, status) = (self.config()?, self.standing()?.0);
        let new = old.clone().with(changes)?;
        let (was, wanted) = (length(&old.job.settings), length(&new.job.settings));
        ensure!(length(changes) == (None, None, None) || length(changes) == wanted, "this run has no such length");
        if new.job.settings == old.job.settings || (status == Status::Finished && was == wanted) {
            return Ok(());
        }
        ensure!(!status.is_live(), "run `{0}` still holds its device; first `nomolab stop {0}`", self.name);
        new.job.task.profile().placement.check()?;
        let history = self.history()?.0;
        let is_longer = match (wanted, history.start) {
            _ if was == wanted => true,
            (_, None) => true,
            ((Some(steps), ..), Some(start)) => steps >= start.steps,
            ((_, Some(epochs), _), Some(start)) => epochs * start.steps_per_epoch as f64 >= start.steps as f64,
            ((.., tokens), _) => tokens >= Some(was.2.context("this run's length is not in tokens; give --steps")?),
        };
        ensure!(is_longer, "run `{}` is longer than that already, and can only be extended", self.name);
        let _claim = self.claim()?;
        if status == Status::Finished {
            ensure!(
                checkpoints::fingerprint(self).is_some(),
                "its checkpoints are gone; {}",
                checkpoints::afresh(self)?
            );
            let stopped = Event::Ended { status: Status::Stopped, step: history.step, reason: None };
            JournalWriter::open(&self.journal())?.write(&stopped)?;
        }
        self.write_config(&new)
    }
}

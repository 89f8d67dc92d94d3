//! Cross-validation: runs like another, each without one part of its training data.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{Run, RunConfig, Sessions, Status, Worker};
use crate::settings::Overrides;
use crate::text::Progress;

impl Sessions {
    /// The run that leaves out part `fold` of `folds` of what `run` trains on. It is trained now, unless it has been.
    pub fn fold(&self, run: &Run, (fold, folds): (u64, u64), progress: Progress) -> Result<Run> {
        let (RunConfig { data, job, .. }, name) = (run.config()?, format!("{}-fold-{fold}-of-{folds}", run.name));
        // A teacher has seen all of the data, and would pass it on.
        let settings = Overrides { fold: Some(format!("{fold}/{folds}")), teacher: None, corpus: None, ..job.settings };
        let config = self.plan(job.kind, &data, &[&settings, &Overrides::default()])?;
        let own = Run::at(&self.folder.join(&name)).map_or_else(|| self.create(Some(&name), "", &config), Ok)?;
        ensure!(
            own.config()?.to_table()? == config.to_table()?,
            "a run named `{name}` exists with other settings; delete it"
        );
        if own.standing()?.0 != Status::Finished {
            let worker = own.begin(|| Worker::start(own.claim()?, self.clone(), Arc::new(AtomicBool::new(false))))?;
            let mut watched = Ok(());
            while !worker.has_ended() && watched.is_ok() {
                std::thread::sleep(Duration::from_millis(200));
                let (history, _) = own.history()?;
                watched = progress(history.step, history.start.map_or(1, |start| start.steps).max(1));
            }
            worker.stop();
            worker.join().and(watched)?;
            ensure!(
                own.standing()?.0 == Status::Finished,
                "run `{name}` was stopped; the same command goes on with it"
            );
            own.discard_checkpoints()?;
        }
        Ok(own)
    }
}

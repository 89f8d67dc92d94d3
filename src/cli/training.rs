//! The commands that train.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::options::{Showing, TrainingOptions};
use super::signals::interrupt_on_signals;
use super::{Cli, Unfinished, output};

use crate::RunRequest;
use crate::run::{Request, Run, Status, Worker};
use crate::settings::{DeviceChoice, Overrides, Precision, TaskKind};

/// What a command that waited for a run makes of where that stands.
pub(super) fn verdict(run: &Run) -> Result<()> {
    match run.recent()? {
        (_, Status::Finished) => Ok(()),
        (history, Status::Failed) => bail!(history.reason.unwrap_or_default()),
        (_, Status::Dead) => bail!("its worker was killed; continue it with `nomolab resume {}`", run.name),
        (_, Status::Running | Status::Paused | Status::Stopped) => Err(Unfinished.into()),
    }
}

impl TrainingOptions {
    fn request(&self, task: TaskKind, data: Vec<PathBuf>) -> RunRequest {
        RunRequest {
            task,
            data,
            name: self.name.clone(),
            config: self.config.clone(),
            settings: (*self.settings).clone(),
        }
    }
}

impl Cli {
    pub(super) fn train(&self, task: TaskKind, data: Vec<PathBuf>, training: TrainingOptions) -> Result<()> {
        self.start(self.lab.create(&training.request(task, data))?, training.showing)
    }

    pub(super) fn demo(&self, task: TaskKind, training: TrainingOptions) -> Result<()> {
        let run = self.lab.create_demo(&training.request(task, Vec::new()))?;
        match self.start(run, Showing { in_process: true, ..training.showing }) {
            // Quitting is the demo's usual end.
            Err(error) if error.is::<Unfinished>() && self.has_screen() && !training.showing.plain => Ok(()),
            result => result,
        }
    }

    pub(super) fn resume(
        &self,
        run: Run,
        showing: Showing,
        device: Option<DeviceChoice>,
        precision: Option<Precision>,
    ) -> Result<()> {
        let is_moving = device.is_some() || precision.is_some();
        match run.standing()?.0 {
            Status::Finished => {
                output::note(&format!("run `{}` has already finished", run.name));
                self.summarize(&run)
            }
            Status::Paused => {
                ensure!(!is_moving, "run `{0}` still holds its device; first `nomolab stop {0}`", run.name);
                run.withdraw(Request::Pause)?;
                if showing.detach {
                    self.announce(&run)
                } else {
                    self.attach(run.clone(), showing.plain).and_then(|()| verdict(&run))
                }
            }
            _ => {
                if is_moving {
                    let config = run.config()?.with(&Overrides { device, precision, ..Overrides::default() })?;
                    config.job.task.placement().check()?;
                    run.claim()?.reconfigure(&config)?;
                }
                self.start(run, showing)
            }
        }
    }

    fn start(&self, run: Run, showing: Showing) -> Result<()> {
        let has_screen = self.has_screen() && !showing.plain;

        if showing.detach || (has_screen && !showing.in_process) {
            self.lab.train_in_background(&run)?;
            return if showing.detach {
                self.announce(&run)
            } else {
                self.attach(run.clone(), false).and_then(|()| verdict(&run))
            };
        }
        let mut watcher = super::follow::from_now(&run)?;
        let worker = self.lab.train(&run, interrupt_on_signals()?)?;
        if has_screen {
            return crate::tui::open(&self.lab, Some(run.clone()), Some(worker)).and_then(|()| verdict(&run));
        }
        watcher.log_until_end()?;
        let result = worker.join();
        self.summarize(&run).and(result).and_then(|()| verdict(&run))
    }

    pub(super) fn work_in_background(&self, run: &Run) -> Result<()> {
        Worker::start(run.claim()?, self.lab.sessions.clone(), interrupt_on_signals()?)?.join()
    }

    fn announce(&self, run: &Run) -> Result<()> {
        output::note(&format!("training in the background; watch it with `nomolab attach {}`", run.name));
        self.summarize(run)
    }
}

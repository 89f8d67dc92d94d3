//! The `sweep` command, and `stop` and `resume` for a sweep.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{Showing, TrainingOptions};
use super::signals::interrupt_on_signals;
use super::{Cli, output};
use crate::display::printable;
use crate::run::{self, Follower, Run, Status, Unfinished, Worker};
use crate::sweep::{Sweep, SweepRecord, SweepRequest, Sweeper, Trial, describe, preset_names};

#[derive(clap::Args)]
#[command(after_help = format!("Presets: {}", preset_names()))]
pub struct Search {
    /// A sweep file, a preset, or the name of a sweep to continue
    file: PathBuf,
    /// The data, in place of the file's
    data: Vec<PathBuf>,
    /// The models to compare, in place of the file's
    #[arg(long, value_name = "M,M", value_delimiter = ',')]
    models: Vec<String>,
    /// Seeds to repeat each winner with [default: 5]
    #[arg(long, value_name = "N")]
    seeds: Option<usize>,
    #[command(flatten)]
    training: TrainingOptions,
}

/// Logs a line about the record's last trial, after its place among all runs.
fn log_trial(record: &SweepRecord, text: impl FnOnce(&Trial) -> String) {
    if let Some(trial) = record.trials.last() {
        output::note(&format!("[{}/{}] {}: {}", record.trials.len(), record.plan.runs(), trial.run, text(trial)));
    }
}

impl Cli {
    pub(super) fn sweep(&self, Search { file, data, models, seeds, training }: Search) -> Result<()> {
        // A sweep always goes on where it was.
        let TrainingOptions { name, config, showing, settings, resume: _ } = training;
        let request = SweepRequest { file, data, models, seeds, config, settings: *settings };
        self.carry_out(self.lab.sweeper(&request, name)?, showing)
    }

    pub(super) fn resume_sweep(&self, sweep: Sweep, showing: Showing) -> Result<()> {
        self.carry_out(Sweeper::resume(sweep)?, showing)
    }

    fn carry_out(&self, mut sweeper: Sweeper, showing: Showing) -> Result<()> {
        let (sweep, plan) = (sweeper.sweep.clone(), &sweeper.record.plan);
        let (models, trials, seeds) = (plan.contenders.len(), plan.trials, plan.seeds);
        output::note(&format!("sweep `{}`: {models} x ({trials} trials + {seeds} seeds) runs", sweep.name));
        if plan.test.is_none() {
            output::note("the data has no test split, so the winners are scored on dev alone");
        }
        if showing.detach && sweeper.record.status != Status::Finished {
            super::cluster::check_detaching()?;
            let status = sweeper.detach()?;
            output::note(&format!("sweeping in the background; its log is {}", sweep.log().display()));
            return self.print_status(&sweep, status);
        }
        let (sessions, interrupt) = (sweeper.sessions.clone(), interrupt_on_signals()?);
        let train = |record: &SweepRecord, run: &Run| {
            log_trial(record, |trial| format!("{} {}", record.name_of(trial.contender), describe(&trial.point)));
            let mut follower = Follower::new(run)?;
            let worker = Worker::start(run.claim()?, sessions.clone(), interrupt.clone())?;
            follower.log_until_end(&output::note)?;
            worker.join()
        };
        sweeper.carry_out(&train, |record| log_trial(record, Trial::summary))?;
        if sweeper.record.status == Status::Stopped {
            output::note(&format!("continue it with `nomolab resume {}`", sweep.name));
        }
        self.show_sweep(&sweep)?;
        let all_diverged = sweeper.record.trials.iter().all(|trial| trial.merit().is_none());
        ensure!(!(all_diverged && sweeper.record.status == Status::Finished), "every trial diverged");
        if sweeper.record.status == Status::Finished { Ok(()) } else { Err(Unfinished.into()) }
    }

    /// Writes the sweep's report, and prints where it stands.
    fn show_sweep(&self, sweep: &Sweep) -> Result<()> {
        let (record, name) = (sweep.read()?, sweep.folder.to_string_lossy().into_owned());
        let (folder, text) = self.lab.report(&[name], None, None, &|_, _| Ok(()))?;
        let json = json!({
            "sweep": sweep.name,
            "status": record.status,
            "runs": record.trials.iter().map(|trial| &trial.run).collect::<Vec<_>>(),
            "models": record.standings(),
            "report": folder.to_string_lossy(),
        });
        self.format.print(&json, || text)
    }

    fn print_status(&self, sweep: &Sweep, status: Status) -> Result<()> {
        let text = || format!("{}: {status}", printable(&sweep.name));
        self.format.print(&json!({ "sweep": sweep.name, "status": status }), text)
    }

    /// A sweep stops when its run does. Once this returns, it can be resumed.
    pub(super) fn stop_sweep(&self, sweep: &Sweep) -> Result<()> {
        let mut record = sweep.read()?;
        ensure!(record.status.is_live(), "sweep `{}` is not running: it is {}", sweep.name, record.status);
        while record.status.is_live() || sweep.has_sweeper() {
            if let Some(run) = record.unfinished().and_then(|trial| sweep.run(trial)).filter(Run::is_live) {
                run.request(run::Request::Stop)?;
            }
            thread::sleep(Duration::from_millis(20));
            record = sweep.read()?;
        }
        self.print_status(sweep, record.status)
    }
}

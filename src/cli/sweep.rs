//! The `sweep` command, and `stop` and `resume` for a sweep.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{Showing, TrainingOptions};
use super::signals::interrupt_on_signals;
use super::{Cli, Unfinished, follow, output};
use crate::display::printable;
use crate::run::{self, Run, Sessions, Status, Worker};
use crate::sweep::{Sweep, SweepRecord, SweepRequest, Sweeper, Trainer, describe, preset_names};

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

/// Trains in this process, and logs lines.
struct Logged {
    sessions: Sessions,
    interrupt: Arc<AtomicBool>,
}

impl Trainer for Logged {
    fn train(&mut self, record: &SweepRecord, run: &Run) -> Result<()> {
        if let Some(trial) = record.unfinished() {
            let (place, all, name) = (record.trials.len(), record.plan.runs(), record.name_of(trial.contender));
            output::note(&format!("[{place}/{all}] {}: {name} {}", run.name, describe(&trial.point)));
        }
        let mut follower = follow::from_now(run)?;
        let worker = Worker::start(run.claim()?, self.sessions.clone(), self.interrupt.clone())?;
        follower.log_until_end()?;
        worker.join()
    }

    fn concluded(&mut self, record: &SweepRecord) {
        if let Some(trial) = record.trials.last() {
            output::note(&format!(
                "[{}/{}] {}: {}",
                record.trials.len(),
                record.plan.runs(),
                trial.run,
                trial.verdict()
            ));
        }
    }
}

impl Cli {
    pub(super) fn sweep(&self, Search { file, data, models, seeds, training }: Search) -> Result<()> {
        let TrainingOptions { name, config, showing, settings } = training;
        let request = SweepRequest { file, data, models, seeds, config, settings: *settings };
        self.carry_out(self.lab.sweeper(&request, name)?, showing)
    }

    pub(super) fn resume_sweep(&self, sweep: Sweep, showing: Showing) -> Result<()> {
        self.carry_out(Sweeper::resume(sweep)?, showing)
    }

    fn carry_out(&self, mut sweeper: Sweeper, showing: Showing) -> Result<()> {
        let (sweep, plan) = (sweeper.sweep().clone(), &sweeper.record().plan);
        let (models, trials, seeds) = (plan.contenders.len(), plan.trials, plan.seeds);
        output::note(&format!("sweep `{}`: {models} x ({trials} trials + {seeds} seeds) runs", sweep.name));
        if plan.test.is_none() {
            output::note("the data has no test split, so the winners are scored on dev alone");
        }
        if showing.detach && sweeper.record().status != Status::Finished {
            let status = sweeper.detach()?;
            output::note(&format!("sweeping in the background; its log is {}", sweep.log().display()));
            return self.print_status(&sweep, status);
        }
        let mut trainer = Logged { sessions: sweeper.sessions().clone(), interrupt: interrupt_on_signals()? };
        sweeper.carry_out(&mut trainer)?;
        if sweeper.record().status == Status::Stopped {
            output::note(&format!("continue it with `nomolab resume {}`", sweep.name));
        }
        self.show_sweep(&sweep)?;
        let is_barren = sweeper.record().trials.iter().all(|trial| trial.merit().is_none());
        ensure!(!(is_barren && sweeper.record().status == Status::Finished), "every trial diverged");
        if sweeper.record().status == Status::Finished { Ok(()) } else { Err(Unfinished.into()) }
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

    /// A sweep stops when its run does.
    pub(super) fn stop_sweep(&self, sweep: &Sweep) -> Result<()> {
        let mut record = sweep.read()?;
        ensure!(record.status.is_live(), "sweep `{}` is not running: it is {}", sweep.name, record.status);
        while record.status.is_live() {
            if let Some(run) = record.unfinished().and_then(|trial| sweep.run(trial)).filter(Run::is_live) {
                run.request(run::Request::Stop)?;
            }
            thread::sleep(Duration::from_millis(20));
            record = sweep.read()?;
        }
        self.print_status(sweep, record.status)
    }
}

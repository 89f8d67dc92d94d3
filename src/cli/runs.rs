//! The commands about runs that exist.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::{Cli, output};
use crate::display::{grouped, printable};
use crate::report::table::{self, Align};
use crate::run::{Follower, Request, Run, Status, Summary};
use crate::settings::TaskKind;

#[derive(Serialize)]
struct Listed {
    run: String,
    task: TaskKind,
    status: Status,
    step: u64,
}

fn listed(run: &Run) -> Result<Listed> {
    let (task, (status, step)) = (run.config()?.job.kind, run.standing()?);
    Ok(Listed { run: run.name.clone(), task, status, step })
}

impl Cli {
    pub(super) fn runs(&self) -> Result<()> {
        let readable = |run: &Run| listed(run).inspect_err(|error| output::note(&format!("{error:#}"))).ok();
        let runs: Vec<_> = self.lab.sessions.runs()?.iter().filter_map(readable).collect();
        self.format.print(&json!({ "runs": runs }), || {
            if runs.is_empty() {
                let folder = self.lab.sessions.folder.to_string_lossy();
                return format!("no runs in {}; try `nomolab demo`", printable(&folder));
            }
            let row =
                |run: &Listed| [run.run.clone(), run.task.to_string(), run.status.to_string(), run.step.to_string()];
            let columns =
                [("run", Align::Left), ("task", Align::Left), ("status", Align::Left), ("step", Align::Right)];
            table::table(columns, runs.iter().map(row))
        })
    }

    /// Prints where a run stands, and its best model's scores.
    pub(super) fn summarize(&self, run: &Run) -> Result<()> {
        let summary = run.summary()?;
        self.format.print(&summary, || {
            let Summary { run, status, step, model, tokens_per_second: speed, dev, best_step } = &summary;
            let speed = speed.map(|speed| format!(", {} tokens/s", grouped(speed as u64))).unwrap_or_default();
            let mut lines = vec![format!("{}: {status} at step {step}{speed}", printable(run))];
            if let Some(dev) = dev {
                lines.push(format!("best on dev at step {best_step}: {}", dev.headline()));
                lines.extend(table::details(&dev.scores));
                lines.push(format!("model: {}", printable(model)));
            }
            lines.join("\n")
        })
    }

    pub(super) fn attach(&self, run: Run, plain: bool) -> Result<()> {
        run.config()?;
        if self.has_screen() && !plain {
            return crate::tui::open(&self.lab, Some(run), None);
        }
        Follower::new(&run)?.log_until_end(&output::note)?;
        self.summarize(&run)?;
        run.ensure_finished()
    }

    pub(super) fn pause(&self, run: &Run) -> Result<()> {
        self.ask(run, Request::Pause, |status| status != Status::Running)
    }

    pub(super) fn stop(&self, run: &Run) -> Result<()> {
        self.ask(run, Request::Stop, |_| !run.is_live())
    }

    /// Returns once the worker has done as asked, so that a script can go straight on.
    fn ask(&self, run: &Run, request: Request, is_done: impl Fn(Status) -> bool) -> Result<()> {
        let status = run.standing()?.0;
        ensure!(status.is_live(), "run `{}` is not training: it is {status}", run.name);
        while !is_done(run.standing()?.0) {
            // Again and again, since a worker that is just starting clears requests.
            run.request(request)?;
            thread::sleep(Duration::from_millis(50));
        }
        let now = listed(run)?;
        self.format.print(&now, || format!("{}: {} at step {}", printable(&now.run), now.status, now.step))
    }
}

//! The commands that train.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use super::arguments::{Showing, Training};
use super::{Cli, output};
use crate::data::atomic;
use crate::run::{Request, Run, Sessions, Status, Worker, read_settings};
use crate::settings::{DeviceChoice, Method, Overrides, Precision, TaskKind};

const SAMPLES: [(TaskKind, &str, &str); 5] = [
    (TaskKind::Ner, "train.conll", include_str!("../../assets/sample-ner/train.conll")),
    (TaskKind::Ner, "dev.conll", include_str!("../../assets/sample-ner/dev.conll")),
    (TaskKind::Topics, "train.jsonl", include_str!("../../assets/sample-topics/train.jsonl")),
    (TaskKind::Topics, "dev.jsonl", include_str!("../../assets/sample-topics/dev.jsonl")),
    (TaskKind::Topics, "test.jsonl", include_str!("../../assets/sample-topics/test.jsonl")),
];

/// A flag that signals set, so that the worker saves first. A second Ctrl-C does not wait for that.
pub(super) fn interrupt_on_signals() -> Result<Arc<AtomicBool>> {
    let interrupt = Arc::new(AtomicBool::new(false));
    flag::register_conditional_shutdown(SIGINT, 130, interrupt.clone())?;
    flag::register(SIGINT, interrupt.clone())?;
    flag::register(SIGTERM, interrupt.clone())?;
    // Under nohup, or in the background, a hang-up is meant to pass unheeded.
    flag::register(SIGHUP, if io::stderr().is_terminal() { interrupt.clone() } else { Arc::default() })?;
    Ok(interrupt)
}

impl Cli {
    pub(super) fn train(&self, task: TaskKind, data: Vec<PathBuf>, training: Training) -> Result<()> {
        let run = self.create(task, &data, &Overrides::default(), &task.to_string(), &training)?;
        self.start(run, training.showing)
    }

    pub(super) fn demo(&self, task: TaskKind, training: Training) -> Result<()> {
        let sample = self.sessions.folder.join(Sessions::sample_name(task));
        fs::create_dir_all(&sample).with_context(|| format!("cannot create {}", sample.display()))?;
        for (_, name, text) in SAMPLES.into_iter().filter(|sample| sample.0 == task) {
            if fs::read(sample.join(name)).ok().as_deref() != Some(text.as_bytes()) {
                atomic::write(&sample.join(name), text)?;
            }
        }
        let settings = Overrides::parse(include_str!("../../assets/presets/demo.toml"))?;
        let run = self.create(task, &[sample], &settings, "demo", &training)?;
        self.start(run, Showing { in_process: true, ..training.showing })
    }

    /// `base`, which is for encoders, lies under the user's settings.
    fn create(
        &self,
        task: TaskKind,
        data: &[PathBuf],
        base: &Overrides,
        stem: &str,
        training: &Training,
    ) -> Result<Run> {
        let file = training.config.as_deref().map(|path| read_settings(task, path)).transpose()?.unwrap_or_default();
        let is_encoder = Overrides::method(task, &[&file, &training.settings]) == Method::Encoder;
        let base = if is_encoder { base } else { &Overrides::default() };
        let config = self.sessions.plan(task, data, &[base, &file, &training.settings])?;
        self.sessions.create(training.name.as_deref(), stem, &config)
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
                if showing.detach { self.announce(&run) } else { self.attach(run, showing.plain) }
            }
            _ => {
                if is_moving {
                    let mut config = run.config()?;
                    config.settings.device = device.unwrap_or(config.settings.device);
                    config.settings.precision = precision.unwrap_or(config.settings.precision);
                    config.placement().check()?;
                    run.claim()?.reconfigure(&config)?;
                }
                self.start(run, showing)
            }
        }
    }

    fn start(&self, run: Run, showing: Showing) -> Result<()> {
        let has_screen = self.has_screen() && !showing.plain;
        if showing.detach || (has_screen && !showing.in_process) {
            run.start_in_background(&self.sessions)?;
            return if showing.detach { self.announce(&run) } else { self.attach(run, false) };
        }
        let mut watcher = super::follow::from_now(&run)?;
        let worker = self.worker(&run)?;
        if has_screen {
            return crate::tui::open(self.sessions.clone(), Some(run), Some(worker));
        }
        watcher.log_until_end()?;
        let result = worker.join();
        self.summarize(&run).and(result)
    }

    fn worker(&self, run: &Run) -> Result<Worker> {
        Worker::start(run.claim()?, self.sessions.clone(), interrupt_on_signals()?, crate::probe::answer_pinned)
    }

    pub(super) fn work_in_background(&self, run: &Run) -> Result<()> {
        self.worker(run)?.join()
    }

    fn announce(&self, run: &Run) -> Result<()> {
        output::note(&format!("training in the background; watch it with `nomolab attach {}`", run.name));
        self.summarize(run)
    }
}

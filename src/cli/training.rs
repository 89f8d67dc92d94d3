//! The commands that train.

use std::fs;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::{Showing, Training};
use super::signals::interrupt_on_signals;
use super::{Cli, Unfinished, output};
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

/// What a command that waited for a run makes of where that stands.
pub(super) fn verdict(run: &Run) -> Result<()> {
    match run.recent()? {
        (_, Status::Finished) => Ok(()),
        (history, Status::Failed) => bail!(history.reason.unwrap_or_default()),
        (_, Status::Dead) => bail!("its worker was killed; continue it with `nomolab resume {}`", run.name),
        (_, Status::Running | Status::Paused | Status::Stopped) => Err(Unfinished.into()),
    }
}

impl Cli {
    pub(super) fn train(&self, task: TaskKind, data: Vec<PathBuf>, training: Training) -> Result<()> {
        let run = self.create(task, &data, &Overrides::default(), &task.to_string(), &training)?;
        self.start(run, training.showing, true)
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
        match self.start(run, Showing { in_process: true, ..training.showing }, true) {
            // Quitting is the demo's usual end.
            Err(error) if error.is::<Unfinished>() && self.has_screen() && !training.showing.plain => Ok(()),
            result => result,
        }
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
                if showing.detach {
                    self.announce(&run)
                } else {
                    self.attach(run.clone(), showing.plain).and_then(|()| verdict(&run))
                }
            }
            _ => {
                if is_moving {
                    let mut config = run.config()?;
                    config.settings.device = device.unwrap_or(config.settings.device);
                    config.settings.precision = precision.unwrap_or(config.settings.precision);
                    config.placement().check()?;
                    run.claim()?.reconfigure(&config)?;
                }
                self.start(run, showing, false)
            }
        }
    }

    fn start(&self, run: Run, showing: Showing, is_new: bool) -> Result<()> {
        let has_screen = self.has_screen() && !showing.plain;
        let await_data = || if is_new { run.await_data() } else { Ok(()) };
        if showing.detach || (has_screen && !showing.in_process) {
            run.start_in_background(&self.sessions).and_then(|()| await_data())?;
            return if showing.detach {
                self.announce(&run)
            } else {
                self.attach(run.clone(), false).and_then(|()| verdict(&run))
            };
        }
        let mut watcher = super::follow::from_now(&run)?;
        let worker = self.worker(&run)?;
        await_data()?;
        if has_screen {
            return crate::tui::open(self.sessions.clone(), Some(run.clone()), Some(worker))
                .and_then(|()| verdict(&run));
        }
        watcher.log_until_end()?;
        let result = worker.join();
        self.summarize(&run).and(result).and_then(|()| verdict(&run))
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

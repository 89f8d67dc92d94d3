//! The commands that train.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use super::arguments::{Showing, Training};
use super::{Cli, WrongUsage, output};
use crate::data::{atomic, source};
use crate::report::words::printable;
use crate::run::{CorpusSplit, Request, Run, RunConfig, STARTER, Status, Worker};
use crate::settings::{DeviceChoice, Encoding, MAX_SEQUENCE, Overrides, Precision, Recipe, Settings, Size, TaskKind};
use crate::text::train_tokenizer;

const SAMPLE: [(&str, &str); 2] = [
    ("train.conll", include_str!("../../assets/sample-ner/train.conll")),
    ("dev.conll", include_str!("../../assets/sample-ner/dev.conll")),
];

/// A flag that signals set, so that the worker saves first. A second Ctrl-C does not wait for that.
fn interrupt_on_signals() -> Result<Arc<AtomicBool>> {
    let interrupt = Arc::new(AtomicBool::new(false));
    flag::register_conditional_shutdown(SIGINT, 130, interrupt.clone())?;
    flag::register(SIGINT, interrupt.clone())?;
    flag::register(SIGTERM, interrupt.clone())?;
    // Under nohup, or in the background, a hang-up is meant to pass unheeded.
    flag::register(SIGHUP, if io::stderr().is_terminal() { interrupt.clone() } else { Arc::default() })?;
    Ok(interrupt)
}

/// Paths in a config file count from that file's folder.
fn read_config(task: TaskKind, path: &Path) -> Result<Overrides> {
    if let Some(preset) = Overrides::preset(task, &path.to_string_lossy()).filter(|_| !path.is_file()) {
        return Overrides::parse(preset);
    }
    let mut file =
        Overrides::parse(&source::read(path, Encoding::Utf8)?).with_context(|| format!("in {}", path.display()))?;
    let folder = path.parent().unwrap_or(Path::new(""));
    file.dev = file.dev.map(|dev| folder.join(dev));
    for name in [&mut file.model, &mut file.tokenizer].into_iter().flatten().filter(|name| folder.join(name).is_dir()) {
        *name = folder.join(&name).display().to_string();
    }
    Ok(file)
}

impl Cli {
    pub(super) fn train_tokenizer(
        &self,
        corpus: &[PathBuf],
        out: &Path,
        vocab_size: usize,
        recipe: Recipe,
        encoding: Encoding,
    ) -> Result<()> {
        let given = Overrides { vocab_size: Some(vocab_size), ..Overrides::default() };
        Settings::resolve(TaskKind::Pretrain, Size::Small, &[&given]).map_err(WrongUsage)?;
        let file = out.join("tokenizer.json");
        ensure!(
            !file.exists(),
            "{} exists, and models may depend on it; remove it, or give another --out",
            file.display()
        );
        let CorpusSplit { train, notes, .. } = CorpusSplit::open(corpus, None, encoding)?;
        notes.iter().for_each(|note| output::note(note));
        fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
        let tokenizer = train_tokenizer(&train, recipe, vocab_size, &output::progress("training the tokenizer"))?;
        tokenizer.save(out, MAX_SEQUENCE)?;
        let tokens = tokenizer.vocab_size();
        if tokens < vocab_size {
            output::note(&format!("the corpus has too few repeated pairs to fill a vocabulary of {vocab_size}"));
        }
        let text = || format!("wrote {} with {tokens} tokens", printable(&file.to_string_lossy()));
        self.format.print(&json!({ "tokenizer": out.to_string_lossy(), "vocab_size": tokens }), text)
    }

    pub(super) fn train(&self, task: TaskKind, data: Vec<PathBuf>, training: Training) -> Result<()> {
        let run = self.create(task, data, Overrides::default(), &task.to_string(), &training)?;
        self.start(run, training.showing)
    }

    pub(super) fn demo(&self, training: Training) -> Result<()> {
        let sample = self.sessions.folder.join(".sample");
        fs::create_dir_all(&sample).with_context(|| format!("cannot create {}", sample.display()))?;
        for (name, text) in SAMPLE {
            if fs::read(sample.join(name)).ok().as_deref() != Some(text.as_bytes()) {
                atomic::write(&sample.join(name), text)?;
            }
        }
        let settings = Overrides::parse(include_str!("../../assets/presets/demo.toml"))?;
        let run = self.create(TaskKind::Ner, vec![sample], settings, "demo", &training)?;
        self.start(run, Showing { in_process: true, ..training.showing })
    }

    /// Resolves the settings, checks the inputs, and only then makes a run. `base` lies under the user's settings.
    fn create(
        &self,
        task: TaskKind,
        data: Vec<PathBuf>,
        mut base: Overrides,
        stem: &str,
        training: &Training,
    ) -> Result<Run> {
        let (flags, file) = (&*training.settings, training.config.as_deref().map(|path| read_config(task, path)));
        let file = file.transpose().map_err(WrongUsage)?.unwrap_or_default();
        base.model = (task != TaskKind::Pretrain).then(|| STARTER.to_owned());
        let resolve = |base: &Overrides, size| Settings::resolve(task, size, &[base, &file, flags]).map_err(WrongUsage);
        let mut settings = resolve(&base, flags.size.or(file.size).unwrap_or(Size::Small))?;
        if let Some(name) = settings.model.clone() {
            let parent = self.sessions.model(Some(&name))?.config()?;
            settings = resolve(&base, parent.size())?;
            if flags.seq_len.or(file.seq_len).is_none() {
                settings.seq_len = settings.seq_len.min(parent.window());
            }
            let (wanted, most) = (settings.seq_len, parent.positions());
            ensure!(wanted <= most, "--seq-len is {wanted}, but `{name}` has positions for {most} tokens");
        } else if let Some(name) = &settings.tokenizer {
            self.sessions.tokenizer(Some(name))?;
        }
        for name in [&mut settings.model, &mut settings.tokenizer].into_iter().flatten() {
            *name = self.sessions.lasting_name(name)?;
        }
        settings.dev = settings.dev.map(path::absolute).transpose()?;
        ensure!(
            !data.contains(&source::STANDARD_INPUT.into()),
            "a run can't be resumed from standard input; give it files"
        );
        let config = RunConfig::new(task, data.iter().map(path::absolute).collect::<Result<_, _>>()?, settings);
        config.check_inputs()?;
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
        Worker::start(run.claim()?, self.sessions.clone(), interrupt_on_signals()?)
    }

    pub(super) fn work_in_background(&self, run: &Run) -> Result<()> {
        self.worker(run)?.join()
    }

    fn announce(&self, run: &Run) -> Result<()> {
        output::note(&format!("training in the background; watch it with `nomolab attach {}`", run.name));
        self.summarize(run)
    }
}

//! The commands that train.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{Showing, TrainingOptions};
use super::signals::interrupt_on_signals;
use super::{Cli, output};
use crate::RunRequest;
use crate::run::{Follower, Request, Run, Status, Unfinished, Worker};
use crate::settings::TaskKind;

#[derive(clap::Args)]
pub struct FineTuning {
    /// Folders with train and dev in the names of their files or subfolders, single files, and files of corrections
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    #[command(flatten)]
    pub training: TrainingOptions,
}

#[derive(clap::Args)]
#[command(mut_arg("teacher", |it| it.required(true).help("The tagger or classifier to learn from")))]
#[command(mut_arg("corpus", |it| it.hide(true)))]
pub struct Distill {
    /// Unlabelled text: files or folders
    #[arg(required = true, value_name = "CORPUS")]
    text: Vec<PathBuf>,
    /// Labelled data, to train on too and to be scored on [default: that of the teacher's run]
    #[arg(long)]
    data: Vec<PathBuf>,
    #[command(flatten)]
    training: TrainingOptions,
}

impl TrainingOptions {
    fn request(&self, task: TaskKind, data: Vec<PathBuf>) -> RunRequest {
        let Self { name, config, settings, resume, .. } = self;
        RunRequest {
            task,
            data,
            name: name.clone(),
            config: config.clone(),
            settings: (**settings).clone(),
            resume: *resume,
        }
    }
}

impl Cli {
    pub(super) fn train(&self, task: TaskKind, data: Vec<PathBuf>, training: TrainingOptions) -> Result<()> {
        self.start(self.lab.create(&training.request(task, data))?, training.showing)
    }

    pub(super) fn distill(&self, Distill { mut text, data, training }: Distill) -> Result<()> {
        let request = training.request(TaskKind::Ner, data);
        text.extend(request.settings.corpus.iter().flat_map(|more| more.0.clone()));
        let teacher = request.settings.teacher.clone().unwrap_or_default();
        self.start(self.lab.create_student(&teacher, text, &request)?, training.showing)
    }

    pub(super) fn demo(&self, task: TaskKind, training: TrainingOptions) -> Result<()> {
        let run = self.lab.create_demo(&training.request(task, Vec::new()))?;
        match self.start(run, Showing { in_process: true, ..training.showing }) {
            // Quitting is the demo's usual end.
            Err(error) if error.is::<Unfinished>() && self.has_screen() && !training.showing.plain => Ok(()),
            result => result,
        }
    }

    /// Takes a run from wherever it stands.
    pub(super) fn start(&self, run: Run, showing: Showing) -> Result<()> {
        match run.standing()?.0 {
            Status::Finished => {
                output::note(&format!("run `{}` has already finished", run.name));
                return self.summarize(&run);
            }
            Status::Paused => return run.withdraw(Request::Pause).and_then(|()| self.detach_or_attach(&run, showing)),
            _ => {}
        }
        let has_screen = self.has_screen() && !showing.plain;

        if showing.detach || (has_screen && !showing.in_process) {
            super::cluster::check_detaching()?;
            self.lab.train_in_background(&run)?;
            return self.detach_or_attach(&run, showing);
        }
        let mut follower = Follower::new(&run)?;
        let worker = self.lab.train(&run, interrupt_on_signals()?)?;
        if has_screen {
            return crate::tui::open(&self.lab, Some(run.clone()), Some(worker)).and_then(|()| run.ensure_finished());
        }
        follower.log_until_end(&output::note)?;
        let result = worker.join();
        self.summarize(&run).and(result).and_then(|()| run.ensure_finished())
    }

    pub(super) fn work_in_background(&self, run: &Run) -> Result<()> {
        Worker::start(run.claim()?, self.lab.sessions.clone(), interrupt_on_signals()?)?.join()
    }

    /// For a run whose worker is another process.
    fn detach_or_attach(&self, run: &Run, showing: Showing) -> Result<()> {
        if !showing.detach {
            return self.attach(run.clone(), showing.plain).and_then(|()| run.ensure_finished());
        }
        output::note(&format!("training in the background; watch it with `nomolab attach {}`", run.name));
        self.summarize(run)
    }
}

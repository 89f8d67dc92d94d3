//! The thread that changes things on the disk.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Post, attempt, serve};
use crate::lab::ReviewRequest;
use crate::run::{Prompts, Request};
use crate::settings::{Overrides, TaskKind};
use crate::sweep::{Sweep, SweepRequest, Sweeper};
use crate::tui::chore::{Chore, Launch, LaunchKind, Started};
use crate::tui::messages::Message;
use crate::{Lab, RunRequest};

pub fn start(lab: Lab, post: Post) -> Result<(Sender<Chore>, JoinHandle<()>)> {
    serve("chores", move |chores| {
        let recalled = attempt(|| Prompts::Asked.read(&lab.sessions));
        post.send(recalled.map_or_else(Message::Notice, Message::Recalled));
        let perform =
            |chore| attempt(|| perform(&lab, &post, chore)).unwrap_or_else(|error| post.send(Message::Notice(error)));
        thread::scope(|scope| {
            for chore in chores {
                match chore {
                    // These read data or draw figures, which must not hold up a pause.
                    Chore::Start(_) | Chore::Retrain(_) | Chore::Report(_) => drop(scope.spawn(move || perform(chore))),
                    _ => perform(chore),
                }
            }
        });
    })
}

fn perform(lab: &Lab, post: &Post, chore: Chore) -> Result<()> {
    match chore {
        Chore::Add(prompts, prompt) => prompts.add(&lab.sessions, &prompt)?,
        Chore::Remove(prompts, prompt) => prompts.remove(&lab.sessions, &prompt)?,
        Chore::Start(form) => post.send(Message::Started(attempt(|| launch(lab, form)))),
        Chore::Retrain(request) => post.send(Message::Started(attempt(|| retrain(lab, &request)))),
        Chore::ResumeSweep(name) => {
            Sweeper::resume(Sweep::find(&lab.sessions, &name).context("the sweep is gone")?)?.detach()?;
            post.send(Message::Notice("the sweep goes on".into()));
        }
        Chore::Report(runs) => {
            let names = Vec::from_iter(runs.iter().map(|run| run.folder.display().to_string()));
            let (folder, _) = lab.report(&names, None, None, &|_, _| Ok(()))?;
            post.send(Message::Notice(format!("figures, CSV and TensorBoard events are in {}", folder.display())));
        }
        Chore::Request(run, request) => run.request(request)?,
        Chore::Resume(run) if run.is_live() => run.withdraw(Request::Pause)?,
        Chore::Resume(run) => lab.train_in_background(&run)?,
        Chore::AwaitEnd(run) => {
            while run.is_requested(Request::Stop) && run.is_live() {
                thread::sleep(Duration::from_millis(20));
            }
        }
    }
    Ok(())
}

fn retrain(lab: &Lab, request: &ReviewRequest) -> Result<Started> {
    let run = lab.create_corrected(request)?;
    lab.train_in_background(&run)?;
    Ok(Started::Corrected(run, lab.sessions.run_of_model(Some(&request.model))))
}

fn launch(lab: &Lab, Launch { kind, paths, mut fields }: Launch) -> Result<Started> {
    let mut data = Vec::from_iter(paths.into_iter().map(PathBuf::from));
    let (name, config) = (fields.remove("name"), fields.remove("config").map(PathBuf::from));
    let run = match kind {
        LaunchKind::Task(task) => lab.create(&RunRequest {
            task,
            data,
            name,
            config,
            settings: Overrides::from_flags(&fields)?,
            resume: false,
        })?,
        LaunchKind::Demo => lab.create_demo(&RunRequest {
            task: TaskKind::Ner,
            data,
            name,
            config,
            settings: Overrides::default(),
            resume: false,
        })?,
        LaunchKind::Sweep => {
            let models =
                fields.get("models").into_iter().flat_map(|names| names.split(',')).map(|name| name.trim().into());
            let seeds =
                fields.get("seeds").map(|seeds| seeds.parse().context("seeds must be a whole number")).transpose()?;
            let request =
                SweepRequest { file: data.remove(0), data, models: models.collect(), seeds, ..SweepRequest::default() };
            let sweeper = lab.sweeper(&request, name)?;
            let name = sweeper.sweep.name.clone();
            return sweeper.detach().map(|_| Started::Sweep(name));
        }
    };
    lab.train_in_background(&run).map(|()| Started::Run(run))
}

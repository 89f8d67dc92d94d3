//! The workbench. [`update`] turns a message into a new state and effects, [`view`] draws the state, and only
//! [`outside`] touches the terminal, the disk or a model.

mod action;
mod asked;
mod chore;
mod dialogs;
mod editor;
mod field;
mod header;
mod keys;
mod layout;
mod listing;
mod messages;
mod outside;
mod paint;
mod panes;
mod reader;
mod state;
#[cfg(test)]
mod tests;
mod trace;
mod update;
mod view;

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::Result;

use crate::Lab;
use crate::display::{grouped, printable};
use crate::lab::{ReviewRequest, Suspects};
use crate::run::{Run, Sessions, Status, Worker};
use paint::Theme;
use state::State;

/// Opens the workbench on `run`, or else on the most recent run. `worker` trains that run in this process.
pub fn open(lab: &Lab, run: Option<Run>, worker: Option<Worker>) -> Result<()> {
    open_with(lab, run, worker, |_| {})
}

/// The same, with a document over the panes.
pub fn open_document(lab: &Lab, run: Option<Run>, file: String) -> Result<()> {
    open_with(lab, run, None, |state| reader::open(state, file))
}

/// The same, with labels to correct over the panes.
pub fn open_editor(lab: &Lab, request: ReviewRequest, found: Suspects) -> Result<()> {
    open_with(lab, lab.sessions.run_of_model(Some(&request.model)), None, |state| {
        editor::open(state, request, Some(found))
    })
}

fn open_with(lab: &Lab, run: Option<Run>, worker: Option<Worker>, prepare: impl FnOnce(&mut State)) -> Result<()> {
    let sessions = &lab.sessions;
    let own_run = run.clone().filter(|_| worker.is_some());
    let run = if run.is_some() { run } else { sessions.runs()?.into_iter().next() };
    let mut state = State::new(Theme::from_environment(), run, own_run.clone());
    prepare(&mut state);
    // Even a fault in the workbench lets the worker save.
    let shown = catch_unwind(AssertUnwindSafe(|| outside::show(lab, &mut state)));
    let trained = worker.map_or(Ok(()), |worker| {
        worker.stop();
        worker.join()
    });
    let watched = state.run.filter(|run| Some(run) != own_run.as_ref());
    for run in own_run.iter().chain(&watched) {
        if let Ok(line) = status_line(sessions, run) {
            // The terminal may have gone.
            writeln!(io::stderr(), "{}", printable(&line)).ok();
        }
    }
    trained.and(shown.unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Where the run stands, and the command that takes it further.
fn status_line(sessions: &Sessions, run: &Run) -> Result<String> {
    let (status, step) = run.standing()?;
    let is_usual = sessions.folder == std::env::var_os("NOMOLAB_SESSIONS").unwrap_or("sessions".into());
    let by_name = is_usual && Run::at(&sessions.folder.join(&run.name)).as_ref() == Some(run);
    let name = if by_name { run.name.as_str().into() } else { run.folder.to_string_lossy() };
    let is_one_word = name.chars().all(|letter| letter.is_alphanumeric() || "/._-+=,@".contains(letter));
    let name = if is_one_word { name.into_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    let (advice, command) = match status {
        Status::Running => ("watch it with", "attach"),
        Status::Finished | Status::Failed => ("see it again with", "attach"),
        Status::Paused | Status::Stopped | Status::Dead => ("continue it with", "resume"),
    };
    Ok(format!("{}: {status} at step {}; {advice} `nomolab {command} {name}`", run.name, grouped(step)))
}

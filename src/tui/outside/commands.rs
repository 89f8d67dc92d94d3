//! Work that is left to the command line, so that its checks and its messages are the only ones.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::paths::expand;
use super::{Post, attempt};
use crate::run::{Run, Sessions};
use crate::tui::messages::{Message, Outcome, Started};

/// Starts `nomolab ARGUMENTS --json`, and when it ends sends what `tell` makes of its result.
fn command(
    (sessions, post): (&Sessions, &Post),
    arguments: impl IntoIterator<Item = OsString>,
    tell: impl FnOnce(Outcome<Value>) -> Message + Send + 'static,
) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--json").arg("--sessions").arg(&sessions.folder).args(arguments);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let (process, post) = (command.spawn(), post.clone());
    let wait = move || {
        let output = process.context("cannot start nomolab")?.wait_with_output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        // The error's own paragraph, without the notes before it or the usage after it.
        let error = said.split_once("error: ").map_or(&*said, |(_, error)| error).split("\n\n").next();
        ensure!(output.status.success(), "{}", error.unwrap_or_default().trim());
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    thread::Builder::new().name("command".into()).spawn(move || post.send(tell(attempt(wait))))?;
    Ok(())
}

pub fn start(sessions: &Sessions, post: &Post, arguments: &[String]) -> Result<()> {
    // No shell is there to read `~`.
    let argument = |argument: &String| match argument.split_once('=').filter(|_| argument.starts_with("--")) {
        Some((flag, value)) => OsString::from_iter([format!("{flag}=").into(), expand(value).into_os_string()]),
        None => expand(argument).into(),
    };
    let runs = sessions.clone();
    let started = move |result: Value| match result["sweep"].as_str() {
        Some(sweep) => Ok(Started::Sweep(sweep.into())),
        None => attempt(|| runs.run(result["run"].as_str().unwrap_or_default())).map(Started::Run),
    };
    command((sessions, post), arguments.iter().map(argument), |result| Message::Started(result.and_then(started)))
}

pub fn resume_sweep(sessions: &Sessions, post: &Post, name: &str) -> Result<()> {
    let tell = |result: Outcome<Value>| Message::Notice(result.err().unwrap_or("the sweep goes on".into()));
    command((sessions, post), ["resume", "--detach", name].map(OsString::from), tell)
}

pub fn report(sessions: &Sessions, post: &Post, runs: &[Run]) -> Result<()> {
    let written = |result: Value| {
        format!("figures, CSV and TensorBoard events are in {}", result["report"].as_str().unwrap_or_default())
    };
    let arguments = ["report".into()].into_iter().chain(runs.iter().map(|run| run.folder.clone().into()));
    command((sessions, post), arguments, move |result| Message::Notice(result.map_or_else(|error| error, written)))
}

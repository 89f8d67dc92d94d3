//! The thread that changes things on the disk.

use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use super::{Post, attempt, commands, serve};
use crate::run::{Prompts, Request, Sessions};
use crate::tui::messages::{Chore, Message};

pub fn start(sessions: Sessions, post: Post) -> Result<(Sender<Chore>, JoinHandle<()>)> {
    serve("chores", move |chores| {
        let recalled = attempt(|| Prompts::Asked.read(&sessions));
        post.send(recalled.map_or_else(Message::Notice, Message::Recalled));
        for error in chores.into_iter().filter_map(|chore| attempt(|| perform(&sessions, &post, chore)).err()) {
            post.send(Message::Notice(error));
        }
    })
}

fn perform(sessions: &Sessions, post: &Post, chore: Chore) -> Result<()> {
    match chore {
        Chore::Add(prompts, prompt) => prompts.add(sessions, &prompt),
        Chore::Remove(prompts, prompt) => prompts.remove(sessions, &prompt),
        Chore::Start(arguments) => commands::start(sessions, post, &arguments),
        Chore::ResumeSweep(name) => commands::resume_sweep(sessions, post, &name),
        Chore::Report(runs) => commands::report(sessions, post, &runs),
        Chore::Request(run, request) => run.request(request),
        Chore::Resume(run) if run.is_live() => run.withdraw(Request::Pause),
        Chore::Resume(run) => run.start_in_background(sessions),
        Chore::AwaitEnd(run) => {
            while run.is_requested(Request::Stop) && run.is_live() {
                thread::sleep(Duration::from_millis(20));
            }
            Ok(())
        }
    }
}

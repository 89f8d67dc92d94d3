//! The thread that changes things on the disk.

use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use super::{Post, attempt, serve};
use crate::run::{Request, Sessions};
use crate::tui::messages::{Chore, Message};

pub fn start(sessions: Sessions, post: Post) -> Result<(Sender<Chore>, JoinHandle<()>)> {
    serve("chores", move |chores| {
        for error in chores.into_iter().filter_map(|chore| attempt(|| perform(&sessions, chore)).err()) {
            post.send(Message::Notice(error));
        }
    })
}

fn perform(sessions: &Sessions, chore: Chore) -> Result<()> {
    match chore {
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

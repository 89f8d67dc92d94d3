//! The event loop, and the threads that do what must not hold up a frame.

mod chores;
mod journals;
mod paths;
pub mod probes;
mod terminal;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{Event, MouseEventKind};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::asked::Outcome;
use super::messages::{Effect, Message};
use super::state::State;
use super::update::{needs, update};
use crate::Lab;
use terminal::Screen;

/// The way back to the event loop.
#[derive(Clone)]
struct Post(UnboundedSender<Message>);

impl Post {
    fn send(&self, message: Message) {
        // After the workbench has closed there is nobody to tell.
        self.0.send(message).ok();
    }
}

/// Runs `work`, turning its error or its panic into words.
fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Outcome<T> {
    crate::ranks::caught(work).map_err(|error| format!("{error:#}"))
}

/// Starts a thread that serves a queue of its own.
fn serve<T: Send + 'static>(
    name: &str,
    work: impl FnOnce(Receiver<T>) + Send + 'static,
) -> Result<(Sender<T>, JoinHandle<()>)> {
    let (sender, queue) = mpsc::channel();
    Ok((sender, thread::Builder::new().name(name.into()).spawn(move || work(queue))?))
}

/// Shows the workbench until the user quits, a signal comes or the terminal goes.
pub fn show(lab: &Lab, state: &mut State) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run(lab, state))
}

async fn run(lab: &Lab, state: &mut State) -> Result<()> {
    let (mut hang_up, mut interrupt) = (signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?);
    let (mut terminate, mut quit) = (signal(SignalKind::terminate())?, signal(SignalKind::quit())?);
    let (post, mut inbox) = unbounded_channel();
    let post = Post(post);
    let journals = journals::start(lab.sessions.clone(), post.clone())?;
    let probes = probes::Probes::start(lab, &post)?;
    let (chores, doing_chores) = chores::start(lab.clone(), post.clone())?;
    crate::data::hub::hide_progress();
    let mut screen = Screen::open(post)?;
    let second = Duration::from_secs(1);
    let mut clock = interval_at(Instant::now() + second, second);
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);

    let (mut effects, mut is_stale) = (needs(state), true);
    let result = 'showing: loop {
        let mut waiting = std::collections::VecDeque::from(std::mem::take(&mut effects));
        while let Some(effect) = waiting.pop_front() {
            // A thread's queue closes only when the workbench does.
            match effect {
                Effect::Follow(runs) => drop(journals.send(runs)),
                Effect::Inspect(question) => probes.tokenizer.send(question),
                Effect::Fill(question) => probes.model.send(question),
                Effect::Read(question) => probes.document.send(question),
                Effect::Review(question) => probes.review.send(question),
                Effect::Suspect(request) => probes.suspects.send(request),
                Effect::Decide(file, decision) => waiting.extend(update(state, probes::decide(&file, decision))),
                Effect::Complete(question) => probes.completion.send(question),
                Effect::Chore(chore) => drop(chores.send(chore)),
                Effect::Copy(text) => screen.copy(&text),
                Effect::Quit => break 'showing Ok(()),
            }
        }
        // Text that arrives in a rush is drawn once. Other keys act on what the last frame showed.
        if is_stale && (inbox.is_empty() || !state.is_typing()) {
            if let Err(error) = screen.draw(state) {
                break if Screen::is_gone() { Ok(()) } else { Err(error) };
            }
            is_stale = false;
        }
        let message = tokio::select! {
            Some(message) = inbox.recv() => message,
            _ = clock.tick() => if Screen::is_gone() { break Ok(()) } else { Message::Tick },
            _ = hang_up.recv() => break Ok(()),
            _ = interrupt.recv() => break Ok(()),
            _ = terminate.recv() => break Ok(()),
            _ = quit.recv() => break Ok(()),
        };
        is_stale |= match &message {
            Message::Tick => state.notice.is_some(),
            Message::Terminal(Event::Mouse(mouse)) => mouse.kind != MouseEventKind::Moved,
            _ => true,
        };
        effects = update(state, message);
    };
    drop((screen, chores));
    // Waiting for a run to save may take a while, and a signal ends the wait.
    while !doing_chores.is_finished() {
        tokio::select! {
            () = tokio::time::sleep(Duration::from_millis(5)) => {}
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        }
    }
    result
}

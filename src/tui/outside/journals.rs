//! The thread that reads the disk: the journals of the runs that are shown, and the list of all runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Post, attempt, serve};
use crate::run::{Prompts, Run, Sessions, Watcher};
use crate::sweep::Sweep;
use crate::tui::listing::{Listed, Listing};
use crate::tui::messages::Message;
use crate::tui::trace::Trace;

/// Each look at a live run costs a frame, and so bytes on the connection.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
const BETWEEN_LISTINGS: Duration = Duration::from_secs(2);

struct Followed {
    run: Run,
    watcher: Watcher,
    is_live: bool,
}

impl Followed {
    fn load(run: Run, post: &Post) -> Self {
        let complain = |error: &String| post.send(Message::Notice(error.clone()));
        let mut watcher = Watcher::new(&run);
        let mut trace = Trace::new(run.clone(), attempt(|| run.config()).inspect_err(complain).ok());
        let is_live = attempt(|| watcher.poll(|event| trace.apply(event))).inspect_err(complain).unwrap_or(false);
        trace.is_live = is_live;
        post.send(Message::Loaded(Box::new(trace)));
        Self { run, watcher, is_live }
    }

    fn look(&mut self, post: &Post) {
        let mut events = Vec::new();
        let looked = attempt(|| self.watcher.poll(|event| events.push(event)));
        let is_live = looked.inspect_err(|error| post.send(Message::Notice(error.clone()))).unwrap_or(false);
        if std::mem::replace(&mut self.is_live, is_live) != is_live || !events.is_empty() {
            post.send(Message::Grew { folder: self.run.folder.clone(), events, is_live });
        }
    }
}

/// Lists the runs, reading only those whose journals have changed.
#[derive(Default)]
struct Lister {
    /// With the journal's size, and whether the run was live.
    known: HashMap<PathBuf, ((u64, bool), Listed)>,
}

impl Lister {
    fn list(&mut self, sessions: &Sessions) -> Result<Listing> {
        Ok(Listing {
            runs: sessions.runs()?.into_iter().filter_map(|run| self.describe(run).ok()).collect(),
            sweeps: Sweep::list(sessions).iter().filter_map(|sweep| sweep.read().ok()).collect(),
            pinned: Prompts::Pinned.read(sessions)?,
        })
    }

    fn describe(&mut self, run: Run) -> Result<Listed> {
        let stamp = (run.journal().metadata().map_or(0, |file| file.len()), run.is_live());
        if let Some((_, listed)) = self.known.get(&run.folder).filter(|(known, _)| *known == stamp) {
            return Ok(listed.clone());
        }
        let (config, (mut history, status)) = (run.config()?, run.recent()?);
        let earlier = self.known.remove(&run.folder).and_then(|(_, listed)| listed.dev);
        let dev = history.evaluations.pop().map(|evaluated| evaluated.dev).or(earlier);
        let listed =
            Listed { run, task: config.job.kind, status, step: history.step, parent: config.job.settings.model, dev };
        self.known.insert(listed.run.folder.clone(), (stamp, listed.clone()));
        Ok(listed)
    }
}

/// The queue takes the runs to follow.
pub fn start(sessions: Sessions, post: Post) -> Result<Sender<Vec<Run>>> {
    Ok(serve("journals", move |requests| read(&sessions, &post, &requests))?.0)
}

fn read(sessions: &Sessions, post: &Post, requests: &Receiver<Vec<Run>>) {
    let (mut followed, mut lister) = (Vec::<Followed>::new(), Lister::default());
    let (mut listing, mut next_listing, mut wait) = (Ok(Listing::default()), Instant::now(), Duration::from_millis(20));
    loop {
        match requests.recv_timeout(wait) {
            Ok(runs) => {
                followed.retain(|followed| runs.contains(&followed.run));
                for run in runs {
                    if followed.iter().all(|followed| followed.run != run) {
                        followed.push(Followed::load(run, post));
                    }
                }
            }
            Err(RecvTimeoutError::Timeout) => followed.iter_mut().for_each(|followed| followed.look(post)),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        wait = BETWEEN_LOOKS;
        if Instant::now() >= next_listing {
            let fresh = attempt(|| lister.list(sessions));
            if fresh != listing {
                post.send(fresh.clone().map_or_else(Message::Notice, Message::Listed));
            }
            (listing, next_listing) = (fresh, Instant::now() + BETWEEN_LISTINGS);
        }
    }
}

//! The thread that trains a run, from claiming it to saying how it ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};

use super::journal::JournalWriter;
use super::recorder::Recorder;
use super::usage::Meter;
use super::workspace::OpenRun;
use super::{Claim, Event, FORMAT, Sessions, Start, Status, sharing};
use crate::data::atomic;
use crate::ranks::{self, ALONE, Stop, caught};
use crate::task::{ModelKind, Prepared, Workspace};
use crate::train::{Outline, Position, train};

pub struct Worker {
    thread: JoinHandle<Result<()>>,
    interrupt: Arc<AtomicBool>,
}

impl Worker {
    /// Starts the run, or takes it up at its latest checkpoint. Setting `interrupt` makes it save and stop.
    pub(crate) fn start(claim: Claim, sessions: Sessions, interrupt: Arc<AtomicBool>) -> Result<Self> {
        let (run, journal) = (claim.run.clone(), Some(JournalWriter::open(&claim.run.journal())?));
        let open = OpenRun { run, sessions, journal, interrupt: interrupt.clone(), reported: Default::default() };
        let time = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        open.record(&Event::Opened { format: FORMAT, time })?;
        // A pool of its own, so that a probe in this process never waits behind a step.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads())
            .thread_name(|index| format!("train-{index}"))
            .build()?;
        let work = move || {
            let _claim = claim;
            pool.install(|| conclude(&open))
        };
        Ok(Self { thread: thread::Builder::new().name("worker".into()).spawn(work)?, interrupt })
    }

    pub fn stop(&self) {
        self.interrupt.store(true, Ordering::Relaxed);
    }

    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits for the end. The error is why the run failed.
    pub fn join(self) -> Result<()> {
        self.thread.join().unwrap_or_else(|_| Err(anyhow!("the worker panicked")))
    }
}

fn conclude(open: &OpenRun) -> Result<()> {
    let mut position = Position::default();
    let result = caught(|| work(open, &mut position));
    let (status, result) = match result {
        Ok(()) => (Status::Finished, Ok(())),
        Err(error) if error.is::<Stop>() => (Status::Stopped, Ok(())),
        Err(error) => (Status::Failed, Err(error)),
    };
    let reason = result.as_ref().err().map(|error| format!("{error:#}"));
    // There is one only if someone probed the run.
    std::fs::remove_file(open.run.snapshot()).ok();
    // Another machine must see this before it sees that the worker has left.
    result.and(open.record(&Event::Ended { status, step: position.step, reason })).and(open.sync())
}

fn work(open: &OpenRun, position: &mut Position) -> Result<()> {
    let run = &open.run;
    for folder in [run.folder.clone(), run.model(), run.checkpoints()] {
        atomic::remove_partial_files(&folder)?;
    }
    let config = run.config()?;
    let Prepared { mut learner, position: saved, cadence } = config.job.task.prepare(config.inputs(), open)?;
    *position = saved.clone();
    let Outline { steps, steps_per_epoch, device, is_on_gpu, parameters } = learner.outline();
    let mut recorder = Recorder::new(open, cadence, learner.fingerprint(), saved, Meter::new(is_on_gpu))?;
    let mut ranks = ranks::world();
    if ranks.are_several() && config.job.task.profile().kind == ModelKind::Bag {
        open.note("only networks are shared out, so the other ranks stay idle".into())?;
        ranks = &ALONE;
    }
    let result = sharing::lead(ranks, open, || {
        sharing::meet(ranks, &mut *learner, position)?;
        let (step, ranks) = (position.step, ranks.machines.clone());
        open.record(&Event::Started(Start { step, steps, steps_per_epoch, device, parameters, ranks }))?;
        train(&mut *learner, cadence, position, &mut recorder)
    });
    // After a failure the weights may be spoilt, so the last checkpoint stays the latest.
    if result.as_ref().err().is_none_or(|error| error.is::<Stop>()) {
        recorder.save(position, learner.model())?;
    }
    recorder.settle().and(result)
}

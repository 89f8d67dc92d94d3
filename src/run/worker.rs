//! The thread that trains a run, from claiming it to saying how it ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};

use super::journal::Writer;
use super::prompts::Pins;
use super::recorder::{Recorder, Reporter, Stop};
use super::setup::Setup;
use super::usage::Meter;
use super::{Answerer, Claim, Event, FORMAT, Sessions, Start, Status};
use crate::data::atomic;
use crate::settings::TaskKind;
use crate::train::{Position, Schedule, train};

pub struct Worker {
    thread: JoinHandle<Result<()>>,
    interrupt: Arc<AtomicBool>,
}

impl Worker {
    /// Starts the run, or takes it up at its latest checkpoint. Setting `interrupt` makes it save and stop.
    pub fn start(claim: Claim, sessions: Sessions, interrupt: Arc<AtomicBool>, answer: Answerer) -> Result<Self> {
        let run = claim.run().clone();
        let pins = Pins { sessions: sessions.clone(), answer };
        let reporter = Reporter { journal: Writer::open(&run.journal())?, run, interrupt: interrupt.clone(), pins };
        let time = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        reporter.journal.write(&Event::Opened { format: FORMAT, time })?;
        // A pool of its own, so that a probe in this process never waits behind a step.
        let pool = rayon::ThreadPoolBuilder::new().thread_name(|index| format!("train-{index}")).build()?;
        let work = move || {
            let _claim = claim;
            pool.install(|| conclude(&reporter, &sessions))
        };
        Ok(Self { thread: thread::Builder::new().name("worker".into()).spawn(work)?, interrupt })
    }

    pub fn stop(&self) {
        self.interrupt.store(true, Ordering::Relaxed);
    }

    /// Waits for the end. The error is why the run failed.
    pub fn join(self) -> Result<()> {
        self.thread.join().unwrap_or_else(|_| Err(anyhow!("the worker panicked")))
    }
}

fn conclude(reporter: &Reporter, sessions: &Sessions) -> Result<()> {
    let mut position = Position::default();
    let result = catch_unwind(AssertUnwindSafe(|| work(reporter, sessions, &mut position))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("a fault in nomolab: {}", message.unwrap_or("it panicked")))
    });
    let (status, result) = match result {
        Ok(()) => (Status::Finished, Ok(())),
        Err(error) if error.is::<Stop>() => (Status::Stopped, Ok(())),
        Err(error) => (Status::Failed, Err(error)),
    };
    let reason = result.as_ref().err().map(|error| format!("{error:#}"));
    // There is one only if someone probed the run.
    std::fs::remove_file(reporter.run.snapshot()).ok();
    result.and(reporter.journal.write(&Event::Ended { status, step: position.step, reason }))
}

fn work(reporter: &Reporter, sessions: &Sessions, position: &mut Position) -> Result<()> {
    let run = &reporter.run;
    for folder in [run.folder.clone(), run.model(), run.checkpoints()] {
        atomic::sweep(&folder)?;
    }
    let mut config = run.config()?;
    let (mut model, task, saved) = Setup { run, config: &config, sessions, reporter }.prepare()?;
    *position = saved.clone();
    config.placement().idle_card(&model.layout).map_or(Ok(()), |note| reporter.note(note))?;

    if config.settings.eval_every.is_none() {
        let Schedule { steps, steps_per_epoch, .. } = Schedule::new(&config.settings, task.examples());
        config.settings.eval_every = Some(match config.task {
            TaskKind::Pretrain => (steps / 20).clamp(100, 1000),
            TaskKind::Ner | TaskKind::Topics => steps_per_epoch.div_ceil(2),
        });
        run.write_config(&config)?;
    }
    let schedule = Schedule::new(&config.settings, task.examples());
    reporter.journal.write(&Event::Started(Start {
        step: position.step,
        steps: schedule.steps,
        steps_per_epoch: schedule.steps_per_epoch,
        device: model.network.store().description(),
        parameters: model.layout.size() as u64,
    }))?;

    let meter = Meter::new(model.network.store().description().starts_with("cuda"));
    let mut recorder = Recorder::new(reporter, &config.settings, task.fingerprint(), saved, meter);
    let result = train(&mut model, task.as_ref(), &schedule, position, &mut recorder);
    // After a failure the weights may be spoilt, so the last checkpoint stays the latest.
    if result.as_ref().err().is_none_or(|error| error.is::<Stop>()) {
        recorder.save(position, &model)?;
    }
    recorder.settle().and(result)
}

//! The thread that trains a run, from claiming it to saying how it ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, anyhow};

use super::bag::BagLearner;
use super::journal::Writer;
use super::pins::Pins;
use super::recorder::{Recorder, Reporter, Stop};
use super::setup::Setup;
use super::usage::Meter;
use super::{Answerer, Claim, Event, FORMAT, Sessions, Start, Status};
use crate::data::atomic;
use crate::settings::{Settings, TaskKind};
use crate::train::{Descent, Learner, Position, Schedule, train};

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

/// Runs `work`, and makes an error of its panic.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("a fault in nomolab: {}", message.unwrap_or("it panicked")))
    })
}

fn conclude(reporter: &Reporter, sessions: &Sessions) -> Result<()> {
    let mut position = Position::default();
    let result = caught(|| work(reporter, sessions, &mut position));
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
    let setup = Setup { run, config: &config, sessions, reporter, also_in_train: Default::default() };
    if config.settings.method().is_bag() {
        let (mut learner, saved) = BagLearner::prepare(&setup)?;
        *position = saved;
        let (fingerprint, device) = (
            (learner.fingerprint, setup.also_in_train.get()),
            format!("cpu ({} threads)", rayon::current_num_threads()),
        );
        let start = Start { step: position.step, steps: learner.steps(), steps_per_epoch: 1, device, parameters: 0 };
        return record(reporter, &config.settings, (&mut learner, fingerprint), start, position);
    }
    let (mut model, task, saved) = setup.prepare()?;
    let also_in_train = setup.also_in_train.get();
    config = run.config()?;
    *position = saved;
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
    let start = Start {
        step: position.step,
        steps: schedule.steps,
        steps_per_epoch: schedule.steps_per_epoch,
        device: model.network.store().description(),
        parameters: model.layout.size() as u64,
    };
    let mut learner = Descent::new(&mut model, task.as_ref(), &schedule);
    record(reporter, &config.settings, (&mut learner, (task.fingerprint(), also_in_train)), start, position)
}

/// Trains a learner whose examples have this fingerprint, and leaves a checkpoint of where it got to.
fn record(
    reporter: &Reporter,
    settings: &Settings,
    (learner, fingerprint): (&mut dyn Learner, (u64, u64)),
    start: Start,
    position: &mut Position,
) -> Result<()> {
    let meter = Meter::new(start.device.starts_with("cuda"));
    reporter.journal.write(&Event::Started(start))?;
    let mut recorder = Recorder::new(reporter, settings, fingerprint, position.clone(), meter)?;
    let result = train(learner, settings, position, &mut recorder);
    // After a failure the weights may be spoilt, so the last checkpoint stays the latest.
    if result.as_ref().err().is_none_or(|error| error.is::<Stop>()) {
        recorder.save(position, learner.model())?;
    }
    recorder.settle().and(result)
}

//! The worker's side of a run's folder: it writes what training does, and heeds requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::journal::Writer;
use super::pins::Pins;
use super::usage::Meter;
use super::{Evaluated, Event, Request, Run, checkpoints};
use crate::metrics::Evaluation;
use crate::model::{Bits, State, Stored, Trained};
use crate::settings::Settings;
use crate::train::{Learner, Observer, Position, Step};

/// The error that carries a request to stop up through whatever was under way.
#[derive(Debug)]
pub struct Stop;

impl std::fmt::Display for Stop {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("stopped")
    }
}

impl std::error::Error for Stop {}

pub struct Reporter {
    pub run: Run,
    pub journal: Writer,
    /// Set by a signal, or by the workbench in this process.
    pub interrupt: Arc<AtomicBool>,
    pub pins: Pins,
}

impl Reporter {
    fn proceed(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) || self.run.is_requested(Request::Stop) {
            Err(Stop.into())
        } else {
            Ok(())
        }
    }

    pub fn note(&self, note: String) -> Result<()> {
        self.journal.write(&Event::Note(note))
    }

    /// Reports the progress of a stage before training, in hundredths, and lets it be stopped.
    pub fn stage(&self, stage: &'static str) -> impl Fn(u64, u64) -> Result<()> + Sync {
        let reported = AtomicU64::new(0);
        move |done, total| {
            let hundredths = done * 100 / total.max(1);
            if reported.fetch_max(hundredths + 1, Ordering::Relaxed) <= hundredths {
                self.journal.write(&Event::Preparing { stage: stage.into(), done: hundredths as f32 / 100.0 })?;
            }
            self.proceed()
        }
    }
}

/// Spaces out a chore so that it takes at most a hundredth of the time.
struct Pace {
    least: Duration,
    next: Instant,
}

impl Pace {
    fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    fn time(&mut self, chore: impl FnOnce() -> Result<()>) -> Result<()> {
        let started = Instant::now();
        chore()?;
        self.next = Instant::now() + self.least.max(100 * started.elapsed());
        Ok(())
    }
}

pub struct Recorder<'a> {
    reporter: &'a Reporter,
    settings: &'a Settings,
    fingerprint: u64,
    /// How many dev examples have a copy in train.
    also_in_train: u64,
    best: Option<Evaluated>,
    saved: Position,
    saving: Pace,
    /// The thread that is writing the checkpoint of `saved`.
    writing: Option<JoinHandle<Result<()>>>,
    snapshot_step: Option<u64>,
    snapshots: Pace,
    meter: Meter,
}

impl<'a> Recorder<'a> {
    pub fn new(
        reporter: &'a Reporter,
        settings: &'a Settings,
        (fingerprint, also_in_train): (u64, u64),
        saved: Position,
        meter: Meter,
    ) -> Result<Self> {
        let best = reporter.run.history()?.0.best().cloned();
        let five_minutes = Duration::from_secs(300);
        let saving = Pace { least: five_minutes, next: Instant::now() + five_minutes };
        let snapshots = Pace { least: Duration::from_secs(1), next: Instant::now() };
        Ok(Self {
            reporter,
            settings,
            fingerprint,
            also_in_train,
            best,
            saved,
            saving,
            writing: None,
            snapshot_step: None,
            snapshots,
            meter,
        })
    }

    /// Makes a checkpoint. That of a model on a GPU is only begun: [`Recorder::settle`] waits for it.
    pub fn save(&mut self, position: &Position, model: &dyn Trained) -> Result<()> {
        if *position == self.saved {
            return Ok(());
        }
        self.settle()?;
        let Reporter { run, journal, .. } = self.reporter;
        journal.sync()?;
        self.saved = position.clone();
        let (run, position, keep) = (run.clone(), position.clone(), self.settings.keep);
        let about = (self.fingerprint, self.best.clone());
        let write = move |state: State| checkpoints::save(&run, &state, &position, about, keep);
        self.saving.time(|| match model.state()?.detach() {
            Ok(copy) => {
                self.writing = Some(thread::Builder::new().name("checkpoint".into()).spawn(move || write(copy))?);
                Ok(())
            }
            Err(state) => write(state).and_then(|()| journal.write(&Event::Saved { step: self.saved.step })),
        })
    }

    /// Waits until the checkpoint that is being written, if any, is safe on the disk.
    pub fn settle(&mut self) -> Result<()> {
        let Some(writing) = self.writing.take() else { return Ok(()) };
        writing.join().map_err(|_| anyhow!("a fault in nomolab: writing a checkpoint panicked"))??;
        self.reporter.journal.write(&Event::Saved { step: self.saved.step })
    }

    fn is_save_due(&self, step: u64) -> bool {
        self.settings.save_every.map_or(self.saving.is_due(), |every| step.is_multiple_of(every))
    }

    /// Answers requests for a checkpoint or a snapshot.
    fn serve(&mut self, position: &Position, model: &dyn Trained, is_paused: bool) -> Result<()> {
        let run = &self.reporter.run;
        if run.is_requested(Request::Save) {
            run.withdraw(Request::Save)?;
            self.save(position, model)?;
        }
        let is_stale = self.snapshot_step != Some(position.step) && (is_paused || self.snapshots.is_due());
        if is_stale && run.is_requested(Request::Snapshot) {
            run.withdraw(Request::Snapshot)?;
            self.snapshot_step = Some(position.step);
            let write = || model.weights(Bits::Sixteen)?.write(&run.snapshot(), ("step", position.step.to_string()));
            // A viewer's wish must not end the run.
            if let Err(error) = self.snapshots.time(write) {
                self.snapshots.next = Instant::now() + self.saving.least;
                self.reporter.note(format!("cannot write a snapshot: {error:#}"))?;
            }
        }
        Ok(())
    }
}

impl Observer for Recorder<'_> {
    fn proceed(&self) -> Result<()> {
        self.reporter.proceed()
    }

    fn stepped(&mut self, step: Step) -> Result<()> {
        if self.writing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.settle()?;
        }
        self.reporter.journal.write(&Event::Step(step))?;
        self.meter.read(step.step).map_or(Ok(()), |usage| self.reporter.journal.write(&Event::Used(usage)))
    }

    fn noted(&mut self, note: String) -> Result<()> {
        self.reporter.note(note)
    }

    fn evaluated(&mut self, step: u64, dev: Evaluation, best: bool, learner: &mut dyn Learner) -> Result<()> {
        let evaluated = Evaluated { step, best, dev: Evaluation { also_in_train: self.also_in_train, ..dev } };
        if best {
            self.best = Some(evaluated.clone());
            Stored::save_weights(&self.reporter.run.model(), &learner.model().weights(Bits::ThirtyTwo)?)?;
        }
        self.reporter.journal.write(&Event::Evaluated(evaluated))?;
        let Reporter { run, journal, pins, .. } = self.reporter;
        let answers = learner.network().map(|model| pins.ask(run, step, model));
        answers.iter().flatten().try_for_each(|event| journal.write(event))
    }

    fn wants_rest(&self, step: u64) -> bool {
        let is_requested = |request| self.reporter.run.is_requested(request);
        self.is_save_due(step)
            || is_requested(Request::Save)
            || is_requested(Request::Pause)
            || (self.snapshots.is_due() && is_requested(Request::Snapshot))
    }

    fn rest(&mut self, position: &Position, model: &dyn Trained) -> Result<()> {
        let Reporter { run, journal, .. } = self.reporter;
        if self.is_save_due(position.step) {
            self.save(position, model)?;
        }
        self.serve(position, model, false)?;
        if run.is_requested(Request::Pause) {
            self.save(position, model)?;
            self.settle()?;
            journal.write(&Event::Paused)?;
            while run.is_requested(Request::Pause) {
                self.proceed()?;
                self.serve(position, model, true)?;
                thread::sleep(Duration::from_millis(100));
            }
            journal.write(&Event::Continued)?;
        }
        self.proceed()
    }
}

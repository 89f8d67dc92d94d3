//! The worker's side of a run's folder: it writes what training does, and serves requests.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::checkpoints::{self, Metadata};
use super::usage::{Meter, Usage};
use super::workspace::OpenRun;
use super::{Answered, Evaluated, Event, FORMAT, Prompts, Request};
use crate::data::splits::Split;
use crate::metrics::Evaluation;
use crate::model::{Bits, Stored, Trained, TrainingState};
use crate::task::Workspace;
use crate::train::{Cadence, Learner, Observer, Position, Step};

/// Spaces out a recurring job so that it takes at most a hundredth of the time.
struct Pace {
    least: Duration,
    next: Instant,
}

impl Pace {
    fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    fn time(&mut self, job: impl FnOnce() -> Result<()>) -> Result<()> {
        let started = Instant::now();
        job()?;
        self.next = Instant::now() + self.least.max(100 * started.elapsed());
        Ok(())
    }
}

pub struct Recorder<'a> {
    open: &'a OpenRun,
    cadence: Cadence,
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
    pub fn new(open: &'a OpenRun, cadence: Cadence, fingerprint: u64, saved: Position, meter: Meter) -> Result<Self> {
        let best = open.run.history()?.0.best().cloned();
        // A run of format 1 that has no checkpoint yet can't tell.
        let also_in_train = open.run.recorded_splits().and_then(|splits| splits.also_in_train(Split::Dev)).unwrap_or(0);
        if also_in_train > 0 {
            open.note(format!("{also_in_train} of the dev examples are also in the training data"))?;
        }
        let five_minutes = Duration::from_secs(300);
        let saving = Pace { least: five_minutes, next: Instant::now() + five_minutes };
        let snapshots = Pace { least: Duration::from_secs(1), next: Instant::now() };
        Ok(Self {
            open,
            cadence,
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
        let run = &self.open.run;
        self.open.sync()?;
        self.saved = position.clone();
        let (run, position, keep) = (run.clone(), position.clone(), self.cadence.keep);
        let metadata = Metadata { format: FORMAT, position, fingerprint: self.fingerprint, best: self.best.clone() };
        let write = move |state: TrainingState| checkpoints::save(&run, &state, &metadata, keep);
        self.saving.time(|| match model.state()?.detach() {
            Ok(copy) => {
                self.writing = Some(thread::Builder::new().name("checkpoint".into()).spawn(move || write(copy))?);
                Ok(())
            }
            Err(state) => write(state).and_then(|()| self.open.record(&Event::Saved { step: self.saved.step })),
        })
    }

    /// Waits until the checkpoint that is being written, if any, is safe on the disk.
    pub fn settle(&mut self) -> Result<()> {
        let Some(writing) = self.writing.take() else { return Ok(()) };
        writing.join().map_err(|_| anyhow!("a fault in nomolab: writing a checkpoint panicked"))??;
        self.open.record(&Event::Saved { step: self.saved.step })
    }

    fn is_save_due(&self, step: u64) -> bool {
        self.cadence.save_every.map_or(self.saving.is_due(), |every| step.is_multiple_of(every))
    }

    /// Answers requests for a checkpoint or a snapshot.
    fn serve(&mut self, position: &Position, model: &dyn Trained, is_paused: bool) -> Result<()> {
        let run = &self.open.run;
        if run.is_requested(Request::Save) {
            run.withdraw(Request::Save)?;
            self.save(position, model)?;
        }
        let is_stale = self.snapshot_step != Some(position.step) && (is_paused || self.snapshots.is_due());
        if is_stale && run.is_requested(Request::Snapshot) {
            run.withdraw(Request::Snapshot)?;
            self.snapshot_step = Some(position.step);
            let write = || model.weights(Bits::Sixteen)?.write(&run.snapshot(), ("step", position.step.to_string()));
            // A viewer's request must not end the run.
            if let Err(error) = self.snapshots.time(write) {
                self.snapshots.next = Instant::now() + self.saving.least;
                self.open.note(format!("cannot write a snapshot: {error:#}"))?;
            }
        }
        Ok(())
    }
}

impl Observer for Recorder<'_> {
    fn proceed(&self) -> Result<()> {
        self.open.proceed()
    }

    fn stepped(&mut self, step: Step, learner: &mut dyn Learner) -> Result<()> {
        if self.writing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.settle()?;
        }
        self.open.record(&Event::Step(step))?;
        let Some(usage) = self.meter.read(step.step) else { return Ok(()) };
        let ranks = Some(learner.take_shares()).filter(|shares| shares.len() > 1).unwrap_or_default();
        self.open.record(&Event::Used(Usage { ranks, ..usage }))
    }

    fn noted(&mut self, note: String) -> Result<()> {
        self.open.note(note)
    }

    fn evaluated(&mut self, step: u64, dev: Evaluation, best: bool, learner: &mut dyn Learner) -> Result<()> {
        let dev = dev.with_also_in_train(self.also_in_train);
        if best {
            self.open.run.keep_answers(step, Split::Dev, None, &dev)?;
        }
        let evaluated = Evaluated { step, best, dev: Evaluation { answers: None, ..dev } };
        if best {
            self.best = Some(evaluated.clone());
            Stored::save_weights(&self.open.run.model(), &learner.model().weights(Bits::ThirtyTwo)?)?;
        }
        self.open.record(&Event::Evaluated(evaluated))?;
        // A prompt that fails gets a note, and never ends the run.
        let note = |error: anyhow::Error| Event::Note(format!("cannot answer a pinned prompt: {error:#}"));
        let answer = |prompt: String| {
            Some(learner.fill(&prompt)?.map_or_else(note, |masks| Event::Answered(Answered { step, prompt, masks })))
        };
        let answers = match Prompts::Pinned.read(&self.open.sessions) {
            Ok(prompts) => prompts.into_iter().filter_map(answer).collect(),
            Err(error) => vec![note(error)],
        };
        answers.iter().try_for_each(|event| self.open.record(event))
    }

    fn wants_rest(&self, step: u64) -> bool {
        let is_requested = |request| self.open.run.is_requested(request);
        self.is_save_due(step)
            || is_requested(Request::Save)
            || is_requested(Request::Pause)
            || (self.snapshots.is_due() && is_requested(Request::Snapshot))
    }

    fn rest(&mut self, position: &Position, model: &dyn Trained) -> Result<()> {
        let run = &self.open.run;
        if self.is_save_due(position.step) {
            self.save(position, model)?;
        }
        self.serve(position, model, false)?;
        if run.is_requested(Request::Pause) {
            self.save(position, model)?;
            self.settle()?;
            self.open.record(&Event::Paused)?;
            while run.is_requested(Request::Pause) {
                self.proceed()?;
                self.serve(position, model, true)?;
                thread::sleep(Duration::from_millis(100));
            }
            self.open.record(&Event::Continued)?;
        }
        self.proceed()
    }
}

//! The loop on a stand-in for a GPU, which reports late and has little memory.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{bail, ensure};

use super::*;
use crate::metrics::{MaskedScores, Scores};
use crate::model::{Architecture, BertConfig, Bits, Config, Dimensions, Head, Model, Network};
use crate::ops::cpu::Isa;
use crate::ops::{AdamW, Batch, Buffer, OutOfMemory, Param, Purpose, Store, TargetScore, UpdateResult};
use crate::settings::{Precision, Resolver};
use crate::task::pretrain::Masker;

const VOCABULARY: usize = 40;

struct Counting;

impl Objective for Counting {
    fn examples(&self) -> usize {
        30
    }

    fn classes(&self) -> usize {
        VOCABULARY
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        Masker::synthetic(VOCABULARY).push(&Vec::from_iter(5 + example as u32..9 + example as u32), 0.7, draw, batch);
    }

    fn evaluate(&self, _: &mut Model, _: Progress) -> Result<Evaluation> {
        Ok(Evaluation::new(1.0, Scores::Masked(MaskedScores { top1: 0.0, top5: 0.0 })))
    }

    fn fingerprint(&self) -> u64 {
        0
    }
}

struct StandIn {
    cpu: Box<dyn Network>,
    most_sequences: usize,
    outcomes: VecDeque<UpdateResult>,
}

impl Network for StandIn {
    /// Runs out of memory only after it has spoilt the gradients.
    fn accumulate(&mut self, batch: &Batch, dropout: f32, scale: f32) -> Result<()> {
        self.cpu.accumulate(batch, dropout, scale)?;
        ensure!(batch.bounds().len() - 1 <= self.most_sequences, OutOfMemory);
        Ok(())
    }

    fn encode(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        self.cpu.encode(batch)
    }

    fn logits(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        self.cpu.logits(batch)
    }

    fn score_targets(&mut self, batch: &Batch) -> Result<Vec<TargetScore>> {
        self.cpu.score_targets(batch)
    }

    fn store(&self) -> &dyn Store {
        self
    }

    fn store_mut(&mut self) -> &mut dyn Store {
        self
    }
}

impl Store for StandIn {
    fn description(&self) -> String {
        "a stand-in".into()
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        self.cpu.store().read(buffer, param)
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        self.cpu.store_mut().write(buffer, param, values)
    }

    fn update(&mut self, step: &AdamW) -> Result<UpdateResult> {
        self.cpu.store_mut().update(step)
    }

    fn submit(&mut self, step: &AdamW) -> Result<Option<UpdateResult>> {
        let outcome = self.update(step)?;
        self.outcomes.push_back(outcome);
        Ok(None)
    }

    fn collect(&mut self) -> Result<UpdateResult> {
        Ok(self.outcomes.pop_front().unwrap())
    }

    /// An update that is not finite only clears the gradients.
    fn discard(&mut self) -> Result<()> {
        self.write(Buffer::Gradients, Param { offset: 0, rows: 1, columns: 1 }, &[f32::NAN])?;
        let any = AdamW {
            step: 1,
            learning_rate: 0.0,
            beta1: 0.0,
            beta2: 0.0,
            epsilon: 1.0,
            weight_decay: 0.0,
            clip: 0.0,
            muon: None,
        };
        self.update(&any).map(drop)
    }
}

#[derive(Default)]
struct Log {
    passes: AtomicUsize,
    stop_at_pass: Option<usize>,
    steps: Vec<Step>,
    notes: Vec<String>,
    /// The weights at each rest, and at the end.
    states: Vec<(u64, Vec<u8>)>,
    error: Option<String>,
}

impl Observer for Log {
    fn proceed(&self) -> Result<()> {
        if self.stop_at_pass == Some(self.passes.fetch_add(1, Ordering::Relaxed)) {
            bail!("stopped");
        }
        Ok(())
    }

    fn stepped(&mut self, step: Step, _: &mut dyn Learner) -> Result<()> {
        self.steps.push(step);
        Ok(())
    }

    fn noted(&mut self, note: String) -> Result<()> {
        self.notes.push(note);
        Ok(())
    }

    fn evaluated(&mut self, _: u64, _: Evaluation, _: bool, _: &mut dyn Learner) -> Result<()> {
        Ok(())
    }

    fn wants_rest(&self, step: u64) -> bool {
        step == 2
    }

    fn rest(&mut self, position: &Position, model: &dyn Trained) -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        model.weights(Bits::ThirtyTwo)?.write(file.path(), ("step", String::new()))?;
        self.states.push((position.step, std::fs::read(file.path())?));
        Ok(())
    }
}

/// Five steps of six sequences: on the CPU, or on a stand-in with room for `most_sequences`.
fn run(most_sequences: Option<usize>, stop_at_pass: Option<usize>) -> Log {
    let shape = BertConfig {
        hidden_size: 16,
        intermediate_size: 16,
        ..BertConfig::roberta(Dimensions::new(2, 64, VOCABULARY))
    };
    let config = Config::new(Architecture::Bert(shape), Head::MaskedLm);
    let mut model = Model::on_cpu(config, Isa::choose(Precision::F32).unwrap(), Purpose::Training).unwrap();
    model.initialize(1).unwrap();
    if let Some(most_sequences) = most_sequences {
        model.network = Box::new(StandIn { cpu: model.network, most_sequences, outcomes: VecDeque::new() });
    }
    let (mut log, mut position) = (Log { stop_at_pass, ..Log::default() }, Position::default());
    let schedule = Schedule::new(Optimization::new(6, 2e-3, Some(Length::Steps(5))), 30);
    let (mut learner, cadence) = (
        Descent::new(model, Box::new(Counting), schedule),
        Cadence::resolve(&mut Resolver::new(&[], Default::default()), 0),
    );
    let result = train(&mut learner, cadence, &mut position, &mut log);
    log.error = result.err().map(|error| format!("{error:#}"));
    log.rest(&position, learner.model()).unwrap();
    log
}

#[test]
fn late_outcomes_change_nothing_and_their_seconds_do_not_overlap() {
    let (prompt, started, late) = (run(None, None), Instant::now(), run(Some(6), None));
    assert!(late.steps.iter().map(|step| step.seconds).sum::<f32>() <= started.elapsed().as_secs_f32());
    let untimed = |log: &Log| Vec::from_iter(log.steps.iter().map(|&step| Step { seconds: 0.0, ..step }));
    assert_eq!(untimed(&late), untimed(&prompt));
    assert!(late.states == [0, 2, 5].map(|step| prompt.states[step].clone()));
}

#[test]
fn a_stop_counts_the_step_that_was_under_way() {
    let stopped = run(Some(6), Some(4));
    assert_eq!((stopped.error.as_deref(), stopped.steps.len()), (Some("stopped"), 4));
    assert!(stopped.states.last() == Some(&run(None, None).states[4]));
}

#[test]
fn running_out_of_memory_splits_the_batch_and_keeps_the_result() {
    let (whole, split) = (run(None, None), run(Some(2), None));
    assert!(split.notes.len() == 2 && split.notes[1].contains("batch 2 and accumulation 3"), "{:?}", split.notes);
    assert_eq!(split.steps.len(), 5);
    for (whole, split) in whole.steps.iter().zip(&split.steps) {
        assert!((whole.loss.unwrap() - split.loss.unwrap()).abs() < 1e-5);
        assert!((whole.gradient_norm.unwrap() / split.gradient_norm.unwrap() - 1.0).abs() < 1e-4);
    }
}

#[test]
fn a_sequence_that_does_not_fit_is_an_error_with_advice() {
    assert!(run(Some(0), None).error.unwrap().contains("lower --seq-len"));
}

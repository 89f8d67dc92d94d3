//! Masked language modelling, with RoBERTa's dynamic masks.

use anyhow::{Result, ensure};

use super::{Draw, Task, framed, in_batches};
use crate::metrics::{Evaluation, MaskedScores, Scores};
use crate::model::Model;
use crate::ops::Batch;
use crate::ops::random::{Choice, Key};
use crate::text::{Chunks, Progress, SpecialIds, TokenCache, Tokenizer};

/// Evaluation masks this share whatever the run trains with, so that losses compare.
const EVALUATION_RATE: f64 = 0.15;
/// The dev tokens read at each evaluation during training.
const DEV_TOKENS: usize = 1 << 15;

/// Hides tokens of a sequence.
pub struct Masker {
    special: SpecialIds,
    /// What a token may be swapped for.
    ordinary: Vec<u32>,
}

impl Masker {
    pub fn new(tokenizer: &Tokenizer) -> Self {
        let ordinary = (0..tokenizer.vocab_size() as u32).filter(|&id| !tokenizer.is_special(id)).collect();
        Self { special: tokenizer.special(), ordinary }
    }

    /// For text that no tokenizer made: the five special tokens come first, as in RoBERTa.
    pub fn synthetic(vocabulary: usize) -> Self {
        Self { special: SpecialIds { start: 0, pad: 1, end: 2, mask: 4 }, ordinary: (5..vocabulary as u32).collect() }
    }

    /// Chooses `rate` of the tokens as targets. Of those 80% become the mask, 10% a random token, and 10% stay.
    pub fn push(&self, text: &[u32], rate: f64, draw: Draw, batch: &mut Batch) {
        let (mut ids, mut targets) = (framed(text, self.special), Vec::new());
        for (position, id) in ids.iter_mut().enumerate().skip(1).take(text.len()) {
            let key = draw.mask.with(position as u64);
            if key.uniform() < rate {
                targets.push((position, *id));
                match key.with(0).below(10) {
                    0 => {}
                    1 => *id = self.ordinary[key.with(1).below(self.ordinary.len())],
                    _ => *id = self.special.mask,
                }
            }
        }
        batch.push(&ids, draw.dropout, targets);
    }

    /// Scores `count` chunks, picked and masked the same way every time.
    pub fn evaluate(&self, model: &mut Model, chunks: &Chunks, count: usize, progress: Progress) -> Result<Evaluation> {
        let (mut targets, mut loss, mut top1, mut top5) = (0.0, 0.0, 0.0, 0.0);
        let push = |place, batch: &mut Batch| {
            let chunk = shuffled(place, chunks);
            let draw = Draw { mask: Key::new(0, Choice::Mask).with(chunk as u64), ..Draw::default() };
            self.push(&chunks.get(chunk), EVALUATION_RATE, draw, batch);
        };
        in_batches(count, progress, push, |batch| {
            for verdict in model.network.judge(batch)? {
                targets += 1.0;
                loss += f64::from(verdict.loss);
                top1 += f64::from(verdict.rank < 1);
                top5 += f64::from(verdict.rank < 5);
            }
            Ok(())
        })?;
        ensure!(targets > 0.0, "the held-out text is too short: none of its tokens was masked");
        let scores = Scores::Masked(MaskedScores { top1: top1 / targets, top5: top5 / targets });
        Ok(Evaluation { loss: loss / targets, scores })
    }
}

/// The chunk at `place` in one fixed order, whose start is a fair sample of the whole.
fn shuffled(place: usize, chunks: &Chunks) -> usize {
    Key::new(0, Choice::HoldOut).permute(place, chunks.len())
}

pub struct Pretraining {
    masker: Masker,
    rate: f64,
    train: Chunks,
    dev: Option<Chunks>,
    /// How many chunks each evaluation reads. Without dev text they are held out of `train`.
    evaluated: usize,
    fingerprint: u64,
}

impl Pretraining {
    pub fn new(
        tokenizer: &Tokenizer,
        train: TokenCache,
        dev: Option<TokenCache>,
        seq_len: usize,
        rate: f64,
    ) -> Result<Self> {
        let fingerprint =
            Key::default().with(train.fingerprint()).with(dev.as_ref().map_or(0, TokenCache::fingerprint));
        let (train, dev) = (train.into_chunks(seq_len - 2), dev.map(|dev| dev.into_chunks(seq_len - 2)));
        let evaluated = (DEV_TOKENS / seq_len).min(dev.as_ref().map_or(train.len().div_ceil(20), Chunks::len));
        let task =
            Self { masker: Masker::new(tokenizer), rate, train, dev, evaluated, fingerprint: fingerprint.bits() };
        ensure!(task.examples() > 0, "the corpus is too short to train on and hold some out; add text, or give --dev");
        Ok(task)
    }

    pub fn held_out(&self) -> usize {
        if self.dev.is_some() { 0 } else { self.evaluated }
    }
}

impl Task for Pretraining {
    fn examples(&self) -> usize {
        self.train.len() - self.held_out()
    }

    fn classes(&self) -> usize {
        self.masker.ordinary.len()
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        self.masker.push(&self.train.get(shuffled(self.held_out() + example, &self.train)), self.rate, draw, batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        self.masker.evaluate(model, self.dev.as_ref().unwrap_or(&self.train), self.evaluated, progress)
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_follow_the_published_shares_and_spare_the_frame() {
        let (masker, mut batch) = (Masker::synthetic(30_000), Batch::default());
        for sequence in 0..1000 {
            masker.push(&[7; 200], 0.15, Draw { mask: Key::default().with(sequence), ..Draw::default() }, &mut batch);
        }
        let chosen: Vec<u32> = batch.selected().iter().map(|&row| batch.ids()[row as usize]).collect();
        let share = |id| chosen.iter().filter(|&&chosen| chosen == id).count() as f64 / chosen.len() as f64;
        assert!((chosen.len() as f64 / 200_000.0 - 0.15).abs() < 0.003);
        assert!((share(4) - 0.8).abs() < 0.01 && (share(7) - 0.1).abs() < 0.01);
        assert!(chosen.iter().all(|&id| id >= 4) && batch.targets().iter().all(|&target| target == 7));
        assert!(batch.selected().iter().all(|row| !matches!(row % 202, 0 | 201)));
    }
}

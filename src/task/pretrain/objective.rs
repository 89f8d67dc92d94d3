//! Masked language modelling on one corpus or a weighted mix.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::Pretraining;
use super::masking::Masker;
use crate::greek::letters::capitals;
use crate::metrics::{Evaluation, MaskedScores, Scores};
use crate::model::{Model, Network};
use crate::ops::Batch;
use crate::ops::random::{Choice, Key};
use crate::settings::Masking;
use crate::task::batches::in_batches;
use crate::text::{Accents, Chunks, Progress, TokenCache, Tokenizer};
use crate::train::{Draw, MaskCandidates, Objective};

/// Evaluation masks this share of single tokens whatever the run trains with, so that losses compare.
const EVALUATION_RATE: f64 = 0.15;
/// The dev tokens read at each evaluation during training.
const DEV_TOKENS: usize = 1 << 15;

/// The chunk at `place` in one fixed order, whose start is a fair sample of the whole.
fn shuffled(place: usize, chunks: &Chunks) -> usize {
    Key::new(0, Choice::HoldOut).permute(place, chunks.len())
}

/// Scores so many chunks of each text, picked and masked the same way every time.
pub fn evaluate(
    model: &mut Model,
    tokenizer: &Tokenizer,
    texts: &[(&Chunks, usize)],
    progress: Progress,
) -> Result<Evaluation> {
    let masker = Masker::new(tokenizer, Masking::Tokens);
    let (mut targets, mut loss, mut top1, mut top5) = (0.0, 0.0, 0.0, 0.0);
    // A very short text may happen to have nothing masked, and is then masked another way.
    for (seed, &(chunks, count)) in (0..1000).flat_map(|seed| texts.iter().map(move |text| (seed, text))) {
        if seed > 0 && targets > 0.0 {
            break;
        }
        let push = |place, batch: &mut Batch| {
            let chunk = shuffled(place, chunks);
            let draw = Draw { mask: Key::new(seed, Choice::Mask).with(chunk as u64), ..Draw::default() };
            masker.push(&chunks.get(chunk), EVALUATION_RATE, draw, batch);
        };
        in_batches((model, Network::score_targets), count, progress, push, |scores| {
            for target in scores {
                targets += 1.0;
                loss += f64::from(target.loss);
                top1 += f64::from(target.rank < 1);
                top5 += f64::from(target.rank < 5);
            }
            Ok(())
        })?;
    }
    ensure!(targets > 0.0, "the held-out text has no tokens");
    let scores = Scores::Masked(MaskedScores { top1: top1 / targets, top5: top5 / targets });
    Ok(Evaluation::new(loss / targets, scores))
}

/// One corpus of the mix.
struct Part {
    chunks: Chunks,
    /// How many of its chunks stand in for dev text.
    held_out: usize,
    /// How many of an epoch's examples it gives.
    examples: usize,
}

pub struct MaskedLm {
    tokenizer: Tokenizer,
    accents: Accents,
    masker: Masker,
    /// At the first step and at the last.
    rates: (f64, f64),
    capitals: f64,
    /// The most tokens of a sequence, between its start and end.
    room: usize,
    parts: Vec<Part>,
    /// With the number of its chunks that an evaluation reads.
    dev: Option<(usize, Chunks)>,
    fingerprint: u64,
}

impl MaskedLm {
    /// Each corpus comes with its weight. An epoch lasts until all have been read, so the heavier ones repeat.
    pub fn new(
        (tokenizer, accents): (&Tokenizer, Accents),
        corpora: Vec<(TokenCache, f64)>,
        dev: Option<TokenCache>,
        settings: &Pretraining,
    ) -> Result<Self> {
        let caches = corpora.iter().map(|(cache, _)| cache.fingerprint());
        let fingerprint =
            caches.fold(Key::default(), Key::with).with(dev.as_ref().map_or(0, TokenCache::fingerprint)).bits();
        let (room, evaluated) = (settings.training.seq_len - 2, DEV_TOKENS / settings.training.seq_len);
        let dev = dev.map(|dev| dev.into_chunks(room)).map(|chunks| (evaluated.min(chunks.len()), chunks));

        let (total, mut parts, mut shares): (f64, Vec<_>, Vec<_>) =
            (corpora.iter().map(|corpus| corpus.1).sum(), vec![], vec![]);
        for (cache, weight) in corpora {
            let (chunks, share) = (cache.into_chunks(room), weight / total);
            let held_out = if dev.is_some() {
                0
            } else {
                ((evaluated as f64 * share).ceil() as usize).min(chunks.len().div_ceil(20))
            };
            ensure!(
                chunks.len() > held_out,
                "the corpus is too short to train on and hold some out; add text, or give --dev"
            );
            parts.push(Part { examples: chunks.len() - held_out, chunks, held_out });
            shares.push(share);
        }
        let epoch = parts.iter().zip(&shares).map(|(part, share)| part.examples as f64 / share).fold(0.0, f64::max);
        parts.iter_mut().zip(shares).for_each(|(part, share)| part.examples = (epoch * share).round() as usize);

        let masker = Masker::new(tokenizer, settings.masking);
        let (rates, capitals) = (settings.mask_rates, settings.capitals);
        Ok(Self { tokenizer: tokenizer.clone(), accents, masker, rates, capitals, room, parts, dev, fingerprint })
    }

    /// With each sequence's start and end tokens.
    pub fn tokens_per_epoch(&self) -> f64 {
        self.parts.iter().map(|part| part.examples as f64 * (part.chunks.mean_tokens() + 2.0)).sum()
    }

    /// Of each token in a sample of the training text, over the mean frequency.
    pub fn log_frequencies(&self) -> Vec<f32> {
        let (mut counts, sample) =
            (vec![1f32; self.tokenizer.vocab_size()], ((1 << 21) / self.room).min(self.examples()));
        for place in 0..sample {
            self.text(place * self.examples() / sample).into_iter().for_each(|id| counts[id as usize] += 1.0);
        }
        let mean = counts.iter().sum::<f32>() / counts.len() as f32;
        counts.into_iter().map(|count| (count / mean).ln()).collect()
    }

    fn text(&self, mut example: usize) -> Vec<u32> {
        for Part { chunks, held_out, examples } in &self.parts {
            if example < *examples {
                return chunks.get(shuffled(held_out + example % (chunks.len() - held_out), chunks));
            }
            example -= examples;
        }
        Vec::new()
    }

    /// As much of the same words in capitals as fits in a sequence.
    fn in_capitals(&self, text: &[u32]) -> Result<Vec<u32>> {
        let words = text.chunk_by(|_, &next| !self.tokenizer.piece(next).starts_word);
        let words = words.map(|word| self.tokenizer.pieces(word).text).filter(|word| !word.contains("<0x")).join(" ");
        Ok(self.tokenizer.encode_starts(&[&capitals(&words)], self.room)?.concat())
    }

    pub fn held_out(&self) -> usize {
        self.parts.iter().map(|part| part.held_out).sum()
    }
}

impl Objective for MaskedLm {
    fn examples(&self) -> usize {
        self.parts.iter().map(|part| part.examples).sum()
    }

    fn classes(&self) -> usize {
        self.masker.classes()
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        let mut text = self.text(example);
        // No token has this place, so its key is free.
        if draw.mask.with(u64::MAX - 1).uniform() < self.capitals {
            text = self.in_capitals(&text).unwrap_or(text);
        }
        self.masker.push(&text, self.rates.0 + (self.rates.1 - self.rates.0) * draw.done, draw, batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        let texts: Vec<_> = match &self.dev {
            Some((count, chunks)) => vec![(chunks, *count)],
            None => self.parts.iter().map(|part| (&part.chunks, part.held_out)).collect(),
        };
        evaluate(model, &self.tokenizer, &texts, progress)
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn fill(&self, model: &mut Model, prompt: &str) -> Option<Result<MaskCandidates>> {
        let filling = super::fill::fill(model, &self.tokenizer, &self.accents, prompt, 5);
        let candidates = |mask: super::FilledMask| mask.candidates.into_iter().map(|it| (it.text, it.score)).collect();
        Some(filling.map(|filling| filling.masks.into_iter().take(4).map(candidates).collect()))
    }
}

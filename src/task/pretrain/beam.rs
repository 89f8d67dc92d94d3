//! The likeliest tokens, and whole words, at a mask.

use anyhow::Result;

use crate::model::{Model, Network};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::task::batches::{framed, in_batches, log_softmax};
use crate::text::Tokenizer;

/// Under one word in two hundred of the gazette takes more tokens than this.
const LONGEST_WORD: usize = 5;
const BEAM: usize = 8;
/// This many of the likeliest continuations of a word stand for all of them.
const CONTINUATIONS: usize = 32;
/// The number of masks fixes a word's length, so how likely each length is must come from outside:
/// this is the log-odds of one token more.
const LENGTH_ODDS: f32 = -0.7;

/// Tokens for a gap, and their log-probability.
#[derive(Clone, Debug, Default)]
pub struct Guess {
    pub ids: Vec<u32>,
    pub likelihood: f32,
}

impl Guess {
    pub fn text(&self, tokenizer: &Tokenizer) -> String {
        tokenizer.pieces(&self.ids).text
    }
}

/// A text's ids, and the place of one mask among them.
pub type MaskedText<'a> = (&'a [u32], usize);

pub struct BeamSearch<'a> {
    pub model: &'a mut Model,
    pub tokenizer: &'a Tokenizer,
}

impl BeamSearch<'_> {
    /// For each question the `top` likeliest tokens that `fits(question, id)` accepts.
    fn ask(
        &mut self,
        questions: &[MaskedText],
        top: usize,
        fits: impl Fn(usize, u32) -> bool,
    ) -> Result<Vec<Vec<Guess>>> {
        // Each mask is read from the window around it; masks with the same window share a pass.
        let (room, classes) = (self.model.config.window() - 2, self.model.config.shape().vocabulary());
        let start_of = |&(ids, mask): &MaskedText| mask.saturating_sub(room / 2).min(ids.len().saturating_sub(room));
        let shares = |a: &MaskedText, b: &MaskedText| std::ptr::eq(a.0, b.0) && start_of(a) == start_of(b) && a.1 < b.1;
        let groups: Vec<_> = questions.chunk_by(shares).collect();
        let push = |group: usize, batch: &mut Batch| {
            let (ids, start) = (groups[group][0].0, start_of(&groups[group][0]));
            let window = framed(&ids[start..ids.len().min(start + room)], self.tokenizer.special());
            batch.push(&window, Key::default(), groups[group].iter().map(|(_, mask)| (mask - start + 1, 0)));
        };
        let mut answers = Vec::new();
        in_batches((self.model, Network::logits), groups.len(), &|_, _| Ok(()), push, |mut all| {
            for logits in all.chunks_mut(classes) {
                log_softmax(logits);
                let question = answers.len();
                answers.push(best(&logits[..self.tokenizer.vocab_size()], top, |id| fits(question, id)));
            }
            Ok(())
        })?;
        Ok(answers)
    }

    pub fn tokens(&mut self, questions: &[MaskedText], top: usize) -> Result<Vec<Vec<Guess>>> {
        self.ask(questions, top, |_, _| true)
    }

    /// Searches words of every length at once, each in as many masks as it has tokens, from its first token on.
    pub fn words(&mut self, ids: &[u32], mask: usize, top: usize) -> Result<Vec<Guess>> {
        let (tokenizer, width) = (self.tokenizer, BEAM.max(top));
        let reach = self.model.config.window();
        let (before, after) = (&ids[mask.saturating_sub(reach)..mask], &ids[mask + 1..ids.len().min(mask + reach)]);
        let evenly = (1.0 - LENGTH_ODDS.exp()).ln();
        let empty =
            |length: usize| (length, Guess { ids: Vec::new(), likelihood: evenly + LENGTH_ODDS * (length - 1) as f32 });
        let (mut open, mut words): (Vec<_>, Vec<Guess>) = ((1..=LONGEST_WORD).map(empty).collect(), Vec::new());
        for place in 0..LONGEST_WORD {
            let masks = |count| vec![tokenizer.special().mask; count];
            let texts: Vec<_> = open
                .iter()
                .map(|(length, guess)| [before, &guess.ids, &masks(length - place), after].concat())
                .collect();
            let questions: Vec<_> = texts.iter().map(|text| (text.as_slice(), before.len() + place)).collect();
            let fits = |question: usize, id| {
                let (length, guess) = &open[question];
                let ids = [guess.ids.as_slice(), &[id]].concat();
                let is_last = ids.len() == *length;
                !tokenizer.is_special(id)
                    && tokenizer.piece(id).starts_word == (place == 0)
                    && (!is_last || tokenizer.pieces(&ids).text.contains(char::is_alphanumeric))
            };
            let answers = self.ask(&questions, width, fits)?;
            let mut grown = Vec::new();
            for ((length, guess), tokens) in open.iter().zip(answers) {
                let grow = |token: Guess| Guess {
                    ids: [&guess.ids[..], &token.ids].concat(),
                    likelihood: guess.likelihood + token.likelihood,
                };
                grown.extend(tokens.into_iter().map(|token| (*length, grow(token))));
            }
            grown.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.likelihood.total_cmp(&a.1.likelihood)));
            let (whole, unfinished) = grown.split_at(grown.partition_point(|(length, _)| *length == place + 1));
            words.extend(self.ended(whole.iter().map(|(_, guess)| guess), (before, after), width)?);
            words.sort_by(|a, b| b.likelihood.total_cmp(&a.likelihood));
            words.truncate(top);
            // A word only grows less likely, so one that is behind already can be dropped.
            let bar = words.get(top - 1).map_or(f32::NEG_INFINITY, |last| last.likelihood);
            let leaders = unfinished.chunk_by(|a, b| a.0 == b.0).flat_map(|same_length| same_length.iter().take(width));
            open = leaders.filter(|(_, guess)| guess.likelihood > bar).cloned().collect();
        }
        Ok(words)
    }

    /// The first `count` of `found` that the tokenizer would itself cut that way, since no other cut occurs in text.
    /// Each is weighed by the chance that it is a whole word: that a mask after it would not go on with it.
    fn ended<'a>(
        &mut self,
        found: impl Iterator<Item = &'a Guess>,
        (before, after): (&[u32], &[u32]),
        count: usize,
    ) -> Result<Vec<Guess>> {
        let tokenizer = self.tokenizer;
        let is_usual = |guess: &&Guess| {
            tokenizer.encode_prompt(&format!(" {}", guess.text(tokenizer))).is_ok_and(|own| own.ids == guess.ids)
        };
        let mut words: Vec<_> = found.filter(is_usual).take(count).cloned().collect();
        let texts: Vec<_> =
            words.iter().map(|word| [before, &word.ids, &[tokenizer.special().mask], after].concat()).collect();
        let questions: Vec<_> = texts.iter().map(|text| (text.as_slice(), text.len() - after.len() - 1)).collect();
        let continuations = self.ask(&questions, CONTINUATIONS, |_, id| !tokenizer.piece(id).starts_word)?;
        for (word, continuations) in words.iter_mut().zip(continuations) {
            word.likelihood +=
                (1.0 - continuations.iter().map(|next| next.likelihood.exp()).sum::<f32>()).max(1e-6).ln();
        }
        Ok(words)
    }
}

/// The `top` likeliest ids that fit. Only the leaders are sorted, and more of them only if too few fit.
fn best(likelihoods: &[f32], top: usize, fits: impl Fn(u32) -> bool) -> Vec<Guess> {
    let likelier = |a: &u32, b: &u32| likelihoods[*b as usize].total_cmp(&likelihoods[*a as usize]).then(a.cmp(b));
    let mut ids: Vec<u32> = (0..likelihoods.len() as u32).collect();
    let (mut rest, mut found, mut count) = (ids.as_mut_slice(), Vec::new(), top.max(64));
    while found.len() < top && !rest.is_empty() {
        count = count.min(rest.len());
        rest.select_nth_unstable_by(count - 1, likelier);
        let leaders;
        (leaders, rest) = rest.split_at_mut(count);
        leaders.sort_unstable_by(likelier);
        let wanted = top - found.len();
        found.extend(leaders.iter().copied().filter(|&id| fits(id)).take(wanted));
        count *= 8;
    }
    found.into_iter().map(|id| Guess { ids: vec![id], likelihood: likelihoods[id as usize] }).collect()
}

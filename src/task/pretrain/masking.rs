//! RoBERTa's dynamic masks.

use crate::ops::Batch;
use crate::settings::Masking;
use crate::task::batches::framed;
use crate::text::{SpecialIds, Tokenizer};
use crate::train::Draw;

/// Hides tokens of a sequence.
pub struct Masker {
    special: SpecialIds,
    /// What a token may be swapped for.
    ordinary: Vec<u32>,
    /// For each id, whether it is masked together with the token before it. Empty where each is masked alone.
    follows: Vec<bool>,
    /// One sequence in this many is masked by whole words.
    words_every: usize,
}

impl Masker {
    pub fn new(tokenizer: &Tokenizer, masking: Masking) -> Self {
        let ids = 0..tokenizer.vocab_size() as u32;
        let follows =
            ids.clone().filter(|_| masking != Masking::Tokens).map(|id| !tokenizer.piece(id).starts_word).collect();
        let ordinary = ids.filter(|&id| !tokenizer.is_special(id)).collect();
        let words_every = if masking == Masking::Mixed { 3 } else { 1 };
        Self { special: tokenizer.special(), ordinary, follows, words_every }
    }

    /// For text that no tokenizer made: the five special tokens come first, as in RoBERTa.
    pub fn synthetic(vocabulary: usize) -> Self {
        Self {
            special: SpecialIds::ROBERTA,
            ordinary: (5..vocabulary as u32).collect(),
            follows: Vec::new(),
            words_every: 1,
        }
    }

    pub fn classes(&self) -> usize {
        self.ordinary.len()
    }

    /// Chooses `rate` of the tokens, or words, as targets. Of those 80% become masks, 10% random tokens, and 10% stay.
    pub fn push(&self, text: &[u32], rate: f64, draw: Draw, batch: &mut Batch) {
        let (mut ids, mut targets, mut unit_key) = (framed(text, self.special), Vec::new(), draw.mask);
        // No token has this place, so its key is free.
        let by_words = draw.mask.with(u64::MAX).below(self.words_every) == 0;
        for (position, id) in ids.iter_mut().enumerate().skip(1).take(text.len()) {
            let key = draw.mask.with(position as u64);
            if !by_words || self.follows.get(*id as usize) != Some(&true) {
                unit_key = key;
            }
            if unit_key.uniform() < rate {
                targets.push((position, *id));
                match unit_key.with(0).below(10) {
                    0 => {}
                    1 => *id = self.ordinary[key.with(1).below(self.ordinary.len())],
                    _ => *id = self.special.mask,
                }
            }
        }
        batch.push(&ids, draw.dropout, targets);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::random::Key;

    fn masked(masker: &Masker, text: &[u32]) -> Batch {
        let mut batch = Batch::default();
        for sequence in 0..1000 {
            masker.push(text, 0.15, Draw { mask: Key::default().with(sequence), ..Draw::default() }, &mut batch);
        }
        batch
    }

    #[test]
    fn masks_follow_the_published_shares_and_spare_the_frame() {
        let batch = masked(&Masker::synthetic(30_000), &[7; 200]);
        let chosen: Vec<u32> = batch.selected().iter().map(|&row| batch.ids()[row as usize]).collect();
        let share = |id| chosen.iter().filter(|&&chosen| chosen == id).count() as f64 / chosen.len() as f64;
        assert!((chosen.len() as f64 / 200_000.0 - 0.15).abs() < 0.003);
        assert!((share(4) - 0.8).abs() < 0.01 && (share(7) - 0.1).abs() < 0.01);
        assert!(chosen.iter().all(|&id| id >= 4) && batch.targets().iter().all(|&target| target == 7));
        assert!(batch.selected().iter().all(|row| !matches!(row % 202, 0 | 201)));
    }

    #[test]
    fn a_word_is_masked_whole_or_not_at_all() {
        let masker = Masker { follows: (0..100).map(|id| id > 7).collect(), ..Masker::synthetic(100) };
        let batch = masked(&masker, &[7, 8, 9].repeat(60));
        assert!(batch.targets().chunks(3).all(|word| word == [7, 8, 9]));
        assert!((batch.targets().len() as f64 / 180_000.0 - 0.15).abs() < 0.005);

        let mixed = masked(&Masker { words_every: 3, ..masker }, &[7, 8, 9].repeat(60));
        let sequences = mixed.selected().chunk_by(|one, next| one / 182 == next / 182);
        let is_by_words = |rows: &&[u32]| rows.chunks(3).all(|word| word.len() == 3 && word[2] == word[0] + 2);
        assert!((290..380).contains(&sequences.filter(is_by_words).count()));
    }
}

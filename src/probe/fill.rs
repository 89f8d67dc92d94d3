//! What a model would put in place of each mask.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::model::{Head, Model};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::task::{framed, in_batches, log_softmax};
use crate::text::{Mask, Tokenizer};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    pub text: String,
    /// Its probability.
    pub score: f32,
    pub id: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FilledMask {
    /// Best first.
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Filling {
    pub masks: Vec<FilledMask>,
    /// The prompt with the best candidate in place of each mask.
    pub text: String,
}

pub fn fill(model: &mut Model, tokenizer: &Tokenizer, prompt: &str, top: usize) -> Result<Filling> {
    if model.config.head != Head::MaskedLm {
        bail!("this model was fine-tuned and does not predict masked words; ask the model that it started from");
    }
    let encoded = tokenizer.encode_prompt(prompt)?;
    ensure!(
        !encoded.masks.is_empty(),
        "the text has no mask; write <mask> for the missing word, as in: Ο <mask> ισχύει"
    );

    // Each mask is read from the window around it; masks with the same window share a pass.
    let (length, room) = (encoded.ids.len(), model.config.window() - 2);
    let start_of = |mask: &Mask| mask.index.saturating_sub(room / 2).min(length.saturating_sub(room));
    let groups: Vec<_> = encoded.masks.chunk_by(|first, second| start_of(first) == start_of(second)).collect();
    let push = |group: usize, batch: &mut Batch| {
        let start = start_of(&groups[group][0]);
        let ids = framed(&encoded.ids[start..length.min(start + room)], tokenizer.special());
        batch.push(&ids, Key::default(), groups[group].iter().map(|mask| (mask.index - start + 1, 0)));
    };
    let mut masks = Vec::new();
    in_batches(groups.len(), &|_, _| Ok(()), push, |batch| {
        let classes = model.config.vocab_size;
        masks.extend(model.network.logits(batch)?.chunks_mut(classes).map(|logits| best(logits, tokenizer, top)));
        Ok(())
    })?;

    let (mut text, mut copied) = (String::new(), 0);
    for (mask, filled) in encoded.masks.iter().zip(&masks) {
        text += &prompt[copied..mask.bytes.start];
        text.extend(filled.candidates.first().map(|best| best.text.as_str()));
        copied = mask.bytes.end;
    }
    Ok(Filling { masks, text: text + &prompt[copied..] })
}

fn best(logits: &mut [f32], tokenizer: &Tokenizer, top: usize) -> FilledMask {
    log_softmax(logits);
    let mut ids: Vec<u32> = (0..tokenizer.vocab_size() as u32).collect();
    let likelier = |a: &u32, b: &u32| logits[*b as usize].total_cmp(&logits[*a as usize]).then(a.cmp(b));
    if top < ids.len() {
        ids.select_nth_unstable_by(top, likelier);
        ids.truncate(top);
    }
    ids.sort_unstable_by(likelier);
    let candidate = |id| Candidate { text: tokenizer.piece(id).text, score: logits[id as usize].exp(), id };
    FilledMask { candidates: ids.into_iter().map(candidate).collect() }
}

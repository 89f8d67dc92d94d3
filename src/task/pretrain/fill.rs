//! What a model would put in place of each `<mask>`, a token, and each `<word>`, a word of any length.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::beam::{BeamSearch, Guess};
use crate::model::{Head, Model};
use crate::text::{Accents, Gap, Mask, Prompt, Tokenizer};

/// With more gaps than this, each is filled by itself: a joint search reads the text once for each gap and beam.
const MOST_JOINED: usize = 8;
const JOINT_BEAM: usize = 5;
/// A word takes a search of some hundred passes, and a token up to one.
const MOST_GAPS: [(Gap, &str, usize); 2] = [(Gap::Word, "<word>", 16), (Gap::Token, "<mask>", 1000)];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    /// With its usual accents, where the model reads none.
    pub text: String,
    /// As the model's vocabulary spells it.
    pub spelling: String,
    /// Its probability.
    pub score: f32,
    /// Its first token.
    pub id: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FilledMask {
    /// Best first, with the other gaps left open.
    pub candidates: Vec<Candidate>,
}

/// A filling of all the gaps, each chosen in view of those already filled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Joint {
    pub fillers: Vec<String>,
    /// The whole prompt, filled.
    pub text: String,
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Filling {
    pub masks: Vec<FilledMask>,
    /// Best first; only for a prompt with several gaps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub joint: Vec<Joint>,
    /// The prompt with its best filling.
    pub text: String,
}

pub fn fill(model: &mut Model, tokenizer: &Tokenizer, accents: &Accents, prompt: &str, top: usize) -> Result<Filling> {
    ensure!(top > 0, "ask for at least one candidate");
    model.config.check_encoder()?;
    if model.config.head != Head::MaskedLm {
        bail!("this model was fine-tuned and does not predict masked words; ask the model that it started from");
    }
    let Prompt { ids, masks } = tokenizer.encode_prompt(prompt)?;
    ensure!(!masks.is_empty(), "the text has no mask; write <mask> for the missing word, as in: Ο <mask> ισχύει");
    for (gap, name, most) in MOST_GAPS {
        let count = masks.iter().filter(|mask| mask.gap == gap).count();
        ensure!(count <= most, "the text has {name} {count} times, and the limit is {most}; ask in parts");
    }
    // A piece that goes on from another is no word to look up.
    let shown = |guess: &Guess| {
        let (spelling, starts_word) =
            (guess.text(tokenizer), guess.ids.first().is_some_and(|&id| tokenizer.piece(id).starts_word));
        accents.restore(&spelling).filter(|_| starts_word).unwrap_or(spelling)
    };
    let mut search = BeamSearch { model, tokenizer };

    let at = |gap| masks.iter().filter(move |mask| mask.gap == gap).map(|mask| (ids.as_slice(), mask.index));
    let mut tokens = search.tokens(&at(Gap::Token).collect::<Vec<_>>(), top)?.into_iter();
    let mut words =
        at(Gap::Word).map(|(ids, index)| search.words(ids, index, top)).collect::<Result<Vec<_>>>()?.into_iter();
    let next = |mask: &Mask| if mask.gap == Gap::Token { tokens.next() } else { words.next() };
    let alone: Vec<Vec<Guess>> = masks.iter().filter_map(next).collect();

    let written = |fillers: &[Guess]| write(prompt, &masks, fillers, tokenizer, &shown);
    let joined =
        if (2..=MOST_JOINED).contains(&masks.len()) { join(&mut search, &ids, &masks, top)? } else { Vec::new() };
    let joint = |fillers: &Vec<Guess>| Joint {
        fillers: fillers.iter().map(shown).collect(),
        text: written(fillers),
        score: likelihood(fillers).exp(),
    };
    let firsts: Vec<_> = alone.iter().map(|guesses| guesses.first().cloned().unwrap_or_default()).collect();
    let candidate = |guess: &Guess| Candidate {
        text: shown(guess),
        spelling: guess.text(tokenizer),
        score: guess.likelihood.exp(),
        id: guess.ids[0],
    };
    Ok(Filling {
        masks: alone.iter().map(|guesses| FilledMask { candidates: guesses.iter().map(candidate).collect() }).collect(),
        joint: joined.iter().map(joint).collect(),
        text: written(joined.first().unwrap_or(&firsts)),
    })
}

fn likelihood(fillers: &[Guess]) -> f32 {
    fillers.iter().map(|guess| guess.likelihood).sum()
}

/// Beam search over the gaps. Words go first, since an open one misleads the others about its length.
fn join(search: &mut BeamSearch, ids: &[u32], masks: &[Mask], top: usize) -> Result<Vec<Vec<Guess>>> {
    let open = Guess { ids: vec![search.tokenizer.special().mask], likelihood: 0.0 };
    let (mut beam, width) = (vec![vec![open; masks.len()]], top.clamp(JOINT_BEAM, 4 * JOINT_BEAM));
    let gaps = |gap| masks.iter().enumerate().filter(move |(_, mask)| mask.gap == gap);
    for (place, mask) in gaps(Gap::Word).chain(gaps(Gap::Token)) {
        let filled = |fillers: &Vec<Guess>| {
            let mut filled = ids.to_vec();
            for (mask, guess) in masks.iter().zip(fillers).rev() {
                filled.splice(mask.index..=mask.index, guess.ids.iter().copied());
            }
            (filled, mask.index + fillers[..place].iter().map(|guess| guess.ids.len() - 1).sum::<usize>())
        };
        let texts: Vec<_> = beam.iter().map(filled).collect();
        let guesses = match mask.gap {
            Gap::Token => {
                search.tokens(&texts.iter().map(|(ids, index)| (ids.as_slice(), *index)).collect::<Vec<_>>(), width)?
            }
            Gap::Word => texts.iter().map(|(ids, index)| search.words(ids, *index, width)).collect::<Result<_>>()?,
        };
        let mut extended = Vec::new();
        for (fillers, guesses) in beam.iter().zip(guesses) {
            extended.extend(guesses.into_iter().map(|it| [&fillers[..place], &[it], &fillers[place + 1..]].concat()));
        }
        beam = extended;
        beam.sort_by(|a, b| likelihood(b).total_cmp(&likelihood(a)));
        beam.truncate(width);
    }
    beam.truncate(top);
    Ok(beam)
}

/// The prompt with its own spacing, but for a piece that goes on from the gap just before it.
fn write(
    prompt: &str,
    masks: &[Mask],
    fillers: &[Guess],
    tokenizer: &Tokenizer,
    shown: &dyn Fn(&Guess) -> String,
) -> String {
    let (mut text, mut copied, mut run) = (String::new(), 0, Guess::default());
    for (mask, guess) in masks.iter().zip(fillers) {
        let between = &prompt[copied..mask.bytes.start];
        let follows = copied > 0 && between.trim().is_empty();
        if !follows || guess.ids.first().is_none_or(|&id| tokenizer.piece(id).starts_word) {
            text += &shown(&std::mem::take(&mut run));
            text += if follows && between.is_empty() { " " } else { between };
        }
        run.ids.extend(&guess.ids);
        copied = mask.bytes.end;
    }
    text + &shown(&run) + &prompt[copied..]
}

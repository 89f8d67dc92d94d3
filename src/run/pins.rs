//! The answers that every pretraining run gives to the pinned prompts at each evaluation.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Event, Prompts, Run, Sessions};
use crate::model::{Head, Model, Stored};
use crate::text::{Accents, Tokenizer};

/// The best candidates for each mask of a prompt, with their probabilities.
pub type Candidates = Vec<Vec<(String, f32)>>;
/// How a worker has a pinned prompt filled.
pub type Answerer = fn(&mut Model, &Tokenizer, &Accents, &str) -> Result<Candidates>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub step: u64,
    pub prompt: String,
    pub masks: Candidates,
}

/// A worker's way to the pinned prompts.
pub struct Pins {
    pub sessions: Sessions,
    pub answer: Answerer,
}

impl Pins {
    /// What to record of them. A prompt that fails gets a note, and never ends the run.
    pub fn ask(&self, run: &Run, step: u64, model: &mut Model) -> Vec<Event> {
        let note = |error: anyhow::Error| Event::Note(format!("cannot answer a pinned prompt: {error:#}"));
        let mut ask_all = || -> Result<Vec<Event>> {
            let prompts =
                if model.config.head == Head::MaskedLm { Prompts::Pinned.read(&self.sessions)? } else { Vec::new() };
            if prompts.is_empty() {
                return Ok(Vec::new());
            }
            let tokenizer = Stored::Folder(run.model()).tokenizer()?;
            let accents = Accents::of(&tokenizer, Some(&run.model()))?;
            let ask = |prompt: String| {
                let answer = (self.answer)(model, &tokenizer, &accents, &prompt);
                answer.map_or_else(note, |masks| Event::Answered(Answered { step, prompt, masks }))
            };
            Ok(prompts.into_iter().map(ask).collect())
        };
        ask_all().unwrap_or_else(|error| vec![note(error)])
    }
}

//! Fill-mask prompts that last: those asked before, and those that every pretraining run answers at each evaluation.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Event, Run, Sessions};
use crate::data::{atomic, source};
use crate::model::{Head, Model, Stored};
use crate::settings::Encoding;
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

/// A file in the sessions folder with a prompt a line, the newest last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prompts {
    Asked,
    Pinned,
}

impl Prompts {
    pub fn most(self) -> usize {
        if self == Self::Asked { 500 } else { 20 }
    }

    fn file(self, sessions: &Sessions) -> PathBuf {
        sessions.folder.join(format!(".{self:?}").to_lowercase())
    }

    pub fn read(self, sessions: &Sessions) -> Result<Vec<String>> {
        let file = self.file(sessions);
        let text = if file.exists() { source::read(&file, Encoding::Utf8)? } else { String::new() };
        Ok(text.lines().filter(|line| !line.trim().is_empty()).map(String::from).collect())
    }

    /// Makes `prompt` the newest, and lets the oldest go if there are too many.
    pub fn add(self, sessions: &Sessions, prompt: &str) -> Result<()> {
        self.rewrite(sessions, prompt, Some(prompt))
    }

    pub fn remove(self, sessions: &Sessions, prompt: &str) -> Result<()> {
        self.rewrite(sessions, prompt, None)
    }

    fn rewrite(self, sessions: &Sessions, without: &str, last: Option<&str>) -> Result<()> {
        let old = self.read(sessions)?;
        let kept: Vec<_> = old.iter().map(String::as_str).filter(|&prompt| prompt != without).chain(last).collect();
        let lines = kept[kept.len().saturating_sub(self.most())..].iter().flat_map(|&prompt| [prompt, "\n"]);
        fs::create_dir_all(&sessions.folder).with_context(|| format!("cannot create {}", sessions.folder.display()))?;
        atomic::write(&self.file(sessions), lines.collect::<String>())
    }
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

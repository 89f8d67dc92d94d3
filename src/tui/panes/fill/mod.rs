//! The fill-mask pane: what a model would put in place of each mask, and what a fine-tuned one finds in a text.

mod labels;
mod masks;
mod pinned;

use ratatui::layout::Rect;
use unicode_normalization::char::is_combining_mark;

use crate::lab::{Answer, Hidden};
use crate::probe::{Filled, Subject};
use crate::run::Prompts;
use crate::settings::TaskKind;
use crate::tui::asked::{Asked, Outcome};
use crate::tui::chore::Chore;
use crate::tui::field::Field;
use crate::tui::layout::{Pane, View};
use crate::tui::paint::Painter;
use crate::tui::state::State;
pub use pinned::pin;

const MASK: &str = "<mask>";
const PROMPT: &str = "Με απόφαση του <mask> Οικονομικών";
const TEXT: &str = "Ο Δήμος Καλαμάτας προσφεύγει στο Συμβούλιο της Επικρατείας κατά το άρθρο 5 του ν. 4412/2016.";
/// Between questions to a model that is learning.
const REFRESH_SECONDS: u64 = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Fill {
        subjects: Vec<Subject>,
        prompt: String,
        hidden: Option<Hidden>,
    },
    /// `step` is that of the best model, so that a better one is asked again.
    Label {
        subject: Subject,
        text: String,
        step: u64,
    },
}

pub enum Reply {
    Filled(Vec<(Subject, Outcome<Filled>)>),
    /// With the text that was asked about.
    Labelled(String, Outcome<Answer>),
}

/// A word that was masked with a key: which of the prompt's masks hides it, and how many there were.
struct Masked {
    word: String,
    index: usize,
    masks: usize,
}

pub struct Fill {
    pub prompt: Field,
    /// For a tagger or a classifier.
    pub text: Field,
    /// Answers beside the run's own model.
    pub other: Option<Subject>,
    /// The oldest first.
    pub history: Vec<String>,
    masked: Option<Masked>,
    pub asked: Asked<Question, Reply>,
}

impl Default for Fill {
    fn default() -> Self {
        let (prompt, text) = (Field::example(PROMPT), Field::example(TEXT));
        Self { prompt, text, other: None, history: Vec::new(), masked: None, asked: Asked::default() }
    }
}

impl Fill {
    /// It holds through edits elsewhere in the prompt, but not once masks are added or removed.
    fn hidden(&self) -> Option<Hidden> {
        let (masked, masks) = (self.masked.as_ref()?, Vec::from_iter(self.prompt.text().match_indices(MASK)));
        (masks.len() == masked.masks).then(|| Hidden { word: masked.word.clone(), at: masks[masked.index].0 })
    }

    /// Masks the word under the cursor, and puts back the one that was masked before.
    pub fn mask_word(&mut self) {
        let is_part =
            |letter: char| letter.is_alphanumeric() || is_combining_mark(letter) || "<>[]\u{AD}".contains(letter);
        let Some(mut word) = self.prompt.word(is_part) else { return };
        let (mut text, earlier) = (self.prompt.text().to_owned(), self.hidden());
        let is_marker = text[word.clone()].contains(['<', '[']);
        if let Some(Hidden { word: earlier, at }) = earlier.filter(|it| !is_marker || word.contains(&it.at)) {
            text.replace_range(at..at + MASK.len(), &earlier);
            self.masked = None;
            if word.contains(&at) {
                return self.prompt.set(text, at);
            }
            if at < word.start {
                word = word.start + earlier.len() - MASK.len()..word.end + earlier.len() - MASK.len();
            }
        }
        if !is_marker {
            let (hidden, index) = (text[word.clone()].to_owned(), text[..word.start].matches(MASK).count());
            text.replace_range(word.clone(), MASK);
            self.masked = Some(Masked { word: hidden, index, masks: text.matches(MASK).count() });
            self.prompt.set(text, word.start + MASK.len());
        }
    }

    /// Whether the prompt has a mask, as far as the last answer shows.
    fn is_answered(&self) -> bool {
        matches!(&self.asked.reply, Some(Reply::Filled(replies)) if replies.iter().any(|(_, filled)| filled.is_ok()))
    }

    /// Adds the prompt to the history, if it is the user's own and new.
    pub fn remember(&mut self) -> Option<Chore> {
        let prompt = self.prompt.text().to_owned();
        if self.prompt.is_example() || !prompt.contains(['<', '[']) || self.history.contains(&prompt) {
            return None;
        }
        self.history.push(prompt.clone());
        Some(Chore::Add(Prompts::Asked, prompt))
    }

    /// Steps through the history. What was being typed joins it first, so that it is not lost.
    pub fn recall(&mut self, by: isize) -> Option<Chore> {
        let remembered = self.remember();
        let place = self.history.iter().position(|prompt| prompt == self.prompt.text()).unwrap_or(self.history.len());
        if let Some(prompt) = place.checked_add_signed(by).and_then(|place| self.history.get(place)) {
            self.prompt.set(prompt.clone(), prompt.len());
            self.masked = None;
        }
        remembered
    }
}

fn subjects(state: &State) -> Vec<Subject> {
    [state.subject()].into_iter().chain(state.fill.other.clone()).collect()
}

pub fn question(state: &mut State) -> Option<Question> {
    // Otherwise the word would come back under the mask of a later prompt.
    if state.fill.hidden().is_none() {
        state.fill.masked = None;
    }
    let pane = &state.fill;
    let question = match state.views[Pane::Fill as usize] {
        View::Tag => {
            let (trace, text) = (state.scored()?, pane.text.text().into());
            Question::Label { subject: Subject::Run(trace.run.clone()), text, step: trace.history.best()?.step }
        }
        _ => Question::Fill { subjects: subjects(state), prompt: pane.prompt.text().into(), hidden: pane.hidden() },
    };
    state.fill.asked.ask(question)
}

/// A second model that fails where the first answers is dropped, so that it is not fetched again at each key.
pub fn take(state: &mut State, reply: Reply) {
    if let Reply::Filled(replies) = &reply
        && let [(_, Ok(_)), (other, Err(error))] = &replies[..]
        && state.fill.other.take_if(|compared| compared == other).is_some()
    {
        state.say(error);
    }
    state.fill.asked.reply = Some(reply);
}

/// Keeps the answers fresh while a model that gives them is pretraining.
pub fn tick(state: &mut State) {
    let other = state.fill.other.as_ref().and_then(|other| state.listing.run(other.name()));
    let is_learning = (state.is_live() && state.task() == Some(TaskKind::Pretrain))
        || other.is_some_and(|other| other.status.is_live() && other.task == TaskKind::Pretrain);
    let is_due = state.clock.is_multiple_of(REFRESH_SECONDS) || state.clock < 3 || !state.fill.is_answered();
    let is_shown = state.views[Pane::Fill as usize] == View::Masks && (!state.is_zoomed || state.focus == Pane::Fill);
    if is_learning && is_due && is_shown {
        state.fill.asked.repeat();
    }
}

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, view: View, area: Rect) -> String {
    let mut below = |field: &Field| {
        field.draw(painter, area, area.height.saturating_sub(5).clamp(1, 4), painter.has_focus && state.is_typing())
    };
    match view {
        View::Pinned => pinned::draw(state, painter, area),
        View::Tag => {
            let area = below(&state.fill.text);
            labels::draw(state, painter, area)
        }
        _ => {
            let area = below(&state.fill.prompt);
            masks::draw(state, painter, area)
        }
    }
}

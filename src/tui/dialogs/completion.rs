//! Suggestions for the field of a form, and what Tab does with them.

use super::{Dialog, entries};
use crate::tui::asked::Asked;
use crate::tui::state::State;

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub typed: String,
    /// What the field may hold besides paths.
    pub names: Vec<String>,
    pub takes_paths: bool,
}

#[derive(Default)]
pub struct Completion {
    asked: Asked<Question, (Question, Vec<String>)>,
    /// The suggestion that Tab has come to, and the row of its field.
    turn: Option<(usize, usize)>,
    /// Whether Tab was pressed before the suggestions had come.
    is_awaited: bool,
}

/// What the selected field asks for as it stands.
fn current(state: &State) -> Option<Question> {
    let Some(Dialog::Form(form)) = &state.dialog else { return None };
    let (entry, typed) = form.entry(state.dialog_row)?;
    let (names, takes_paths) = entries::completes_to(entry, &state.listing);
    Some(Question { typed: typed.into(), names, takes_paths })
}

/// The suggestions for the selected field, if they have come, and the one that Tab has come to.
pub fn suggestions(state: &State) -> Option<(&[String], Option<usize>)> {
    let (current, (asked, suggestions)) = (current(state)?, state.completion.asked.reply.as_ref()?);
    let is_shown =
        |&(turn, row): &(usize, usize)| row == state.dialog_row && suggestions.get(turn) == Some(&current.typed);
    let turn = state.completion.turn.filter(is_shown).map(|(turn, _)| turn);
    (turn.is_some() || *asked == current).then_some((suggestions, turn))
}

pub fn question(state: &mut State) -> Option<Question> {
    let Some(question) = current(state) else {
        state.completion = Completion::default();
        return None;
    };
    // While Tab goes round the suggestions, they stay.
    if suggestions(state).is_some_and(|(_, turn)| turn.is_some()) {
        return None;
    }
    state.completion.turn = None;
    state.completion.asked.ask(question)
}

pub fn take(state: &mut State, question: Question, suggestions: Vec<String>) {
    state.completion.asked.reply = Some((question, suggestions));
    if std::mem::take(&mut state.completion.is_awaited) {
        complete(state);
    }
}

/// Extends the text as far as all suggestions agree, or else goes on to the next of them.
pub fn complete(state: &mut State) {
    let (Some((suggestions, turn)), Some(Question { typed, .. })) = (suggestions(state), current(state)) else {
        state.completion.is_awaited = true;
        return;
    };
    let Some(first) = suggestions.first() else { return };
    let shared = |other: &String| first.chars().zip(other.chars()).take_while(|(one, other)| one == other).count();
    let common: String = first.chars().take(suggestions.iter().map(shared).min().unwrap_or(0)).collect();
    let next = turn.map_or(0, |turn| (turn + 1) % suggestions.len());
    let (text, turn) = match turn.is_none() && common.len() > typed.len() {
        true => (common, None),
        false => (suggestions[next].clone(), Some((next, state.dialog_row))),
    };
    state.completion.turn = turn;
    if let Some(field) = state.field_mut() {
        let end = text.len();
        field.set(text, end);
    }
}

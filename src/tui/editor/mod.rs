//! Correcting labels on the whole screen, one suspect at a time.

mod draft;
pub mod view;

use std::path::PathBuf;

use super::action::Action;
use super::asked::Outcome;
use super::chore::Chore;
use super::dialogs::Dialog;
use super::field::Field;
use super::messages::Effect;
use super::state::State;
use crate::data::corrections::Decision;
use crate::data::labelling::{Labelling, overlap};
use crate::data::topics::loosely;
use crate::lab::{Case, ReviewRequest, Suspect, Suspects};
use draft::Draft;

/// What a key does here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Accept,
    Keep,
    /// Goes so many suspects on, and decides nothing.
    Skip(isize),
    Undo,
    NextType(isize),
    Search,
    MoveStart(isize),
    MoveEnd(isize),
    Add,
    Remove,
    /// Starts again from the labels as they stand.
    Reset,
    Retrain,
}

pub enum Reply {
    Note(String),
    Progress(f64),
    Found(ReviewRequest, Outcome<Suspects>),
    /// Whether the decision that was sent is on the disk.
    Saved(Outcome<Decision>),
}

#[derive(Default)]
pub struct Editor {
    request: Option<ReviewRequest>,
    is_asked: bool,
    /// What is being done, and its share that is done.
    stage: (String, f64),
    found: Option<Suspects>,
    place: usize,
    draft: Option<Draft>,
    /// This session's decisions, each with its suspect's place and the labels that it replaced.
    decided: Vec<(Decision, usize, Option<Labelling>)>,
    /// A label's name that is being typed.
    pub search: Option<Field>,
    /// Whether a run with the corrections has been asked for, and has neither started nor failed to.
    pub is_retraining: bool,
}

/// Without `found`, they are asked for.
pub fn open(state: &mut State, request: ReviewRequest, found: Option<Suspects>) {
    state.editor = Editor { request: Some(request), is_asked: found.is_some(), found, ..Editor::default() };
    state.editor.go(0, 1);
    state.open(Dialog::Editor);
}

pub fn is_open(state: &State) -> bool {
    matches!(state.dialog, Some(Dialog::Editor))
}

pub fn is_searching(state: &State) -> bool {
    is_open(state) && state.editor.search.is_some()
}

pub fn has_entities(state: &State) -> bool {
    state.editor.draft.as_ref().is_some_and(|draft| matches!(draft.labels, Labelling::Entities(_)))
}

pub fn question(state: &mut State) -> Option<ReviewRequest> {
    state.editor.request.clone().filter(|_| !std::mem::replace(&mut state.editor.is_asked, true))
}

pub fn take(state: &mut State, reply: Reply) {
    let editor = &mut state.editor;
    match reply {
        Reply::Note(note) => editor.stage.0 = note,
        Reply::Progress(share) => editor.stage.1 = share,
        Reply::Found(request, _) if Some(&request) != editor.request.as_ref() || editor.found.is_some() => {}
        Reply::Found(_, Ok(found)) => {
            editor.found = Some(found);
            editor.go(0, 1);
        }
        Reply::Found(_, Err(error)) => {
            editor.request = None;
            state.dialog.take_if(|dialog| matches!(dialog, Dialog::Editor));
            state.say(error);
        }
        Reply::Saved(Ok(decision)) => editor.settle(decision),
        Reply::Saved(Err(error)) => state.say(error),
    }
}

impl Editor {
    pub fn is_in_use(&self) -> bool {
        self.request.is_some()
    }

    fn current(&self) -> Option<(&Suspect, &Case)> {
        let found = self.found.as_ref()?;
        found.ranked.get(self.place).map(|suspect| (suspect, &found.cases[suspect.case]))
    }

    /// A decision settles every suspect among its words.
    fn is_settled(&self, suspect: &Suspect, found: &Suspects) -> bool {
        let is_about = |(decision, place, _): &(Decision, usize, _)| {
            found.ranked[*place].case == suspect.case && overlap(&suspect.words, &decision.reviewed)
        };
        self.decided.iter().any(is_about)
    }

    /// Shows the first open suspect from `place` on in that direction, or the end.
    fn go(&mut self, place: usize, direction: isize) {
        let Some(found) = &self.found else { return };
        let is_open = |&place: &usize| !self.is_settled(&found.ranked[place], found);
        self.place = match direction {
            ..0 => (0..found.ranked.len().min(place + 1)).rfind(is_open).unwrap_or(self.place),
            _ => (place..found.ranked.len()).find(is_open).unwrap_or(found.ranked.len()),
        };
        self.draft = self.current().map(|(suspect, case)| Draft::new(suspect, case));
    }

    fn settle(&mut self, decision: Decision) {
        let Some(found) = &mut self.found else { return };
        if !decision.undoes {
            let before = found.cases[found.ranked[self.place].case].labels.replace(decision.labels.clone());
            self.decided.push((decision, self.place, before));
            self.go(self.place, 1);
        } else if let Some((_, place, before)) = self.decided.pop() {
            found.cases[found.ranked[place].case].labels = before;
            self.go(place, 1);
        }
    }

    /// The labels whose names hold what is typed.
    fn matches(&self) -> Vec<&Vec<String>> {
        let typed = loosely(self.search.as_ref().map_or("", Field::text));
        let names = self.found.iter().flat_map(|found| &found.names);
        let mut matches = Vec::from_iter(names.filter(|name| loosely(&name.join(" ")).contains(&typed)));
        matches.sort_by_key(|name| name.last().is_none_or(|last| loosely(last) != typed));
        matches
    }

    fn decide(&self, labels: Labelling) -> Option<(PathBuf, Decision)> {
        let (suspect, case) = self.current()?;
        let changed = case.labels.iter().flat_map(|before| before.differences(&labels)).chain([suspect.words.clone()]);
        let reviewed = changed.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))?;
        let decision = Decision { entry: case.entry.clone(), labels, reviewed, undoes: false };
        Some((self.found.as_ref()?.corrections.clone(), decision))
    }
}

/// Takes the selected match, or for entities the typed name if nothing matches.
fn choose(state: &mut State) {
    let is_entity = has_entities(state);
    let (row, editor) = (std::mem::take(&mut state.dialog_row), &mut state.editor);
    let matches = editor.matches();
    let chosen = matches.get(row).or(matches.last()).map(|name| (*name).clone());
    let typed = editor.search.take().map(|field| vec![field.text().trim().to_owned()]);
    let Some(name) = chosen.or(typed.filter(|name| is_entity && !["", "O"].contains(&&*name[0]))) else {
        return state.say("no label has that name");
    };
    editor.draft.iter_mut().for_each(|draft| draft.rename(&name));
    editor
        .found
        .iter_mut()
        .filter(|found| !found.names.contains(&name))
        .for_each(|found| found.names.push(name.clone()));
}

/// What an edit writes, if anything, or why it does nothing.
fn edit(editor: &mut Editor, edit: Edit) -> Result<Option<Effect>, &'static str> {
    let decided = |decided: Option<(PathBuf, Decision)>| decided.map(|(file, decision)| Effect::Decide(file, decision));
    let (found, labels) = (editor.found.as_ref(), editor.current().map(|(_, case)| case.labels.clone()));
    match edit {
        Edit::Accept => {
            return Ok(decided(editor.draft.as_ref().and_then(|draft| editor.decide(draft.labels.clone()))));
        }
        Edit::Keep => {
            let labels = labels.ok_or("there is nothing left to decide")?;
            return Ok(decided(
                editor.decide(labels.ok_or("new text has no label to keep: accept, change or skip it")?),
            ));
        }
        Edit::Undo => {
            let (last, ..) = editor.decided.last().ok_or("nothing has been decided yet")?;
            return Ok(decided(
                found.map(|found| (found.corrections.clone(), Decision { undoes: true, ..last.clone() })),
            ));
        }
        Edit::Retrain if std::mem::replace(&mut editor.is_retraining, true) => return Err("the run is starting"),
        Edit::Retrain => return Ok(editor.request.clone().map(|request| Effect::Chore(Chore::Retrain(request)))),
        Edit::Skip(by) => editor.go(editor.place.saturating_add_signed(by), by),
        Edit::Search => editor.search = editor.draft.as_ref().map(|_| Field::default()),
        _ => {
            let suspect = found.and_then(|found| Some((found, found.ranked.get(editor.place)?)));
            if let Some((draft, (found, suspect))) = editor.draft.as_mut().zip(suspect) {
                draft.change(edit, &found.cases[suspect.case], &found.names);
            }
        }
    }
    Ok(None)
}

/// None if `action` is not the editor's.
pub fn act(state: &mut State, action: Action) -> Option<Vec<Effect>> {
    let editor = &mut state.editor;
    match (action, &mut editor.draft) {
        (Action::Back, _) => drop(editor.search.take()?),
        (Action::Enter, _) => choose(state),
        (Action::Word(by), Some(draft)) => draft.point_at(draft.cursor.saturating_add_signed(by)),
        (Action::Select(word), Some(draft)) => draft.point_at(word),
        (Action::Edit(own), _) => match edit(editor, own) {
            Ok(effect) => return Some(Vec::from_iter(effect)),
            Err(refusal) => state.say(refusal),
        },
        _ => return None,
    }
    Some(Vec::new())
}

//! Every key, defined once for dispatch, the footer and the help page.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::dialogs::Dialog;
use super::panes::{Pane, View};
use super::state::State;
use crate::run::Status;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Quit,
    Leave,
    StopAndLeave,
    Help,
    Back,
    Focus(Pane),
    NextPane(isize),
    Show(View),
    NextView(isize),
    FullScreen,
    Type,
    Copy,
    Glyphs,

    Pause,
    Resume,
    Save,
    AskToStop,
    Stop,

    Up,
    Down,
    Page(isize),
    First,
    Last,
    Select(usize),

    /// Moves the plots' cursor by so many columns.
    Cursor(i16),
    /// Puts that cursor at a place on the x axis.
    Point(f64),
    ZoomIn,
    ZoomOut,
    Smooth,
    LogScale,
    Axis,
    Metric,

    NextSort,
    Sort(usize),
    Reverse,
}

pub struct Binding {
    /// Each action with its keys, which spaces divide.
    pub keys: &'static [(&'static str, Action)],
    /// For the footer; empty for a key that only the help page shows.
    pub hint: &'static str,
    pub help: &'static str,
    applies: fn(&State) -> bool,
}

impl Binding {
    /// The first key of each action.
    pub fn label(&self) -> String {
        let first = |(names, _): &(&'static str, _)| names.split(' ').next().unwrap_or_default();
        self.keys.iter().map(first).collect::<Vec<_>>().join(" ")
    }

    const fn when(self, applies: fn(&State) -> bool) -> Self {
        Self { applies, ..self }
    }
}

pub struct Group {
    /// For the help page; empty for a dialog, which shows its own keys.
    pub title: &'static str,
    applies: fn(&State) -> bool,
    pub bindings: &'static [Binding],
}

const fn key(keys: &'static [(&'static str, Action)], hint: &'static str, help: &'static str) -> Binding {
    Binding { keys, hint, help, applies: |_| true }
}

use Action::*;

/// Where two bindings that apply share a key, the earlier one has it.
#[rustfmt::skip]
pub static GROUPS: &[Group] = &[
    Group { title: "", applies: |state| matches!(state.dialog, Some(Dialog::Quit)), bindings: &[
        key(&[("enter y k q ctrl-c", Leave)], "keep training", ""),
        key(&[("s n", StopAndLeave)], "save and stop", ""),
    ] },
    Group { title: "", applies: |state| matches!(state.dialog, Some(Dialog::Stop)), bindings: &[
        key(&[("enter y", Stop)], "save and stop", ""),
    ] },
    Group { title: "", applies: |state| matches!(state.dialog, Some(Dialog::Help)), bindings: &[
        key(&[("↑ k", Up), ("↓ j", Down)], "scroll", ""),
        key(&[("? q enter f1", Back)], "", ""),
    ] },
    Group { title: "", applies: |state| state.dialog.is_some(), bindings: &[
        key(&[("esc", Back)], "back", ""),
    ] },
    Group { title: "The run", applies: State::is_browsing, bindings: &[
        key(&[("p", Pause)], "pause", "save it and pause")
            .when(|state| state.status() == Some(Status::Running)),
        key(&[("p", Resume)], "resume", "resume it, also if it was stopped or killed")
            .when(|state| state.status().is_some_and(|status| !matches!(status, Status::Running | Status::Finished))),
        key(&[("s", AskToStop)], "stop", "save it and stop").when(State::is_live),
        key(&[("c", Save)], "", "save a checkpoint now").when(State::is_live),
    ] },
    Group { title: "Plots", applies: |state| state.is_browsing() && state.view().has_plots(), bindings: &[
        key(&[("← h", Cursor(-1)), ("→ l", Cursor(1))], "cursor", "move a cursor that reads exact values"),
        key(&[("shift-← H", Cursor(-10)), ("shift-→ L", Cursor(10))], "", "move it faster"),
        key(&[("+ =", ZoomIn), ("- _", ZoomOut)], "zoom", "zoom around the cursor; esc shows all again"),
        key(&[("m", Metric)], "metric", "the next metric").when(|state| state.view() == View::Curves),
        key(&[("w", Smooth)], "smooth", "smooth more, or not at all"),
        key(&[("g", LogScale)], "log", "log scale"),
        key(&[("x", Axis)], "axis", "steps, tokens or time on the x axis"),
        key(&[("b", Glyphs)], "", "draw with blocks, if the font lacks Braille"),
    ] },
    Group { title: "Scores", applies: |state| state.is_browsing() && state.view() == View::Table, bindings: &[
        key(&[("o", NextSort)], "sort", "sort by the next column"),
        key(&[("O", Reverse)], "", "reverse the order"),
    ] },
    Group { title: "While typing", applies: |state| state.dialog.is_none() && state.is_typing, bindings: &[
        key(&[("ctrl-n", NextView(1))], "view", "the pane's next view"),
        key(&[("ctrl-z", FullScreen)], "full screen", "full screen, and back"),
        key(&[("ctrl-y", Copy)], "", "copy the pane"),
        key(&[("esc", Back)], "stop typing", "stop typing, so that letters are shortcuts"),
    ] },
    Group { title: "Panes", applies: State::is_browsing, bindings: &[
        key(&[("enter i", Type)], "type", "type in the pane's prompt")
            .when(|state| matches!(state.focus, Pane::Tokenizer | Pane::Fill)),
        key(&[("v ]", NextView(1)), ("V [", NextView(-1))], "view", "the pane's next or previous view"),
        key(&[("z", FullScreen)], "full screen", "full screen, and back"),
        key(&[("1", Focus(Pane::Training)), ("2", Focus(Pane::Scores)), ("3", Focus(Pane::Tokenizer)),
              ("4", Focus(Pane::Fill))], "", "go to a pane"),
        key(&[("↑ k", Up), ("↓ j", Down)], "", "select or scroll"),
        key(&[("home", First), ("end G", Last)], "", "the first or last row"),
        key(&[("y", Copy)], "", "copy the pane, also over SSH"),
        key(&[("esc", Back)], "", "back"),
        key(&[("?", Help)], "help", "this page"),
        key(&[("q", Quit)], "quit", "quit"),
    ] },
    Group { title: "Anywhere", applies: |_| true, bindings: &[
        key(&[("tab", NextPane(1))], "next pane", "the next pane").when(|state| state.dialog.is_none()),
        key(&[("shift-tab", NextPane(-1))], "", "the previous pane").when(|state| state.dialog.is_none()),
        key(&[("pgup", Page(-1)), ("pgdn", Page(1))], "", "scroll by a page"),
        key(&[("f1", Help)], "help", "this page").when(|state| state.dialog.is_none() && state.is_typing),
        key(&[("f1", Help)], "", "").when(State::is_browsing),
        key(&[("ctrl-c", Quit)], "", "quit"),
    ] },
];

pub fn applying(state: &State) -> impl Iterator<Item = &'static Binding> {
    let groups = GROUPS.iter().filter(|group| (group.applies)(state));
    groups.flat_map(|group| group.bindings).filter(|binding| (binding.applies)(state))
}

pub fn action(state: &State, key: &KeyEvent) -> Option<Action> {
    let name = name(key)?;
    let mut keys = applying(state).flat_map(|binding| binding.keys);
    keys.find(|(names, _)| names.split(' ').any(|known| known == name)).map(|&(_, action)| action)
}

/// The letter on the same key of a Latin keyboard.
fn latin(letter: char) -> char {
    const GREEK: &str = ";\u{37e}ςερτυθιοπασδφγηξκλζχψωβνμ:ΕΡΤΥΘΙΟΠΑΣΔΦΓΗΞΚΛΖΧΨΩΒΝΜ";
    const LATIN: &str = "qqwertyuiopasdfghjklzxcvbnmQERTYUIOPASDFGHJKLZXCVBNM";
    GREEK.chars().zip(LATIN.chars()).find(|&(greek, _)| greek == letter).map_or(letter, |(_, latin)| latin)
}

fn name(key: &KeyEvent) -> Option<String> {
    let shift = if key.modifiers.contains(KeyModifiers::SHIFT) { "shift-" } else { "" };
    let name = match key.code {
        KeyCode::Char(' ') => "space".into(),
        KeyCode::Char(letter) => latin(letter).into(),
        KeyCode::Left => format!("{shift}←"),
        KeyCode::Right => format!("{shift}→"),
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::PageUp => "pgup".into(),
        KeyCode::PageDown => "pgdn".into(),
        KeyCode::BackTab => "shift-tab".into(),
        KeyCode::F(number) => format!("f{number}"),
        KeyCode::Enter | KeyCode::Esc | KeyCode::Tab | KeyCode::Home | KeyCode::End => {
            format!("{:?}", key.code).to_lowercase()
        }
        _ => return None,
    };
    Some(if key.modifiers.contains(KeyModifiers::CONTROL) { format!("ctrl-{name}") } else { name })
}

//! Every key, defined once for dispatch, the footer and the help page.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::action::Action::{self, *};
use super::dialogs::{Dialog, form};
use super::editor::{self, Edit as E};
use super::layout::{Pane, View};
use super::paint::Theme;
use super::panes::scores;
use super::state::State;
use crate::run::Status;

pub struct Binding {
    /// Each action with its keys, which spaces divide.
    pub keys: &'static [(&'static str, Action)],
    /// For the footer; empty for a key that only the help page shows.
    pub hint: &'static str,
    /// For the help page; empty for a key that another line there covers.
    pub help: &'static str,
    applies: fn(&State) -> bool,
}

impl Binding {
    /// The first key of each action.
    pub fn label(&self) -> String {
        let first = |(names, _): &(&'static str, _)| names.split(' ').next().unwrap_or_default();
        self.keys.iter().map(first).collect::<Vec<_>>().join(" ")
    }

    /// Its keys and its hint, as the footer shows them.
    pub fn line(&self, theme: Theme) -> Line<'static> {
        let label = Span::styled(self.label().replace("ctrl-", "^"), Style::new().bold());
        Line::from(vec![label, Span::styled(format!(" {}  ", self.hint), theme.muted())])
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
    Group { title: "", applies: |state| matches!(state.dialog, Some(Dialog::Runs(_))), bindings: &[
        key(&[("↑", Up), ("↓", Down)], "select", ""),
        key(&[("enter", Enter)], "watch", ""),
        key(&[("tab", Overlay)], "overlay its curves", ""),
        key(&[("ctrl-n", NewRun)], "new run", ""),
    ] },
    Group { title: "", applies: |state| matches!(state.dialog, Some(Dialog::Form(_))), bindings: &[
        key(&[("←", NextKind(-1)), ("→ space", NextKind(1))], "kind", "").when(form::is_on_kind),
        key(&[("tab", Down)], "", "").when(form::is_on_kind),
        key(&[("↑ shift-tab", Up), ("↓", Down)], "field", "").when(form::has_several_fields),
        key(&[("tab ↓", Complete)], "complete", ""),
        key(&[("enter", Enter)], "start", "").when(form::starts_a_run),
        key(&[("enter", Enter)], "open", "").when(|state| !form::starts_a_run(state)),
    ] },
    Group { title: "Document", applies: super::reader::is_open, bindings: &[
        key(&[("n", Mark(1)), ("N", Mark(-1))], "mark", "the next and the previous citation or entity"),
        key(&[("c", Citation(1)), ("C", Citation(-1))], "citation", "the next and the previous citation"),
        key(&[("a", Article(1)), ("A", Article(-1))], "article", "the next and the previous article"),
        key(&[("t", SendWord(Pane::Tokenizer))], "tokenize", "give the word to the tokenizer"),
        key(&[("m", SendWord(Pane::Fill))], "mask", "mask the word in the fill-mask pane"),
        key(&[("o", OpenDocument)], "open", "open another document"),
        key(&[("← h", Word(-1)), ("→ l", Word(1)), ("↑ k", Up), ("↓ j", Down)], "move", "move by words and rows"),
        key(&[("space", Page(1)), ("home g", First), ("end G", Last), ("d", Back), ("q", Quit)], "", ""),
    ] },
    Group { title: "", applies: editor::is_searching, bindings: &[
        key(&[("↑", Up), ("↓", Down)], "select", ""),
        key(&[("enter", Enter)], "take", ""),
    ] },
    Group { title: "Labels", applies: |state| editor::is_open(state) && !editor::is_searching(state), bindings: &[
        key(&[("enter y", Edit(E::Accept))], "accept", "save the proposal, with your changes"),
        key(&[("k", Edit(E::Keep))], "keep", "keep the label as it is"),
        key(&[("t", Edit(E::NextType(1))), ("T", Edit(E::NextType(-1)))], "type", "the next and the previous type or topic"),
        key(&[("/", Edit(E::Search))], "find", "find a type or topic by its name, or name a new type"),
        key(&[("[", Edit(E::MoveStart(-1))), ("]", Edit(E::MoveStart(1)))], "start", "move the entity's start").when(editor::has_entities),
        key(&[(",", Edit(E::MoveEnd(-1))), (".", Edit(E::MoveEnd(1)))], "end", "move its end").when(editor::has_entities),
        key(&[("a", Edit(E::Add)), ("x del", Edit(E::Remove))], "add, drop", "add an entity at the cursor, or drop it").when(editor::has_entities),
        key(&[("u", Edit(E::Undo))], "undo", "take back the last decision"),
        key(&[("R", Edit(E::Retrain))], "retrain", "train again, with the corrections"),
        key(&[("↓ s", Edit(E::Skip(1))), ("↑", Edit(E::Skip(-1)))], "skip", "skip it, or go back to one that was skipped"),
        key(&[("← h", Word(-1)), ("→ l", Word(1))], "word", "move the cursor").when(editor::has_entities),
        key(&[("g", Edit(E::Reset))], "", "start from the label as it is"),
        key(&[("o", OtherLabels)], "", "go through other data"),
        key(&[("q", Quit)], "", ""),
    ] },
    Group { title: "", applies: |state| state.dialog.is_some(), bindings: &[
        key(&[("esc", Back)], "back", ""),
    ] },
    Group { title: "Runs", applies: State::is_browsing, bindings: &[
        key(&[("p", Pause)], "pause", "save the run and pause it")
            .when(|state| state.status() == Some(Status::Running)),
        key(&[("p", Resume)], "resume", "resume it, also if it was stopped or killed")
            .when(|state| state.status().is_some_and(|status| !matches!(status, Status::Running | Status::Finished))),
        key(&[("s", AskToStop)], "", "save it and stop").when(State::is_live),
        key(&[("c", Save)], "", "save a checkpoint now").when(State::is_live),
        key(&[("e", Report)], "", "export figures, CSV and TensorBoard events").when(|state| state.run.is_some()),
        key(&[("r /", Runs)], "runs", "list runs and sweeps, to watch or overlay"),
        key(&[("n", NewRun)], "new", "start a run or a sweep"),
        key(&[("d", Document)], "document", "read a document, with its citations and entities"),
        key(&[("a", Labels)], "labels", "correct doubtful labels, or label new text"),
    ] },
    Group { title: "Scores", applies: |state| state.is_browsing() && state.focus == Pane::Scores, bindings: &[
        key(&[("enter", Enter)], "mistakes", "the mistakes of the selected row")
            .when(|state| matches!(state.view(), View::Table | View::Trend | View::Confusion)),
        key(&[("o", NextSort)], "sort", "sort by the next column")
            .when(|state| matches!(state.view(), View::Table | View::Trend)),
        key(&[("O", Reverse)], "", "reverse the order"),
        key(&[("f", NextFault)], "filter", "only mistakes of the next kind").when(|state| matches!(state.view(), View::Mistakes | View::Versus)),
        key(&[("l", NextLevel)], "level", "the next level of topics").when(scores::has_levels),
    ] },
    Group { title: "Tokenizer and fill-mask", applies: |state| state.dialog.is_none(), bindings: &[
        key(&[("enter i", Type)], "type", "type in the prompt").when(|state| state.has_prompt() && !state.is_typing()),
        key(&[("ctrl-t", MaskWord)], "mask word", "mask or unmask the word under the cursor").when(is_filling),
        key(&[("ctrl-p", Pin)], "pin", "pin the prompt: ask it at each evaluation").when(is_filling),
        key(&[("ctrl-p del", Pin)], "unpin", "").when(|state| state.view() == View::Pinned),
        key(&[("ctrl-l", LoadTerms)], "load terms", "load a list of terms, or a text")
            .when(|state| state.focus == Pane::Tokenizer),
        key(&[("ctrl-o", Compare)], "compare", "add another tokenizer or model")
            .when(|state| state.focus == Pane::Tokenizer || is_filling(state)),
        key(&[("ctrl-x", StopComparing)], "drop", "drop the last one added").when(|state| match state.focus {
            Pane::Tokenizer => !state.tokenizer.others.is_empty(),
            _ => is_filling(state) && state.fill.other.is_some(),
        }),
        key(&[("↑", Recall(-1)), ("↓", Recall(1))], "history", "earlier and later prompts").when(is_filling),
        key(&[("enter", Enter)], "", "keep the prompt in the history").when(is_filling),
        key(&[("esc", Back)], "stop typing", "stop typing, so that letters are shortcuts").when(State::is_typing),
    ] },
    Group { title: "Panes", applies: |state| state.dialog.is_none(), bindings: &[
        key(&[("tab", NextPane(1))], "pane", "the next pane; with shift, the previous"),
        key(&[("shift-tab", NextPane(-1))], "", ""),
        key(&[("1", Focus(Pane::Training)), ("2", Focus(Pane::Scores)), ("3", Focus(Pane::Tokenizer)),
              ("4", Focus(Pane::Fill))], "", "go to a pane").when(State::is_browsing),
        key(&[("v ] ctrl-n", NextView(1))], "view", "the pane's next view (typing: ctrl-n)").when(State::is_browsing),
        key(&[("V [", NextView(-1))], "", "its previous view").when(State::is_browsing),
        key(&[("z ctrl-z", FullScreen)], "full screen", "full screen, and back (typing: ctrl-z)").when(State::is_browsing),
        key(&[("y ctrl-y", Copy)], "", "copy the pane, also over SSH (typing: ctrl-y)").when(State::is_browsing),
        key(&[("ctrl-n", NextView(1))], "view", "").when(State::is_typing),
        key(&[("ctrl-z", FullScreen)], "full screen", "").when(State::is_typing),
        key(&[("ctrl-y", Copy)], "", ""),
        key(&[("↑ k", Up), ("↓ j", Down)], "", "select or scroll; also pgup, pgdn, home, end").when(State::is_browsing),
        key(&[("↑", Up), ("↓", Down)], "", ""),
        key(&[("home", First), ("end G", Last)], "", "").when(State::is_browsing),
        key(&[("esc", Back)], "", "back"),
        key(&[("? f1", Help)], "help", "this page (typing: f1)").when(State::is_browsing),
        key(&[("f1", Help)], "help", "").when(State::is_typing),
        key(&[("q", Quit)], "quit", "quit (anywhere: ctrl-c)").when(State::is_browsing),
    ] },
    Group { title: "Plots", applies: |state| state.is_browsing() && state.view().has_plots() && state.run.is_some(), bindings: &[
        key(&[("← h", Cursor(-1)), ("→ l", Cursor(1))], "cursor", "a cursor for exact values; shift is faster"),
        key(&[("shift-← H", Cursor(-10)), ("shift-→ L", Cursor(10))], "", ""),
        key(&[("+ =", ZoomIn), ("- _", ZoomOut)], "zoom", "zoom around the cursor; esc shows all again"),
        key(&[("m", Metric)], "metric", "the next metric"),
        key(&[("g", LogScale)], "log", "log scale"),
        key(&[("w", Smooth)], "smooth", "smooth more, or not at all"),
        key(&[("x", Axis)], "axis", "steps, tokens or time on the x axis"),
        key(&[("b", Glyphs)], "", "draw with blocks, if the font lacks Braille"),
    ] },
    Group { title: "", applies: |_| true, bindings: &[
        key(&[("pgup", Page(-1)), ("pgdn", Page(1))], "", ""),
        key(&[("ctrl-c", Quit)], "", ""),
    ] },
];

fn is_filling(state: &State) -> bool {
    state.view() == View::Masks
}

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
        KeyCode::Delete => "del".into(),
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

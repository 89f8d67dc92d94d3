//! What a key or a click asks for.

use super::editor::Edit;
use super::layout::{Pane, View};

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
    NextLevel,
    NextFault,

    /// Opens or takes whatever is selected.
    Enter,
    Runs,
    Overlay,
    NewRun,
    NextKind(isize),
    Complete,
    Report,

    Compare,
    StopComparing,
    LoadTerms,
    MaskWord,
    Pin,
    Recall(isize),

    /// Goes back to the open document, or asks for one.
    Document,
    OpenDocument,
    /// These four move to the next, or for -1 to the one before.
    Word(isize),
    Mark(isize),
    Citation(isize),
    Article(isize),
    SendWord(Pane),

    /// Goes back to the labels that are being corrected, or asks which to correct.
    Labels,
    OtherLabels,
    Edit(Edit),
}

/// The item `by` places after `current`, going round.
pub fn cycled<T: Copy + PartialEq>(items: &[T], current: T, by: isize) -> T {
    let place = items.iter().position(|&item| item == current).unwrap_or(0) as isize;
    items[(place + by).rem_euclid(items.len() as isize) as usize]
}

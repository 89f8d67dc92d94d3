//! The training pane: runs' curves, log and settings.

mod metric;
mod plots;
mod ranks;
mod settings;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::display::grouped;
use crate::run::PerStep;
use crate::tui::action::{Action, cycled};
use crate::tui::layout::{Pane, View};
use crate::tui::paint::{Painter, round_up, text};
use crate::tui::state::State;
use crate::tui::trace::{Axis, Trace};
use metric::Metric;
pub use plots::tag;

/// The percentage of the steps in view that each point is the mean of.
const SMOOTHING: [u8; 4] = [0, 2, 5, 15];

pub struct Training {
    metric: Metric,
    axis: Axis,
    smoothing: u8,
    pub is_logarithmic: bool,
    /// The stretch of the x axis that was zoomed into.
    window: Option<(f64, f64)>,
    cursor: Option<f64>,
}

impl Default for Training {
    fn default() -> Self {
        let metric = Metric::Step(PerStep::Loss);
        Self { metric, axis: Axis::Steps, smoothing: SMOOTHING[1], is_logarithmic: false, window: None, cursor: None }
    }
}

impl Training {
    pub fn smooth_more(&mut self) {
        self.smoothing = cycled(&SMOOTHING, self.smoothing, 1);
    }

    pub fn next_axis(&mut self) {
        self.axis = cycled(&[Axis::Steps, Axis::Tokens, Axis::Time], self.axis, 1);
        self.reset();
    }

    /// Shows everything again. Returns whether that changed anything.
    pub fn reset(&mut self) -> bool {
        self.window.take().is_some() | self.cursor.take().is_some()
    }
}

pub fn next_metric(state: &mut State) {
    state.training.metric = cycled(&Metric::known(state), state.training.metric, 1);
}

/// The end of the longest run that is plotted.
fn end(state: &State) -> f64 {
    state.plotted().map(|trace| trace.end(state.training.axis)).fold(0.0, f64::max)
}

/// The stretch of the x axis that is shown. It grows in jumps, so that most frames change little.
fn window(state: &State) -> (f64, f64) {
    let axis = state.training.axis;
    let extent = |trace: &Trace| match (trace.end(axis), &trace.history.start) {
        (end, Some(start)) if trace.is_live && end > 0.0 => {
            let planned = if axis == Axis::Steps { start.steps as f64 } else { f64::INFINITY };
            round_up(end, &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0]).min(planned).max(end)
        }
        (end, _) => end,
    };
    let whole = state.plotted().map(extent).fold(0.0, f64::max);
    state.training.window.unwrap_or((0.0, if whole > 0.0 { whole } else { 1.0 }))
}

/// Moves the cursor or zooms, and keeps the cursor in view.
pub fn navigate(state: &mut State, action: Action) {
    let ((from, to), end) = (window(state), end(state));
    let steps = state.plotted().map(|trace| trace.history.steps.len()).max().unwrap_or(0);
    let (one_step, mut span) = (end / steps.max(1) as f64, to - from);
    let stride = (span / f64::from(state.drawn.plot_columns.max(1))).max(one_step);
    let training = &mut state.training;
    training.cursor = match action {
        Action::Point(x) => Some(x),
        Action::Cursor(by) => Some(training.cursor.map_or(to, |x| x + f64::from(by) * stride)),
        _ => training.cursor,
    }
    .map(|x| x.clamp(0.0, end));
    let anchor = training.cursor.unwrap_or(to.min(end));
    let share = match action {
        Action::ZoomIn | Action::ZoomOut if training.cursor.is_some() => 0.5,
        _ => ((anchor - from) / span).clamp(0.0, 1.0),
    };
    match action {
        Action::ZoomIn => span = (span.min(end) / 2.0).max(8.0 * one_step),
        Action::ZoomOut => span *= 2.0,
        _ => {}
    }
    training.window = (span < end).then(|| {
        let from = (anchor - share * span).clamp(0.0, end - span);
        (from, from + span)
    });
}

pub fn draw(state: &State, painter: &mut Painter, view: View, area: Rect) -> String {
    match (&state.run, state.trace()) {
        (None, _) => painter.advice(area, "No runs yet.\n\nPress `n` to start one, or try `nomolab demo`."),
        (_, None) => painter.advice(area, "Reading the journal…"),
        _ if view == View::Settings => return settings::draw(state, painter, area),
        (_, Some(trace)) if view == View::Log || trace.history.steps.is_empty() => {
            draw_log(state, painter, trace, area)
        }
        _ => return plots::draw(state, painter, view, area),
    }
    String::new()
}

/// The newest line first.
fn draw_log(state: &State, painter: &mut Painter, trace: &Trace, area: Rect) {
    let (row, margin) =
        (state.row(Pane::Training).min(trace.log.len().saturating_sub(1)), grouped(trace.history.step).len());
    let entry = |(step, entry): &(u64, String)| {
        let label = Span::styled(format!("{:>margin$}", grouped(*step)), state.theme.muted());
        text::hanging(label, margin + 2, Line::from(entry.replace('\n', " ")), area.width)
    };
    let is_full = painter.lines(area, trace.log.iter().rev().skip(row).flat_map(entry)).is_empty();
    painter.scrolls(area, row, if is_full { trace.log.len().saturating_sub(1) } else { row });
}

pub fn show_curves(state: &mut State) {
    state.focus = Pane::Training;
    state.show(View::Curves);
}

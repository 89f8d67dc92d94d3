//! The charts of the training pane, each under a line that reads its values.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::metric::{Metric, Sampling};
use crate::display::{duration, grouped};
use crate::run::PerStep;
use crate::tui::action::Action;
use crate::tui::layout::View;
use crate::tui::paint::chart::{Chart, ChartCurve, plot_columns};
use crate::tui::paint::text::compact;
use crate::tui::paint::{Painter, below, side_by_side, split_bottom, split_top};
use crate::tui::state::State;
use crate::tui::trace::{Axis, Trace};

const LOSS: Metric = Metric::Step(PerStep::Loss);
const LEARNING_RATE: Metric = Metric::Step(PerStep::LearningRate);
const MARKS: [(char, &str); 3] = [('▴', "checkpoint"), ('↻', "restart"), ('★', "best")];

#[derive(Clone, Copy, PartialEq)]
enum XAxis {
    Own,
    /// That of the chart below.
    Shared,
}

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, view: View, mut area: Rect) -> String {
    if !state.overlays.is_empty() {
        let name = |(index, trace): (usize, &Trace)| {
            [
                Span::styled(tag(index).to_string(), state.theme.series(index).bold()),
                format!("\u{a0}{}  ", trace.run.name).into(),
            ]
        };
        area = painter.paragraph(area, Line::from_iter(state.plotted().enumerate().flat_map(name)));
    }
    if !state.overlays.is_empty() && area.height > 11 {
        let spelt = |(name, values): (String, Vec<String>)| format!("{name}: {}   ", values.join(" | "));
        let differences = String::from_iter(super::settings::differences(state).into_iter().map(spelt));
        area = painter
            .lines(area, (!differences.is_empty()).then(|| Line::styled(differences.trim_end(), state.theme.muted())));
    }
    let metric = state.training.metric;
    if view == View::Metrics {
        let area = super::ranks::draw(state, painter, area);
        draw_grid(state, painter, area);
    } else if metric == LEARNING_RATE || state.is_bag() || area.height < 9 {
        draw_chart(state, painter, metric, area, XAxis::Own);
    } else {
        let (upper, lower) = split_bottom(area, (area.height / 4 + 2).max(4));
        draw_chart(state, painter, metric, upper, XAxis::Shared);
        draw_chart(state, painter, LEARNING_RATE, lower, XAxis::Own);
    }
    caption(state)
}

/// As many metrics as have room, from the chosen one on.
fn draw_grid(state: &State, painter: &mut Painter, mut area: Rect) {
    let mut metrics = Metric::known(state);
    let chosen = metrics.iter().position(|&metric| metric == state.training.metric).unwrap_or(0);
    metrics.rotate_left(chosen);
    let across = usize::from(area.width / 29).clamp(1, 3);
    let down = metrics.len().div_ceil(across).min(usize::from(area.height.saturating_sub(2) / 4).max(1));
    let height = area.height.saturating_sub(2) / down as u16;
    for (row, chunk) in metrics.chunks(across).take(down).enumerate() {
        let is_last = |column| row + 1 == down || (row + 1) * across + column >= metrics.len();
        for (column, (&metric, place)) in chunk.iter().zip(side_by_side(area, across)).enumerate() {
            let (rows, x_axis) = if is_last(column) { (height + 2, XAxis::Own) } else { (height, XAxis::Shared) };
            draw_chart(state, painter, metric, split_top(place, rows).0, x_axis);
        }
        area = below(area, height);
    }
}

pub fn tag(index: usize) -> char {
    char::from(b'A' + (index % 26) as u8)
}

/// The place in the history of the step nearest the cursor, or with no cursor of the last.
fn read_place(state: &State, trace: &Trace) -> Option<usize> {
    let (axis, last) = (state.training.axis, trace.history.steps.len().checked_sub(1)?);
    let Some(x) = state.training.cursor else { return Some(last) };
    let count = trace.count_until(axis, x);
    let is_next_nearer =
        count <= last && (count == 0 || trace.reach(axis, count + 1) - x < x - trace.reach(axis, count));
    (x <= trace.end(axis)).then(|| count + usize::from(is_next_nearer) - 1)
}

fn reading(state: &State, trace: &Trace, metric: Metric) -> String {
    let place = read_place(state, trace);
    match (state.training.cursor, metric, place.and_then(|place| Some((place, metric.value(trace, place)?)))) {
        (_, _, None) => "–".into(),
        (Some(_), _, Some((_, value))) if value.abs() < 1e-3 && value != 0.0 => format!("{:e}", value as f32),
        (Some(_), _, Some((_, value))) => (value as f32).to_string(),
        // One step's value would only flicker.
        (None, Metric::Step(noisy), Some((place, value))) if metric != LEARNING_RATE => {
            compact(trace.extremes(noisy, place - (place / 10).min(19)..place + 1).mean().unwrap_or(value))
        }
        (None, _, Some((_, value))) => compact(value),
    }
}

fn draw_chart(state: &State, painter: &mut Painter, metric: Metric, area: Rect, x_axis: XAxis) {
    let (Some(watched), training, theme) = (state.trace(), &state.training, state.theme) else { return };
    let (head, area) = split_top(area, 1);
    let (plot, window) = (plot_columns(area), super::window(state));
    let columns = usize::from(plot.width) * theme.glyphs.resolution().0;
    let sampling = Sampling { axis: training.axis, window, columns, smoothing: f64::from(training.smoothing) / 100.0 };

    // Each curve with its run, its metric, its colour and its name.
    let shown: Vec<_> = match (state.overlays.is_empty(), metric) {
        (true, LOSS) => vec![(watched, LOSS, 0, "train".into()), (watched, Metric::DevLoss, 1, "◆ dev".into())],
        (true, Metric::DevLoss | Metric::DevScore) => vec![(watched, metric, 1, String::new())],
        (true, _) => vec![(watched, metric, if metric == LEARNING_RATE { 3 } else { 0 }, String::new())],
        (false, _) => {
            state.plotted().zip(0..).map(|(trace, index)| (trace, metric, index, tag(index).into())).collect()
        }
    };
    let mut title = vec![Span::styled(metric.title(watched), Style::new().bold())];
    let mut curves = Vec::new();
    for (trace, metric, colour, name) in shown {
        let (style, gap) = (theme.series(colour), if name.is_empty() { "" } else { " " });
        title.extend([Span::styled(format!("  {name}{gap}"), style), reading(state, trace, metric).into()]);
        let tag = (!state.overlays.is_empty()).then(|| tag(colour));
        curves.push(ChartCurve { style, tag, ..metric.curve(trace, sampling) });
    }
    painter.line(head, title);

    let marks = (x_axis == XAxis::Own).then(|| {
        let styles = [theme.muted(), theme.warning(), theme.warning()];
        let kinds = marked_steps(watched).into_iter().zip(MARKS).zip(styles);
        let place = |step| watched.place(training.axis, step);
        kinds
            .flat_map(|((steps, (sign, _)), style)| steps.into_iter().map(move |it| (place(it), sign, style)))
            .collect()
    });
    let is_logarithmic = training.is_logarithmic && (metric != LEARNING_RATE || training.metric == LEARNING_RATE);
    Chart { curves, axis: training.axis, window, is_logarithmic, cursor: training.cursor, marks }.draw(painter, area);
    painter.drawn.plot_columns = plot.width;
    for (column, index) in plot.columns().zip(0u16..) {
        let share = (f64::from(index) + 0.5) / f64::from(plot.width);
        painter.hotspot(column, Action::Point(window.0 + share * (window.1 - window.0)));
    }
}

/// In the order of [`MARKS`].
fn marked_steps(trace: &Trace) -> [Vec<u64>; 3] {
    let history = &trace.history;
    [history.checkpoints.clone(), history.restarts.clone(), history.best().map(|best| best.step).into_iter().collect()]
}

fn caption(state: &State) -> String {
    let (Some(trace), training) = (state.trace(), &state.training) else { return String::new() };
    if let Some(place) = training.cursor.and_then(|_| read_place(state, trace)) {
        let [tokens, time] = [Axis::Tokens, Axis::Time].map(|axis| trace.reach(axis, place + 1));
        let step = grouped(trace.history.steps[place].step);
        return format!("at step {step} · {} tokens · {}", grouped(tokens as u64), duration(time));
    }
    let marks = marked_steps(trace).into_iter().zip(MARKS).filter(|(steps, _)| !steps.is_empty());
    let mut parts = vec![format!("{:?}", training.axis).to_lowercase()];
    parts.extend(training.is_logarithmic.then(|| "log scale".into()));
    parts.extend((training.smoothing > 0).then(|| format!("smoothed {}%", training.smoothing)));
    parts.extend(marks.map(|(_, (sign, name))| format!("{sign} {name}")));
    parts.join(" · ")
}

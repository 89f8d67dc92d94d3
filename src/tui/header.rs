//! The top of the screen: which run this is, and how far it has come.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::paint::{Painter, Theme, below, split_top, text};
use super::state::State;
use super::trace::Trace;
use crate::display::{duration, grouped};
use crate::run::Status;
use crate::settings::Overrides;

pub fn status_sign(theme: Theme, status: Status) -> Span<'static> {
    let (sign, style) = match status {
        Status::Running => ('●', theme.accent()),
        Status::Paused => ('◐', theme.warning()),
        Status::Stopped => ('■', theme.muted()),
        Status::Finished => ('✓', theme.series(2)),
        Status::Failed | Status::Dead => ('✗', theme.warning().bold()),
    };
    Span::styled(format!("{sign} {status}"), style)
}

/// Returns the area below it.
pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> Rect {
    let (theme, (rows, rest)) = (state.theme, split_top(area, 2));
    let (first, second) = split_top(rows.inner(Margin::new(1, 0)), 1);
    let name = state.run.as_ref().map_or("nomolab", |run| &run.name);
    let Some(trace) = state.trace() else {
        painter.line(first, Span::styled(name, Style::new().bold()));
        return below(area, 1);
    };
    let mut title = vec![Span::styled(name, Style::new().bold()), "  ".into(), status_sign(theme, trace.status())];
    if let Some(config) = &trace.config {
        let Overrides { model, method, size, .. } = &config.job.settings;
        let origin =
            model.as_ref().map(|model| format!(" from {model}")).or(method.map(|method| format!(" by {method}")));
        let origin = origin.or(size.map(|size| format!(" {size}"))).unwrap_or_default();
        title.push(Span::styled(format!("  {}{origin}", config.job.kind), theme.muted()));
    }
    let first = painter.line(first, title);
    if let Some(start) = &trace.history.start {
        let size =
            start.parameters.map(|count| format!("  {} parameters · {}", text::compact(count as f64), start.devices()));
        if size.is_none_or(|size| painter.right(first, Span::styled(size, theme.muted())) == first) {
            painter.right(first, Span::styled(format!("  {}", start.devices()), theme.muted()));
        }
    }
    match (trace.status(), &trace.history.reason) {
        (Status::Failed, Some(reason)) => {
            let lines = text::wrap(Span::styled(reason.replace('\n', " "), theme.warning()), second.width);
            let height = lines.len().clamp(1, 3) as u16;
            painter.lines(Rect { height: height.min(second.height + rest.height), ..second }, lines);
            return below(rest, height - 1);
        }
        _ => draw_progress(trace, painter, second),
    }
    rest
}

fn draw_progress(trace: &Trace, painter: &mut Painter, area: Rect) {
    let (history, theme, status) = (&trace.history, painter.theme, trace.status());
    let figure = |value: String, unit: &str| [Span::raw(value), Span::styled(unit.to_owned(), theme.muted())];
    let (left, share, right) = match (&history.preparing, &history.start) {
        (Some((stage, done)), _) if status.is_live() => {
            (Line::from(format!("{stage}  ")), f64::from(*done), vec![format!("  {:>3.0}%", 100.0 * done).into()])
        }
        (_, Some(start)) => {
            let (total, step) = (grouped(start.steps), grouped(history.step));
            let step = figure(format!("{step:>0$}", total.len()), &format!(" / {total}  "));
            let mut right = Vec::new();
            if let Some(speed) = history.tokens_per_second(200) {
                right.extend(figure(format!("  {:>7}", grouped(speed as u64)), " tokens/s"));
            }
            match history.seconds_left() {
                _ if status == Status::Dead => right.push(Span::styled("  its worker was killed", theme.warning())),
                Some(left) if status != Status::Finished => {
                    right.extend(figure(format!("  {:>7}", duration(left)), " left"))
                }
                _ => {
                    right.extend(figure(format!("  {}", duration(trace.end(super::trace::Axis::Time))), " of training"))
                }
            }
            let left = [Span::styled("step ", theme.muted())].into_iter().chain(step).collect();
            (left, history.step as f64 / start.steps.max(1) as f64, right)
        }
        (_, None) => return,
    };
    let room = painter.line(area, left);
    let room = painter.right(room, right);
    let bar = painter.bar(share, room.width.into(), if status.is_live() { theme.accent() } else { theme.muted() });
    painter.line(room, bar);
}

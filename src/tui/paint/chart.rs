//! Curves over an x axis.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::dots::Dots;
use super::scale::{Scale, multiples, ticks};
use super::text::compact;
use super::{Painter, below, split_bottom, split_left, split_top};
use crate::display::{duration, grouped};
use crate::tui::trace::Axis;

const LABEL_COLUMNS: u16 = 7;

#[derive(Default)]
pub struct ChartCurve {
    pub points: Vec<(f64, f64)>,
    /// At each x, the least and the most of the values that a point stands for.
    pub band: Vec<(f64, f64, f64)>,
    pub style: Style,
    /// Drawn at each point, where there is room.
    pub marker: Option<char>,
    /// Drawn at its end, to tell it from others without colour.
    pub tag: Option<char>,
}

pub struct Chart {
    pub curves: Vec<ChartCurve>,
    pub axis: Axis,
    pub window: (f64, f64),
    pub is_logarithmic: bool,
    pub cursor: Option<f64>,
    /// Signs on the x axis; a later one covers an earlier one. None for a chart that shares the axis of another.
    pub marks: Option<Vec<(f64, char, Style)>>,
}

/// The columns of `area` in which curves are drawn.
pub fn plot_columns(area: Rect) -> Rect {
    split_left(area, LABEL_COLUMNS + 1).1
}

impl Axis {
    pub fn label(self, x: f64) -> String {
        match self {
            Self::Time if x < 60.0 => compact(x) + "s",
            Self::Time => duration(x).replace(" 00s", "").replace(" 00m", "").replace(" 00h", ""),
            Self::Steps | Self::Tokens => {
                // A short form only where it is exact, or ticks that are close would read alike.
                let digits = format!("{x:.0}");
                if digits.trim_end_matches('0').len() <= 3 { compact(x) } else { grouped(x as u64) }
            }
        }
    }

    fn ticks(self, (from, to): (f64, f64), most: usize) -> Vec<f64> {
        const CLOCK: [f64; 11] = [15., 30., 60., 120., 300., 600., 1800., 3600., 7200., 21_600., 86_400.];
        let least = (to - from) / most as f64;
        match CLOCK.into_iter().find(|&step| self == Self::Time && least > 10.0 && step >= least) {
            Some(step) => multiples(from, to, step).collect(),
            None => {
                ticks(from, to, most).filter(|tick| self == Self::Time || (tick - tick.round()).abs() < 1e-6).collect()
            }
        }
    }
}

impl Chart {
    fn share(&self, x: f64) -> f64 {
        (x - self.window.0) / (self.window.1 - self.window.0)
    }

    fn scale(&self) -> Option<Scale> {
        let points = self.curves.iter().flat_map(|curve| &curve.points);
        let seen = points.filter(|(x, _)| (self.window.0..=self.window.1).contains(x)).map(|&(_, y)| y);
        let bands = self.curves.iter().flat_map(|curve| &curve.band).flat_map(|&(_, least, most)| [least, most]);
        Scale::over(seen.chain(bands), self.is_logarithmic)
    }

    pub fn draw(&self, painter: &mut Painter, area: Rect) {
        let (body, foot) = split_bottom(area, if self.marks.is_some() { 2 } else { 0 });
        let (plot, theme) = (plot_columns(body), painter.theme);
        if plot.is_empty() {
            return;
        }
        let mut dots = Dots::new(plot, theme.glyphs);
        let cursor = self.cursor.and_then(|x| dots.cell_of((self.share(x), 0.0)));
        for y in plot.top()..plot.bottom() {
            painter.cell(Position::new(plot.x - 1, y), '│', theme.faint());
            cursor.inspect(|cursor| painter.cell(Position::new(cursor.x, y), '│', theme.muted()));
        }
        self.draw_x_axis(painter, foot, &dots);
        let Some(scale) = self.scale() else { return };
        for value in scale.labels(plot.height) {
            if let Some(cell) = dots.cell_of((0.0, scale.share(value))) {
                let place = Rect::new(body.x, cell.y, LABEL_COLUMNS - 1, 1);
                painter.line(place, " ".repeat(place.width.into()));
                painter.right(place, Span::styled(compact(value), theme.muted()));
                painter.cell(Position::new(plot.x - 1, cell.y), '┤', theme.faint());
            }
        }
        let place = |&(x, y): &(f64, f64)| (self.share(x), scale.share(y));
        for curve in &self.curves {
            curve.band.iter().for_each(|&(x, least, most)| dots.line(place(&(x, least)), place(&(x, most))));
        }
        dots.flush(painter, theme.faint());
        // The first curve lies on top, and signs lie on top of all curves.
        for curve in self.curves.iter().rev() {
            let points: Vec<_> = curve.points.iter().map(place).collect();
            points.iter().zip(points.iter().skip(1).chain(points.last())).for_each(|(&from, &to)| dots.line(from, to));
            dots.flush(painter, curve.style);
        }
        for (index, curve) in self.curves.iter().enumerate() {
            let cells: Vec<_> = curve.points.iter().filter_map(|point| dots.cell_of(place(point))).collect();
            if let Some(marker) = curve.marker {
                // Crowded markers would hide the line, so some are passed over.
                let every = (cells.len() * 4).div_ceil(plot.width.into()).max(1);
                cells.iter().rev().step_by(every).for_each(|&cell| painter.cell(cell, marker, curve.style));
            }
            // Each tag has a column of its own, in case the curves end together.
            let tagged = cells.iter().rfind(|cell| cell.x + 2 * (index as u16) < plot.right()).or(cells.last());
            tagged.zip(curve.tag).inspect(|&(&cell, tag)| painter.cell(cell, tag, curve.style.bold()));
        }
    }

    fn draw_x_axis(&self, painter: &mut Painter, foot: Rect, dots: &Dots) {
        let (Some(marks), theme) = (&self.marks, painter.theme) else { return };
        let (rule, labels) = (plot_columns(split_top(foot, 1).0), below(foot, 1));
        let column = |x: f64| dots.cell_of((self.share(x), 0.0)).map(|cell| Position::new(cell.x, rule.y));
        painter.cell(Position::new(rule.x - 1, rule.y), '└', theme.faint());
        painter.line(rule, Span::styled("─".repeat(rule.width.into()), theme.faint()));
        let mut free = labels.x;
        for tick in self.axis.ticks(self.window, usize::from(rule.width / 9).max(1)) {
            let (Some(cell), label) = (column(tick), self.axis.label(tick)) else { continue };
            let width = label.len() as u16;
            let x = cell.x.saturating_sub(width / 2).min(labels.right().saturating_sub(width));
            if x >= free {
                painter.cell(cell, '┬', theme.faint());
                free = painter.line(Rect { x, width, ..labels }, Span::styled(label, theme.muted())).x + 1;
            }
        }
        for &(x, glyph, style) in marks {
            column(x).inspect(|&cell| painter.cell(cell, glyph, style));
        }
    }
}

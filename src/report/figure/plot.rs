//! Lines and dots over steps or trials, in a grid of panels.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, Area};
use super::{GREY, GRID, Heading, TEXT, WIDTH, colour, lettering};
use crate::display::grouped;
use crate::report::series::{Point, extent, thinned};

const CHART_HEIGHT: u32 = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// Raw values behind their smoothed line; it has no place in the legend.
    Faint,
    Line,
    LineWithDots,
    Dots,
}

pub struct Curve {
    label: String,
    colour: RGBColor,
    look: Look,
    points: Vec<Point>,
}

impl Curve {
    pub fn new(label: &str, colour_index: usize, look: Look, points: &[Point]) -> Self {
        let points = thinned(points, if look == Look::Dots { points.len() } else { WIDTH as usize / 2 });
        Self { label: label.to_owned(), colour: colour(colour_index), look, points }
    }
}

/// Upright lines that share a meaning.
#[derive(Clone)]
pub struct Marks {
    label: &'static str,
    colour: RGBColor,
    steps: Vec<u64>,
}

impl Marks {
    pub fn restarts(steps: &[u64]) -> Self {
        Self { label: "restart", colour: GREY, steps: steps.to_vec() }
    }

    pub fn best(step: Option<u64>) -> Self {
        Self { label: "best model", colour: RGBColor(190, 160, 0), steps: Vec::from_iter(step) }
    }
}

pub struct Panel {
    pub title: String,
    pub curves: Vec<Curve>,
}

pub struct Plot {
    /// What the panels' common horizontal axis counts.
    pub across: &'static str,
    pub panels: Vec<Panel>,
    pub marks: Vec<Marks>,
}

/// A tick's value, with the digits that tell it from its neighbours.
fn tick(value: f64, axis: &Range<f64>) -> String {
    let (size, finest) = (axis.start.abs().max(axis.end.abs()), ((axis.end - axis.start) / 6.0).log10().floor());
    if value.abs() < 1e-9 * size {
        "0".into()
    } else if (1e-2..1e6).contains(&size) {
        format!("{value:.*}", (-finest).max(0.0) as usize)
    } else {
        format!("{value:.*e}", (value.abs().log10().floor() - finest).max(0.0) as usize)
    }
}

impl Plot {
    pub fn save(&self, folder: &Path, name: &str) -> Result<()> {
        let columns = self.panels.len().clamp(1, 2);
        let rows = self.panels.len().div_ceil(columns).max(1);
        let heading = |panel: &Panel| {
            let curves = panel.curves.iter().filter(|curve| curve.look != Look::Faint && !curve.label.is_empty());
            let marks = self.marks.iter().filter(|marks| !marks.steps.is_empty());
            let keys = curves.map(|curve| (&*curve.label, curve.colour));
            Heading::new(&panel.title, keys.chain(marks.map(|it| (it.label, it.colour))), WIDTH / columns as u32)
        };
        let headings = self.panels.iter().map(heading).collect::<Result<Vec<_>>>()?;
        let height = CHART_HEIGHT + headings.iter().map(|heading| heading.height).max().unwrap_or(0);
        canvas::save(folder, name, (WIDTH, height * rows as u32), |area| {
            for ((area, panel), heading) in area.split_evenly((rows, columns)).iter().zip(&self.panels).zip(&headings) {
                self.draw(panel, &heading.draw(area)?)?;
            }
            Ok(())
        })
    }

    fn draw(&self, panel: &Panel, area: &Area) -> Result<()> {
        let ends = self.panels.iter().flat_map(|panel| &panel.curves).filter_map(|curve| curve.points.last());
        let last = ends.fold(1.0, |last: f64, point| last.max(point.0));
        let values = extent(panel.curves.iter().flat_map(|curve| &curve.points).map(|point| point.1));
        let margin = 0.04 * (values.end - values.start);
        let axis = values.start - margin..values.end + margin;
        let mut chart = ChartBuilder::on(area)
            .margin(8)
            .margin_right(30)
            .x_label_area_size(42)
            .y_label_area_size(64)
            .build_cartesian_2d(0.0..1.02 * last, axis.clone())?;
        chart
            .configure_mesh()
            .x_labels(6)
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GREY)
            .label_style(lettering(TEXT, HPos::Left))
            .x_desc(self.across)
            .x_label_formatter(&|step| {
                if step.fract() == 0.0 {
                    grouped(*step as u64)
                } else if self.across == "step" {
                    String::new()
                } else {
                    format!("{step:.2}")
                }
            })
            .y_label_formatter(&|value| tick(*value, &axis))
            .draw()?;
        for marks in &self.marks {
            for &step in &marks.steps {
                let ends = [(step as f64, axis.start), (step as f64, axis.end)];
                chart.draw_series(DashedLineSeries::new(ends, 5, 4, marks.colour.into()))?;
            }
        }
        for Curve { colour, look, points, .. } in &panel.curves {
            let pale = |part: u8| 255 - (255 - part) / 3;
            let style = match look {
                Look::Faint => RGBColor(pale(colour.0), pale(colour.1), pale(colour.2)).stroke_width(1),
                _ => colour.stroke_width(2),
            };
            if *look != Look::Dots {
                chart.draw_series(LineSeries::new(points.iter().copied(), style))?;
            }
            if *look == Look::Dots || points.len() == 1 || (*look == Look::LineWithDots && points.len() <= 60) {
                chart.draw_series(points.iter().map(|&point| Circle::new(point, 4, style.filled())))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(label: &str, points: &[Point]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let panel = Panel { title: "loss".into(), curves: vec![Curve::new(label, 0, Look::Line, points)] };
        let plot = Plot { across: "step", panels: vec![panel], marks: vec![Marks::restarts(&[0])] };
        plot.save(folder.path(), "plot").unwrap();
        assert!(std::fs::read(folder.path().join("plot.png")).unwrap().starts_with(b"\x89PNG"));
        std::fs::read_to_string(folder.path().join("plot.svg")).unwrap()
    }

    #[test]
    fn no_point_one_point_and_equal_points_are_drawn() {
        for (points, shapes) in [(&[][..], 0), (&[(1.0, 0.0)], 1), (&[(1.0, 3e38), (2.0, 3e38), (3.0, f64::NAN)], 0)] {
            let svg = drawn("train", points);
            assert!(svg.ends_with("</svg>\n") && !svg.contains("NaN"));
            assert_eq!(svg.matches("<circle").count(), shapes);
        }
    }

    #[test]
    fn labels_are_shapes_and_never_markup() {
        let svg = drawn("Νόμος <script>&\x07", &[]);
        let label = svg.lines().find(|line| line.contains("<title>Νόμος &lt;script&gt;&amp;\\u{7}</title>")).unwrap();
        assert!(label.contains("d=\"M") && !svg.contains("<text"));
    }

    #[test]
    fn ticks_tell_neighbours_apart() {
        assert_eq!([tick(2.5, &(0.0..3.0)), tick(40.0, &(0.0..90.0))], ["2.5", "40"]);
        assert_eq!([tick(1.5e-4, &(0.0..3e-4)), tick(1e-20, &(0.0..3e-4))], ["1.5e-4", "0"]);
    }
}

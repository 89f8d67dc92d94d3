//! Figures, each saved as SVG and PNG.

pub mod bars;
mod canvas;
pub mod plot;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use canvas::{Area, text_width};

const WIDTH: u32 = 1100;
const TEXT: u32 = 15;
const LINE: i32 = 20;
const GREY: RGBColor = RGBColor(110, 110, 110);
const GRID: RGBColor = RGBColor(230, 230, 230);

/// Okabe and Ito's colours, which the colour-blind can tell apart, without the yellow.
fn colour(index: usize) -> RGBColor {
    let colours =
        [(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233), (0, 0, 0)];
    let (red, green, blue) = colours[index % colours.len()];
    RGBColor(red, green, blue)
}

fn lettering(size: u32, side: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", size)).pos(Pos::new(side, VPos::Center))
}

/// A label that fits a figure. Its middle goes, since names often differ only at their ends.
fn shortened(label: &str, most: usize) -> String {
    let letters: Vec<_> = label.chars().collect();
    if letters.len() <= most {
        return label.to_owned();
    }
    letters[..most / 2].iter().chain(&['…']).chain(&letters[letters.len() - most / 2..]).collect()
}

/// A title and a legend. They stand above a chart, where they hide nothing.
struct Heading {
    title: String,
    keys: Vec<(String, RGBColor, (i32, i32))>,
    height: u32,
}

impl Heading {
    fn new<'a>(title: &str, keys: impl IntoIterator<Item = (&'a str, RGBColor)>, width: u32) -> Result<Self> {
        let (mut placed, mut x, mut y) = (Vec::new(), LINE, 2 * LINE + 4);
        for (label, colour) in keys {
            let label = shortened(label, 48);
            let length = text_width(&label, TEXT)? + 2 * LINE;
            if x > LINE && x + length > width as i32 {
                (x, y) = (LINE, y + LINE);
            }
            placed.push((label, colour, (x, y)));
            x += length;
        }
        Ok(Self { title: shortened(title, width as usize / 11), keys: placed, height: (y + LINE / 2) as u32 })
    }

    /// Returns what is left of the area.
    fn draw<'a>(&self, area: &Area<'a>) -> Result<Area<'a>> {
        area.draw_text(&self.title, &lettering(TEXT + 4, HPos::Left), (LINE, LINE))?;
        for (label, colour, (x, y)) in &self.keys {
            area.draw(&Rectangle::new([(*x, y - 5), (x + 10, y + 5)], colour.filled()))?;
            area.draw_text(label, &lettering(TEXT, HPos::Left), (x + 16, *y))?;
        }
        Ok(area.split_vertically(self.height).1)
    }
}

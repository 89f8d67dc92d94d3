//! A grid of dots, several to a cell.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::{Glyphs, Painter};

pub struct Dots {
    area: Rect,
    glyphs: Glyphs,
    /// A bit for each dot of each cell.
    cells: Vec<u8>,
}

impl Glyphs {
    /// Dots to a cell, across and down.
    pub fn resolution(self) -> (usize, usize) {
        if self == Self::Braille { (2, 4) } else { (1, 2) }
    }
}

impl Dots {
    pub fn new(area: Rect, glyphs: Glyphs) -> Self {
        Self { area, glyphs, cells: vec![0; area.area() as usize] }
    }

    /// The dot at a share of the width and of the height, counted from the top left.
    fn dot(&self, (x, y): (f64, f64)) -> (i64, i64) {
        let (across, down) = self.glyphs.resolution();
        let place = |share: f64, cells: u16, each: usize| {
            let dots = f64::from(cells) * each as f64;
            if share == 1.0 { dots as i64 - 1 } else { (share.clamp(-8.0, 8.0) * dots).floor() as i64 }
        };
        (place(x, self.area.width, across), place(1.0 - y.clamp(0.0, 1.0), self.area.height, down))
    }

    fn locate(&self, (x, y): (i64, i64)) -> Option<(Position, u8)> {
        const BRAILLE: [[u8; 4]; 2] = [[0, 1, 2, 6], [3, 4, 5, 7]];
        let ((across, down), x, y) = (self.glyphs.resolution(), usize::try_from(x).ok()?, usize::try_from(y).ok()?);
        let is_inside = x / across < self.area.width.into() && y / down < self.area.height.into();
        is_inside.then(|| (Position::new((x / across) as u16, (y / down) as u16), 1 << BRAILLE[x % across][y % down]))
    }

    /// The cell of a point whose coordinates are shares, counted from the bottom left.
    pub fn cell_of(&self, point: (f64, f64)) -> Option<Position> {
        self.locate(self.dot(point)).map(|(cell, _)| Position::new(self.area.x + cell.x, self.area.y + cell.y))
    }

    pub fn line(&mut self, from: (f64, f64), to: (f64, f64)) {
        let (from, to) = (self.dot(from), self.dot(to));
        let length = (to.0 - from.0).abs().max((to.1 - from.1).abs()).max(1);
        for along in 0..=length {
            let between = |from: i64, to: i64| from + (((to - from) * along) as f64 / length as f64).round() as i64;
            if let Some((cell, bit)) = self.locate((between(from.0, to.0), between(from.1, to.1))) {
                self.cells[usize::from(cell.y) * usize::from(self.area.width) + usize::from(cell.x)] |= bit;
            }
        }
    }

    /// Draws the dots over what is there, and forgets them.
    pub fn flush(&mut self, painter: &mut Painter, style: Style) {
        for (position, bits) in self.area.positions().zip(&mut self.cells).filter(|(_, bits)| **bits != 0) {
            let glyph = match self.glyphs {
                Glyphs::Braille => char::from_u32(0x2800 + u32::from(*bits)).unwrap_or(' '),
                Glyphs::Blocks => [' ', '▀', '▄', '█'][usize::from(*bits)],
            };
            painter.cell(position, glyph, style);
            *bits = 0;
        }
    }
}

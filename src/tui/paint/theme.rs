//! Colours and glyphs. The background is always the terminal's own, and colour is never the only sign of anything.

use std::env;

use ratatui::style::{Color, Style};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Palette {
    /// Middle tones from the 256, which stand out on black and on white.
    Wide,
    Sixteen,
    #[default]
    Plain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Glyphs {
    #[default]
    Braille,
    Blocks,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Theme {
    pub palette: Palette,
    pub glyphs: Glyphs,
}

/// Blue and orange come first, since colour-blind eyes tell them apart.
const SERIES: [(u8, Color); 6] = [
    (32, Color::Cyan),
    (166, Color::Red),
    (29, Color::Green),
    (133, Color::Magenta),
    (136, Color::Yellow),
    (63, Color::LightBlue),
];

impl Theme {
    pub fn from_environment() -> Self {
        let variable = |name| env::var(name).unwrap_or_default();
        let terminal = variable("TERM");
        let is_wide = ["256", "direct", "kitty", "alacritty", "ghostty", "foot"].iter().any(|it| terminal.contains(it));
        let palette = match (variable("NO_COLOR").is_empty(), is_wide || !variable("COLORTERM").is_empty()) {
            (false, _) => Palette::Plain,
            (true, true) => Palette::Wide,
            (true, false) => Palette::Sixteen,
        };
        let lacks_braille = terminal == "linux" || !variable("NOMOLAB_NO_BRAILLE").is_empty();
        Self { palette, glyphs: if lacks_braille { Glyphs::Blocks } else { Glyphs::Braille } }
    }

    pub fn switch_glyphs(&mut self) {
        self.glyphs = if self.glyphs == Glyphs::Braille { Glyphs::Blocks } else { Glyphs::Braille };
    }

    pub fn series(self, index: usize) -> Style {
        let (wide, narrow) = SERIES[index % SERIES.len()];
        match self.palette {
            Palette::Wide => Style::new().fg(Color::Indexed(wide)),
            Palette::Sixteen => Style::new().fg(narrow),
            Palette::Plain => Style::new(),
        }
    }

    pub fn accent(self) -> Style {
        self.series(0)
    }

    pub fn warning(self) -> Style {
        self.series(1)
    }

    pub fn muted(self) -> Style {
        if self.palette == Palette::Wide { Style::new().fg(Color::Indexed(244)) } else { Style::new().dim() }
    }

    /// For lines that only give shape.
    pub fn faint(self) -> Style {
        self.muted().dim()
    }
}

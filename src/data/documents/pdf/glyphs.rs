//! A page's glyphs, joined into fragments of lines.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};

use crate::greek::letters::raised;

/// Far more than the smallest print fits on a page.
const MOST_GLYPHS: usize = 1 << 18;
/// In units of the font's size: a gap that parts two words, and one that parts two fragments.
const WORD_GAP: f64 = 0.14;
const FRAGMENT_GAP: f64 = 1.0;

/// Text that was drawn in one go along one baseline. Places count from the page's top left corner.
#[derive(Clone)]
pub struct Fragment {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
}

#[derive(Default)]
pub struct Drawn {
    pub fragments: Vec<Fragment>,
    pub width: f64,
    pub height: f64,
    pub has_image: bool,
    /// Glyphs whose font does not say which letter they are.
    pub unknown: usize,
    glyphs: usize,
    /// The last glyph: where it starts and ends, and its text.
    last: Option<(Point, Point, String)>,
}

impl Drawn {
    pub fn of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let mut drawn = Self { width: width.into(), height: height.into(), ..Self::default() };
        // Annotations hold the stamps of digital signatures.
        let settings = InterpreterSettings { render_content: RenderContent::PAGE, ..InterpreterSettings::default() };
        let (transform, area) =
            (page.initial_transform(true).to_kurbo(), Rect::new(0.0, 0.0, drawn.width, drawn.height));
        interpret_page(page, &mut Context::new(transform, area, cache, page.xref(), settings), &mut drawn);
        drawn
    }

    /// `along` is as long as the font is large, in the direction of writing.
    fn add(&mut self, text: String, start: Point, along: Vec2, advance: f64) {
        let (size, end) = (along.hypot(), start + along * advance);
        // How far ahead of the last glyph it starts, and how far beside its line.
        let step = self.last.as_ref().map(|(_, last_end, _)| {
            [(start - *last_end).dot(along), (start - *last_end).cross(along)].map(|it| it / (size * size))
        });
        // Some programs make bold by drawing twice.
        if self.last.as_ref().is_some_and(|(last, _, own)| *own == text && last.distance(start) < 0.3 * advance * size)
        {
            return;
        }
        let is_blank = text.trim().is_empty();
        match (self.fragments.last_mut(), step) {
            (Some(fragment), Some([ahead, beside]))
                if (-0.6..FRAGMENT_GAP).contains(&ahead) && beside.abs() * size < 0.5 * size.max(fragment.size) =>
            {
                if (is_blank || ahead > WORD_GAP) && !fragment.text.ends_with(' ') {
                    fragment.text.push(' ');
                }
                if is_blank {
                    return;
                }
                let is_raised = size < 0.85 * fragment.size && start.y < fragment.baseline - 0.2 * fragment.size;
                fragment.text.extend(text.chars().map(|letter| if is_raised { raised(letter) } else { letter }));
                fragment.right = fragment.right.max(end.x);
            }
            _ if is_blank => return,
            _ => self.fragments.push(Fragment {
                text: text.clone(),
                left: start.x.min(end.x),
                right: end.x.max(start.x),
                baseline: start.y,
                size,
            }),
        }
        self.last = Some((start, end, text));
    }
}

impl<'a> Device<'a> for Drawn {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        const UNITS: f64 = 1000.0;
        for glyph in run.glyphs().iter().take(MOST_GLYPHS.saturating_sub(self.glyphs)) {
            self.glyphs += 1;
            let transform = props.transform * glyph.transform();
            let (start, along) =
                (transform * Point::ZERO, transform * Point::new(UNITS, 0.0) - transform * Point::ZERO);
            let advance = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.to_string(),
                Some(BfString::String(letters)) => letters,
                // The Gazette's old fonts have the codes of a Windows code page.
                None => {
                    let code = u8::try_from(glyph.char_code()).ok().filter(|&code| code >= b' ');
                    self.unknown += usize::from(code.is_none());
                    code.map(|code| char::from(code).to_string()).unwrap_or_default()
                }
            };
            if Rect::new(0.0, 0.0, self.width, self.height).contains(start) && along.hypot() > 0.0 {
                self.add(text, start, along, advance.map_or(0.5, |advance| f64::from(advance) / UNITS));
            }
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_image = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_clip(&mut self) {}
    fn pop_transparency_group(&mut self) {}
}

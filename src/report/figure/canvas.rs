//! A plotters backend that draws an SVG and a PNG at once. Letters become shapes from a bundled font,
//! so neither file needs a font on the machine that makes it or on the one that shows it.

use std::fmt::Write;
use std::io;
use std::path::Path;

use ab_glyph::{Font, FontRef, Glyph, OutlineCurve, ScaleFont, point};
use anyhow::{Context, Result};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingErrorKind};
use unicode_normalization::UnicodeNormalization;

use crate::display::printable;

/// Pixels of the PNG to a unit of the SVG.
const DENSITY: i32 = 2;

pub type Area<'a> = DrawingArea<Canvas<'a>, Shift>;
type Drawn<T = ()> = Result<T, DrawingErrorKind<io::Error>>;

pub struct Canvas<'a> {
    png: BitMapBackend<'a>,
    svg: SVGBackend<'a>,
    /// The SVG's text, as paths.
    lettering: &'a mut String,
    font: FontRef<'static>,
}

/// Writes `NAME.svg` and `NAME.png` in `folder`.
pub fn save(folder: &Path, name: &str, size: (u32, u32), draw: impl FnOnce(&Area) -> Result<()>) -> Result<()> {
    let (mut shapes, mut lettering) = (String::new(), String::new());
    let path = folder.join(format!("{name}.png"));
    {
        let png = BitMapBackend::new(&path, (size.0 * DENSITY as u32, size.1 * DENSITY as u32));
        let (svg, font) = (SVGBackend::with_string(&mut shapes, size), font()?);
        let area = Canvas { png, svg, lettering: &mut lettering, font }.into_drawing_area();
        area.fill(&WHITE)?;
        draw(&area)?;
        area.present().with_context(|| format!("cannot write {}", path.display()))?;
    }
    let shapes = shapes.trim_end().trim_end_matches("</svg>");
    Ok(std::fs::write(path.with_extension("svg"), format!("{shapes}{lettering}</svg>\n"))?)
}

fn font() -> Result<FontRef<'static>> {
    Ok(FontRef::try_from_slice(dejavu::sans::regular())?)
}

/// The glyphs of `text` along a baseline from the origin, and their width.
fn lay_out(font: &FontRef, text: &str, size: f32) -> (Vec<Glyph>, f32) {
    let (font, mut width) = (font.as_scaled(size), 0.0);
    let place = |letter| {
        let glyph = Glyph { position: point(width, 0.0), ..font.scaled_glyph(letter) };
        width += font.h_advance(glyph.id);
        glyph
    };
    (printable(text).nfc().map(place).collect(), width)
}

pub fn text_width(text: &str, size: u32) -> Result<i32> {
    Ok(lay_out(&font()?, text, size as f32).1.ceil() as i32)
}

fn xml_text(text: &str) -> String {
    let text = printable(text).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn dense((x, y): BackendCoord) -> BackendCoord {
    (x * DENSITY, y * DENSITY)
}

fn dense_style(style: &impl BackendStyle) -> ShapeStyle {
    let BackendColor { alpha, rgb: (red, green, blue) } = style.color();
    Color::stroke_width(&RGBAColor(red, green, blue, alpha), style.stroke_width() * DENSITY as u32)
}

fn failure(error: impl std::error::Error + Send + Sync + 'static) -> DrawingErrorKind<io::Error> {
    DrawingErrorKind::DrawingError(io::Error::other(error))
}

impl Canvas<'_> {
    /// Adds a glyph's outline to the data of an SVG path.
    fn trace(&self, glyph: &Glyph, data: &mut String) {
        let scale = self.font.as_scaled(glyph.scale).scale_factor().horizontal;
        let mut pen = None;
        for curve in self.font.outline(glyph.id).into_iter().flat_map(|outline| outline.curves) {
            let (command, start, rest) = match curve {
                OutlineCurve::Line(start, end) => ('L', start, vec![end]),
                OutlineCurve::Quad(start, control, end) => ('Q', start, vec![control, end]),
                OutlineCurve::Cubic(start, one, other, end) => ('C', start, vec![one, other, end]),
            };
            let jump = (pen != Some(start)).then_some(('M', vec![start]));
            pen = rest.last().copied();
            for (command, points) in jump.into_iter().chain([(command, rest)]) {
                data.push(command);
                for at in points {
                    write!(data, "{:.2} {:.2} ", glyph.position.x + scale * at.x, glyph.position.y - scale * at.y).ok();
                }
            }
        }
    }

    fn paint(&mut self, glyph: &Glyph, color: BackendColor) -> Drawn {
        let density = DENSITY as f32;
        let position = point(glyph.position.x * density, glyph.position.y * density);
        let glyph = glyph.id.with_scale_and_position(glyph.scale.y * density, position);
        let Some(outline) = self.font.outline_glyph(glyph) else { return Ok(()) };
        let (corner, mut pixels) = (outline.px_bounds().min, Vec::new());
        outline.draw(|x, y, cover| pixels.push(((corner.x as i32 + x as i32, corner.y as i32 + y as i32), cover)));
        let mut ink = |(at, cover): (_, f32)| self.png.draw_pixel(at, BackendColor { alpha: cover.into(), ..color });
        pixels.into_iter().try_for_each(&mut ink).map_err(failure)
    }
}

impl DrawingBackend for Canvas<'_> {
    type ErrorType = io::Error;

    fn get_size(&self) -> (u32, u32) {
        self.svg.get_size()
    }

    fn ensure_prepared(&mut self) -> Drawn {
        self.png.ensure_prepared().map_err(failure)
    }

    fn present(&mut self) -> Drawn {
        self.png.present().map_err(failure)?;
        self.svg.present()
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, color: BackendColor) -> Drawn {
        self.draw_rect((x, y), (x + 1, y + 1), &color, true)
    }

    fn draw_line<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S) -> Drawn {
        self.draw_path([from, to], style)
    }

    fn draw_rect<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S, fill: bool) -> Drawn {
        self.png.draw_rect(dense(from), dense(to), &dense_style(style), fill).map_err(failure)?;
        self.svg.draw_rect(from, to, style, fill)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, path: I, style: &S) -> Drawn {
        let (mut path, dense_style) = (Vec::from_iter(path), dense_style(style));
        path.dedup();
        // Piece by piece, with round joints: the mitres of a whole path would shoot far past a sharp spike.
        for piece in path.windows(2) {
            self.png.draw_line(dense(piece[0]), dense(piece[1]), &dense_style).map_err(failure)?;
        }
        for &joint in path.iter().skip(1).rev().skip(1) {
            self.png.draw_circle(dense(joint), dense_style.stroke_width / 2, &dense_style, true).map_err(failure)?;
        }
        self.svg.draw_path(path, style)
    }

    fn draw_circle<S: BackendStyle>(&mut self, center: BackendCoord, radius: u32, style: &S, fill: bool) -> Drawn {
        self.png.draw_circle(dense(center), radius * DENSITY as u32, &dense_style(style), fill).map_err(failure)?;
        self.svg.draw_circle(center, radius, style, fill)
    }

    fn estimate_text_size<S: BackendTextStyle>(&self, text: &str, style: &S) -> Drawn<(u32, u32)> {
        Ok((lay_out(&self.font, text, style.size() as f32).1.ceil() as u32, style.size() as u32))
    }

    /// Text is always level.
    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): BackendCoord) -> Drawn {
        let size = style.size() as f32;
        let (glyphs, width) = lay_out(&self.font, text, size);
        let left = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -width / 2.0,
            HPos::Right => -width,
        };
        let baseline = match style.anchor().v_pos {
            VPos::Top => 0.8 * size,
            VPos::Center => 0.3 * size,
            VPos::Bottom => -0.2 * size,
        };
        let mut data = String::new();
        for mut glyph in glyphs {
            glyph.position += point(x as f32 + left, y as f32 + baseline.round());
            self.trace(&glyph, &mut data);
            self.paint(&glyph, style.color())?;
        }
        let ((red, green, blue), title) = (style.color().rgb, xml_text(text));
        writeln!(self.lettering, r#"<path fill="rgb({red},{green},{blue})" d="{data}"><title>{title}</title></path>"#)
            .map_err(failure)
    }
}

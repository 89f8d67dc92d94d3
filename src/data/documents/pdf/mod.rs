//! The text of a PDF, in reading order.

mod columns;
mod glyphs;
mod letters;
mod margins;

use std::io::{self, Read};

use anyhow::{Result, anyhow, bail, ensure};
use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::object::{Name, Object};
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use itertools::Itertools;
use rayon::prelude::*;

use super::RawDocument;
use crate::data::limits;
use crate::greek::articles;
use crate::greek::hyphens::Mended;
use columns::Line;
use glyphs::Drawn;

/// A page with a picture and fewer letters than this is a scan; a stamp may give it a few.
const LEAST_LETTERS: usize = 40;

/// The error completes a sentence about the file.
pub fn extract(bytes: Vec<u8>) -> Result<RawDocument> {
    let mut pages = std::panic::catch_unwind(|| draw(bytes)).unwrap_or_else(|_| bail!("is a damaged PDF"))?;
    let has_old_fonts =
        pages.iter().flat_map(|page| &page.fragments).filter(|it| letters::is_in_old_font(&it.text)).nth(2).is_some();
    pages
        .par_iter_mut()
        .flat_map_iter(|page| &mut page.fragments)
        .for_each(|it| it.text = letters::repair(&it.text, has_old_fonts));
    margins::remove(&mut pages);

    let letters = |page: &Drawn| page.fragments.iter().map(|it| it.text.chars().count()).sum::<usize>();
    let is_scan = |page: &Drawn| page.has_image && letters(page) < LEAST_LETTERS;
    let is_unreadable = |page: &Drawn| page.unknown > letters(page);
    if pages.iter().all(|page| is_scan(page) || is_unreadable(page) || letters(page) == 0) {
        ensure!(
            !pages.iter().any(is_unreadable),
            "is a PDF whose fonts do not say which letters they draw; run OCR on it"
        );
        ensure!(
            !pages.iter().any(is_scan),
            "is a scan, with pictures and no text; run OCR on it, such as `ocrmypdf -l ell`"
        );
        bail!("is a PDF with no text");
    }
    let unread_pages =
        pages.iter().positions(|page| is_scan(page) || is_unreadable(page)).map(|index| index + 1).collect();

    let (mut text, mut starts, mut last) = (String::new(), Vec::new(), None);
    for lines in pages.par_iter().map(columns::lines).collect::<Vec<_>>() {
        starts.push(text.len());
        for line in lines {
            text += last.as_ref().map_or("", |last| if goes_on(last, &line) { "\n" } else { "\n\n" });
            text += &last.insert(line).text;
        }
    }
    let mended = Mended::new(&text);
    let pages = starts.into_iter().map(|start| mended.place_of(start)).collect();
    // A paragraph becomes one line. No byte moves.
    let text = mended.text.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).join("\n\n");
    Ok(RawDocument { text, pages, unread_pages, ..RawDocument::default() })
}

/// Whether two lines are of one paragraph.
fn goes_on(line: &Line, next: &Line) -> bool {
    let is_item =
        next.text.split(' ').next().is_some_and(|word| word.ends_with([')', '.']) && word.chars().count() < 5);
    let is_broken = line.text.strip_suffix(['-', '/']).is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
    let is_open = !line.text.ends_with(['.', ':', '»']) && !is_item;
    let is_wrapped = line.is_full && !next.follows_gap && (is_open || !next.is_indented);
    let is_title =
        |line: &Line| !line.text.contains(char::is_lowercase) && line.text.matches(char::is_uppercase).count() > 12;
    let has_heading =
        || is_title(line) != is_title(next) || [line, next].iter().any(|line| articles::heading(&line.text).is_some());
    is_broken || (is_wrapped || is_open && next.text.starts_with(char::is_lowercase)) && !has_heading()
}

fn draw(bytes: Vec<u8>) -> Result<Vec<Drawn>> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => {
            anyhow!("is an encrypted PDF; open it with its password, and save a copy without one")
        }
        LoadPdfError::Invalid => anyhow!("is a damaged PDF"),
    })?;
    let (pages, most) = (pdf.pages(), limits::PDF_PAGES);
    ensure!(pages.len() <= most, "has {} pages, and the limit is {most}; divide it", pages.len());
    check_unpacked_size(&pdf)?;
    Ok(pages.par_iter().map_init(InterpreterCache::new, |cache, page| Drawn::of(page, cache)).collect())
}

/// The library unpacks a stream whole, whatever its size, and keeps those of pages. Pictures are never unpacked.
fn check_unpacked_size(pdf: &Pdf) -> Result<()> {
    let mut left = limits::UNPACKED_DOCUMENT_BYTES as u64;
    for object in pdf.objects() {
        let Object::Stream(stream) = object else { continue };
        if stream.dict().get::<Name>("Subtype").is_none_or(|kind| &*kind != b"Image") {
            let mut unpacked = flate2::read::ZlibDecoder::new(io::Cursor::new(stream.raw_data())).take(left);
            // A stream of another kind fails at once.
            io::copy(&mut unpacked, &mut io::sink()).ok();
            left = unpacked.limit();
            ensure!(left > 0, limits::unpacks_too_far());
        }
    }
    Ok(())
}

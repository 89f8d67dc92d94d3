//! The text of a Word file, with tracked changes accepted. Errors complete a sentence about the file.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use quick_xml::events::Event;
use zip::result::ZipError;

use crate::data::limits::{self, Expansion};
use crate::greek::letters::raised;

const BODY: &str = "word/document.xml";
const DAMAGED: &str = "is a damaged Word file";
/// What was deleted or moved away, the second copy of a text box, and a paragraph's settings with their tab stops.
const UNREAD: [&str; 4] = ["del", "moveFrom", "Fallback", "pPr"];

/// The body and then the notes, with a blank line between paragraphs.
pub fn extract(file: &[u8]) -> Result<String> {
    let parts = [BODY, "word/footnotes.xml", "word/endnotes.xml"].map(|name| paragraphs_of(file, name));
    let paragraphs = parts.into_iter().collect::<Result<Vec<_>>>()?.concat();
    Ok(paragraphs.iter().map(|paragraph| paragraph.trim()).filter(|paragraph| !paragraph.is_empty()).join("\n\n"))
}

/// Those of the body, empty ones included.
pub fn paragraphs(file: &[u8]) -> Result<Vec<String>> {
    paragraphs_of(file, BODY)
}

fn paragraphs_of(file: &[u8], name: &str) -> Result<Vec<String>> {
    let (mut archive, mut xml) = (zip::ZipArchive::new(Cursor::new(file)).context(DAMAGED)?, Vec::new());
    let mut part = match archive.by_name(name) {
        Err(ZipError::FileNotFound) if name != BODY => return Ok(Vec::new()),
        part => part.context(DAMAGED)?,
    };
    ensure!(part.size() <= limits::UNPACKED_DOCUMENT_BYTES as u64, limits::unpacks_too_far());
    Expansion::of(file.len() as u64).copy(&mut part, &mut xml).context("cannot be unpacked")?;
    parse(&xml).context(DAMAGED)
}

fn parse(xml: &[u8]) -> Result<Vec<String>> {
    let mut events = quick_xml::Reader::from_str(str::from_utf8(xml)?);
    let (mut paragraphs, mut text, mut is_text, mut is_raised) = (Vec::new(), String::new(), false, false);
    loop {
        match events.read_event()? {
            Event::Start(tag) if UNREAD.contains(&tag.local_name().as_ref()) => _ = events.read_to_end(tag.name())?,
            Event::Start(tag) => is_text = tag.local_name().as_ref() == "t",
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "p" => paragraphs.push(String::new()),
                "tab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "vertAlign" => is_raised = tag.contains("superscript"),
                "noBreakHyphen" => text.push('-'),
                _ => {}
            },
            Event::End(tag) if tag.local_name().as_ref() == "p" => paragraphs.push(std::mem::take(&mut text)),
            Event::End(tag) => (is_text, is_raised) = (false, is_raised && tag.local_name().as_ref() != "r"),
            Event::Text(run) if is_text && is_raised => text.extend(run.chars().map(raised)),
            Event::Text(run) if is_text => text += &run,
            Event::GeneralRef(name) if is_text => text += &quick_xml::escape::unescape(&format!("&{};", &*name))?,
            Event::Eof => return Ok(paragraphs),
            _ => {}
        }
    }
}

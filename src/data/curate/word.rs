//! The text of a Word document or a text file.

use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail};
use quick_xml::events::Event;

use crate::data::limits::Expansion;
use crate::data::source;
use crate::settings::Encoding;

const CONVERT: &str = "save it as .docx in Word, or run `soffice --headless --convert-to docx *.doc`";

/// Nothing for a file in another format. A line of a Word document is a paragraph.
pub(super) fn read(path: &Path, encoding: Encoding) -> Result<Option<String>> {
    let text = match source::extension(path).as_str() {
        "docx" => {
            let xml =
                document_part(path).with_context(|| format!("cannot read {} as .docx; {CONVERT}", path.display()))?;
            paragraphs(&xml).with_context(|| format!("{} is damaged", path.display()))?
        }
        "doc" if path.with_extension("docx").is_file() => return Ok(None),
        "doc" => bail!("{} is in Word's old format; {CONVERT}", path.display()),
        "txt" | "md" | "" if !source::is_about_the_data(path) => source::read(path, encoding)?,
        _ => return Ok(None),
    };
    Ok(Some(source::with_line_feeds(text).into_owned()))
}

fn document_part(path: &Path) -> Result<String> {
    let (file, mut xml) = (source::seekable(path)?, Vec::new());
    let mut expansion = Expansion::of(path.metadata()?.len());
    expansion.copy(&mut zip::ZipArchive::new(BufReader::new(file))?.by_name("word/document.xml")?, &mut xml)?;
    Ok(String::from_utf8(xml)?)
}

pub(super) fn paragraphs(xml: &str) -> Result<String> {
    let (mut events, mut text, mut in_text) = (quick_xml::Reader::from_str(xml), String::new(), false);
    loop {
        match events.read_event()? {
            // A second copy of a text box for older programs, and the old place of moved text.
            Event::Start(tag) if matches!(tag.local_name().as_ref(), "Fallback" | "moveFrom" | "pPr") => {
                events.read_to_end(tag.name())?;
            }
            Event::Start(tag) => in_text = tag.local_name().as_ref() == "t",
            Event::End(tag) => {
                in_text = false;
                text.extend((tag.local_name().as_ref() == "p").then_some('\n'));
            }
            Event::Empty(tag) => text.extend(match tag.local_name().as_ref() {
                "p" | "br" | "cr" => Some('\n'),
                "tab" => Some(' '),
                "noBreakHyphen" => Some('-'),
                _ => None,
            }),
            Event::Text(run) if in_text => text += &run,
            Event::GeneralRef(name) if in_text => text += &quick_xml::escape::unescape(&format!("&{};", &*name))?,
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

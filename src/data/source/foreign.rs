//! Knows documents, and refuses, as what they are, the other formats that would pass for text.

use std::path::Path;

use anyhow::{Result, bail, ensure};

const SAVE: &str = "save it as plain text";
const UNPACK: &str = "give it as a file whose name ends as its format does";
const GIVE_FORMAT: &str = "end its name as its format does, or give --format";

/// The formats whose text has to be taken out of them.
#[derive(Clone, Copy, strum::Display)]
pub enum DocumentKind {
    #[strum(to_string = "a PDF")]
    Pdf,
    #[strum(to_string = "a Word file (.docx)")]
    Word,
    #[strum(to_string = "HTML")]
    Html,
}

fn refuse<T>(path: &Path, what: &str, advice: &str) -> Result<T> {
    bail!("{} is {what}, which is not read as text; {advice}", path.display())
}

/// Looks at the start of a file as it is stored.
pub(super) fn check_bytes(path: &Path, start: &[u8]) -> Result<Option<DocumentKind>> {
    let has = |part: &str| memchr::memmem::find(start, part.as_bytes()).is_some();
    let (what, advice) = match start {
        _ if start.trim_ascii_start().starts_with(b"%PDF-") => return Ok(Some(DocumentKind::Pdf)),
        [0xD0, 0xCF, 0x11, 0xE0, ..] if super::extension(path) == "docx" => {
            ("an encrypted Word file, or an old one", "save it as .docx without a password")
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => ("an old Word or Excel file (.doc or .xls)", "save it as .docx, .xlsx or CSV"),
        [b'P', b'K', 3, 4, ..] if has("opendocument.") => ("an OpenDocument file (.odt or .ods)", SAVE),
        [b'P', b'K', 3, 4, ..] if has("word/") || super::extension(path) == "docx" => {
            return Ok(Some(DocumentKind::Word));
        }
        [b'P', b'K', 3, 4, ..] if has("xl/") => ("an Excel workbook (.xlsx)", GIVE_FORMAT),
        [b'P', b'K', 3, 4, ..] => ("a zip archive", UNPACK),
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("a Parquet file", GIVE_FORMAT),
        [0x1F, 0x8B, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] | [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            ("compressed data (.gz, .zst or .xz)", UNPACK)
        }
        _ => return Ok(None),
    };
    refuse(path, what, advice)
}

/// Looks at the start of a file's text, and then at its name.
pub(super) fn check_text(path: &Path, start: &str) -> Result<Option<DocumentKind>> {
    let opening = start.trim_start();
    let (extension, markup) = (super::extension(path), markup(opening));
    let is_page = extension.contains("htm") && markup == Some("xml");
    let what = match markup.filter(|_| !is_page).unwrap_or(&extension) {
        "rtf" => "RTF",
        "html" | "htm" | "xhtml" => return Ok(Some(DocumentKind::Html)),
        "xml" => "XML",
        "pdf" => "named as a PDF",
        "docx" | "doc" => "named as a Word file",
        "odt" => "named as an OpenDocument file",
        _ => {
            let controls = start.bytes().take(1024).filter(|byte| *byte < 4).count();
            ensure!(controls <= start.len().min(1024).div_ceil(16), "{} is not plain text; {SAVE}", path.display());
            return Ok(None);
        }
    };
    refuse(path, what, SAVE)
}

/// The usual extension of the markup that a text is written in. Markdown with a few tags is none.
fn markup(start: &str) -> Option<&'static str> {
    if start.starts_with(r"{\rtf") {
        return Some("rtf");
    }
    let mut text = start;
    while let Some((_, rest)) = text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        text = rest.trim_start();
    }
    let text = text.strip_prefix('<')?.to_lowercase();
    let name = text.split(|letter: char| letter.is_whitespace() || "/>".contains(letter)).next()?;
    let is_markup = match name {
        "?xml" | "!doctype" | "html" | "head" | "body" => true,
        // The tokens of vocabularies and prompts.
        "s" | "unk" | "pad" | "mask" | "word" => false,
        _ if !name.starts_with(char::is_alphabetic) || !text.contains("</") && !text.contains("/>") => false,
        _ => {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            let with_tags = lines.clone().filter(|line| line.starts_with('<') || line.ends_with('>')).count();
            let is_root = !["a", "img", "br", "hr"].contains(&name) && !text.contains(&format!("</{name}>"));
            is_root || text.trim_end().ends_with(&format!("</{name}>")) || 2 * with_tags > lines.count()
        }
    };
    let has_html_tags =
        ["<html", "!doctype html", "</p>", "</div>", "</td>", "<br"].iter().any(|tag| text.contains(tag));
    let is_html = name == "html" || has_html_tags && name != "?xml" || text.contains("<html");
    is_markup.then_some(if is_html { "html" } else { "xml" })
}

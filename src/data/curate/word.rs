//! The text of a Word document or a text file.

use std::path::Path;

use anyhow::{Result, anyhow, bail};

use crate::data::documents::word;
use crate::data::source;
use crate::settings::Encoding;

const CONVERT: &str = "save it as .docx in Word, or run `soffice --headless --convert-to docx *.doc`";

/// Nothing for a file in another format. A line of a Word document is a paragraph.
pub(super) fn read(path: &Path, encoding: Encoding) -> Result<Option<String>> {
    let text = match source::extension(path).as_str() {
        "docx" => {
            let paragraphs = word::paragraphs(&source::whole_bytes(path, source::bytes(path)?)?);
            paragraphs
                .map_err(|error| anyhow!("{} {error:#}; {CONVERT}", path.display()))?
                .join("\n")
                .replace('\t', " ")
        }
        "doc" if path.with_extension("docx").is_file() => return Ok(None),
        "doc" => bail!("{} is in Word's old format; {CONVERT}", path.display()),
        "txt" | "md" | "" if !source::is_about_the_data(path) => source::read(path, encoding)?,
        _ => return Ok(None),
    };
    Ok(Some(source::with_line_feeds(text).into_owned()))
}

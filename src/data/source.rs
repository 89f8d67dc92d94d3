//! The one way in for users' files: finding them, and turning their bytes into text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::WalkDir;

use crate::settings::Encoding;

/// The name that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// The file itself, or every file below a folder in the order of their names, hidden ones aside.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if path == Path::new(STANDARD_INPUT) {
        return Ok(vec![path.to_owned()]);
    }
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut found = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
        if !entry.file_type().is_dir() {
            found.push(entry.into_path());
        }
    }
    if found.is_empty() {
        bail!("{} holds no files", path.display());
    }
    Ok(found)
}

/// Opens a file, or standard input, as a stream of UTF-8. A byte-order mark overrides `encoding`.
pub fn open(path: &Path, encoding: Encoding) -> Result<impl BufRead + use<>> {
    let bytes: Box<dyn Read + Send> = if path == Path::new(STANDARD_INPUT) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
    };
    let decoder = match encoding {
        Encoding::Utf8 => None,
        Encoding::Windows1253 => Some(encoding_rs::WINDOWS_1253),
        Encoding::Iso8859_7 => Some(encoding_rs::ISO_8859_7),
    };
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(decoder).bom_override(true).strip_bom(true).utf8_passthru(true);
    Ok(BufReader::with_capacity(1 << 16, builder.build(bytes)))
}

/// The whole text of a file, or of standard input.
pub fn read(path: &Path, encoding: Encoding) -> Result<String> {
    let mut text = String::new();
    open(path, encoding)?.read_to_string(&mut text).map_err(|error| unreadable(path, error))?;
    Ok(text)
}

/// Says why reading failed, and names the option that helps when the cause is the encoding.
pub fn unreadable(path: &Path, error: io::Error) -> anyhow::Error {
    if error.kind() == io::ErrorKind::InvalidData {
        anyhow::anyhow!(
            "{} is not UTF-8 text; for older Greek files pass --encoding windows-1253 or --encoding iso-8859-7",
            path.display()
        )
    } else {
        anyhow::Error::new(error).context(format!("cannot read {}", path.display()))
    }
}

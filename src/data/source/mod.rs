//! Finding users' files, and turning their bytes into text. Every reader goes through here.

mod foreign;
mod lines;
mod packed;
mod stream;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::WalkDir;

use super::limits;
use crate::settings::Encoding;
pub use foreign::DocumentKind;
pub use lines::each_line;
use packed::Packing;
pub use stream::{InputFormat, declare_format, declared_format, is_stream, keep};

/// The name that stands for standard input.
pub const STANDARD_INPUT: &str = "-";
const BLOCK_BYTES: usize = 1 << 16;
/// How much of a text is looked at to tell what it is.
const START_BYTES: u64 = 1 << 14;

/// The file itself, or every file below a folder in the order of their names, stray ones aside.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if path == Path::new(STANDARD_INPUT) {
        return Ok(vec![path.to_owned()]);
    }
    let visible = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_stray(&entry.file_name().to_string_lossy());
    let mut found = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => found.push(entry.into_path()),
            Err(error) => match error.path().unwrap_or(path) {
                // A link to nothing fails when it is read, like any other bad file.
                link if error.depth() > 0 && link.is_symlink() && !link.exists() => found.push(link.to_owned()),
                at => match error.io_error() {
                    Some(cause) => bail!("cannot read {}: {cause}", at.display()),
                    None => bail!(error),
                },
            },
        }
    }
    ensure!(!found.is_empty(), "{} holds no files", path.display());
    Ok(found)
}

/// What systems and editors leave in a folder: hidden files, thumbnails, locks, backups and corrections.
fn is_stray(name: &str) -> bool {
    let known = ["Thumbs.db", "desktop.ini", "__MACOSX", "Icon\r"];
    let is_hidden_or_temporary = name.starts_with('.') || name.starts_with("~$") || name.ends_with('~');
    is_hidden_or_temporary
        || name.ends_with(super::atomic::UNFINISHED)
        || super::corrections::is_corrections(name.as_ref())
        || known.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether the file tells people or tools about the data beside it, as a README does.
pub fn is_about_the_data(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let known = ["readme", "license", "licence", "citation", "dataset_info", "dataset_infos", "dataset_dict"];
    known.contains(&stem.as_str()) || extension(path) == "conf"
}

/// `train.csv` beside `train.xlsx` or `train.csv.gz` is the same data, which would count twice.
pub fn refuse_duplicates<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let mut seen = std::collections::HashMap::new();
    for file in files {
        if let Some(first) = seen.insert(unpacked_name(file).with_extension(""), file) {
            let (first, file) = (first.display(), file.display());
            bail!("{first} and {file} look like the same data twice; move one away or rename it");
        }
    }
    Ok(())
}

/// The error with which a reader's callback ends the reading.
#[derive(Debug, thiserror::Error)]
#[error("enough has been read")]
pub struct Enough;

/// The result of a reading that [`Enough`] may have ended.
pub fn until_enough<T>(read: Result<T>) -> Result<()> {
    read.map(drop).or_else(|error| error.downcast::<Enough>().map(drop))
}

/// The path without its `.gz`, `.zst` or `.xz`.
pub fn unpacked_name(path: &Path) -> PathBuf {
    if Packing::of(path).is_some() { path.with_extension("") } else { path.to_owned() }
}

/// What says which format a file is in: `jsonl` for both `a.JSONL` and `a.jsonl.gz`.
pub fn extension(path: &Path) -> String {
    unpacked_name(path).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn file(path: &Path) -> Result<File> {
    let file = stream::kept(path).unwrap_or_else(|| File::open(path));
    file.with_context(|| format!("cannot open {}", path.display()))
}

/// The bytes of a file, unpacked if it is compressed, or of standard input.
pub fn bytes(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == Path::new(STANDARD_INPUT) && stream::kept(path).is_none() {
        return Ok(Box::new(io::stdin()));
    }
    match Packing::of(path) {
        Some(packing) => packing.unpack(file(path)?).map_err(|error| unreadable(path, error)),
        None => Ok(Box::new(file(path)?)),
    }
}

/// The same bytes, for a format that is not read from start to end.
pub fn seekable(path: &Path) -> Result<File> {
    keep(path)?;
    if Packing::of(path).is_none() {
        return file(path);
    }
    let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut bytes(path)?, &mut copy).map_err(|error| unreadable(path, error))?;
    copy.rewind()?;
    Ok(copy)
}

/// Opens a file, or standard input, as a stream of UTF-8. One that is no plain text, such as a PDF, is refused.
pub fn open(path: &Path, encoding: Encoding) -> Result<impl BufRead + use<>> {
    Ok(open_with_start(path, encoding)?.1)
}

/// The same, with a copy of the start of the text.
pub fn open_with_start(path: &Path, encoding: Encoding) -> Result<(String, Box<dyn BufRead + Send>)> {
    match open_any(path, encoding)? {
        Opened::Text(start, text) => Ok((start, text)),
        Opened::Document(kind, _) => {
            bail!("{} is {kind}, which is not read here; `nomolab text` gives its text", path.display())
        }
    }
}

pub enum Opened {
    /// With a copy of its start.
    Text(String, Box<dyn BufRead + Send>),
    /// HTML comes decoded, if it has a byte-order mark or an encoding was given.
    Document(DocumentKind, Box<dyn Read + Send>),
}

/// Tells a file's kind by its content.
pub fn open_any(path: &Path, encoding: Encoding) -> Result<Opened> {
    let (start, bytes) = peek(path, bytes(path)?)?;
    if let Some(kind) = foreign::check_bytes(path, &start)? {
        return Ok(Opened::Document(kind, Box::new(bytes)));
    }
    let (start, text) = peek(path, decoded(bytes, encoding))?;
    let start = String::from_utf8_lossy(&start).into_owned();
    Ok(match foreign::check_text(path, &start)? {
        Some(kind) => Opened::Document(kind, Box::new(text)),
        None => Opened::Text(start, Box::new(BufReader::with_capacity(BLOCK_BYTES, text))),
    })
}

/// The first bytes, and a reader that still has them.
fn peek<R: Read>(path: &Path, mut bytes: R) -> Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(|error| unreadable(path, error))?;
    Ok((start.clone(), io::Cursor::new(start).chain(bytes)))
}

/// Bytes as a stream of UTF-8. A byte-order mark overrides `encoding`.
pub fn decoded<R: Read>(bytes: R, encoding: Encoding) -> impl BufRead + use<R> {
    let encoding = match encoding {
        Encoding::Utf8 => None,
        Encoding::Windows1253 => Some(encoding_rs::WINDOWS_1253),
        Encoding::Iso8859_7 => Some(encoding_rs::ISO_8859_7),
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(encoding.is_none());
    BufReader::with_capacity(BLOCK_BYTES, decoder.build(bytes))
}

/// The whole text of a file, or of standard input.
pub fn read(path: &Path, encoding: Encoding) -> Result<String> {
    whole(path, open(path, encoding)?)
}

/// All of a text that was opened from `path`.
pub fn whole(path: &Path, text: impl Read) -> Result<String> {
    String::from_utf8(whole_bytes(path, text)?).map_err(|_| not_utf8(path))
}

pub fn whole_bytes(path: &Path, source: impl Read) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), limits::WHOLE_FILE_BYTES);
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(path, error))?;
    ensure!(bytes.len() <= limit, "{} is over {} MB, which is the limit; divide it", path.display(), limit >> 20);
    Ok(bytes)
}

/// The text with LF for each CRLF and CR.
pub fn with_line_feeds<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

/// A note such as "a.pdf and 2 more files are not read", if there are any.
pub fn count_files(paths: &[PathBuf], what: &str) -> Option<String> {
    paths.first().map(|first| match paths.len() {
        1 => format!("{} is {what}", first.display()),
        2 => format!("{} and {} are {what}", first.display(), paths[1].display()),
        count => format!("{} and {} more files are {what}", first.display(), count - 1),
    })
}

/// As much of a value as a message has room for.
pub fn excerpt(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn not_utf8(path: &Path) -> anyhow::Error {
    let advice = "for older Greek files pass --encoding windows-1253 or --encoding iso-8859-7";
    anyhow::anyhow!("{} is not UTF-8 text; {advice}", path.display())
}

/// Says why reading failed, and names the option that helps when the cause is the encoding.
pub fn unreadable(path: &Path, error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::InvalidData => not_utf8(path),
        _ => anyhow::Error::new(error).context(format!("cannot read {}", path.display())),
    }
}

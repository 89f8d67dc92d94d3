//! Under the header, each word, a space and little-endian floats. The C tool adds a line feed, and gensim does not.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Header, VectorFormat, Vectors, check_size, text};
use crate::data::{limits, source};
use crate::settings::Encoding;

/// The header of a file that begins with `start`, if the file is binary.
pub(super) fn header(path: &Path, start: &[u8]) -> Option<Header> {
    let (first_line, rest) = start.split_at(memchr::memchr(b'\n', start)?);
    let header = Header::parse(str::from_utf8(first_line).ok()?)?;
    let first_row = rest.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next()?;
    let is_text = text::row(&String::from_utf8_lossy(first_row), header.width, &mut Vec::new()).is_ok();
    // Text with a fault in its first row should be reported as that.
    let has_controls = rest.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    (!is_text && (has_controls || VectorFormat::named_by(path) == VectorFormat::Binary)).then_some(header)
}

pub(super) fn read(path: &Path, encoding: Encoding, header: Header, most: usize) -> Result<Vectors> {
    let (Header { words: count, width }, name) = (header, path.display());
    check_size(count, width).with_context(|| format!("{name}, line 1"))?;
    let unreadable = |error| source::unreadable(path, error);
    let mut file = BufReader::with_capacity(1 << 16, source::bytes(path)?);
    file.skip_until(b'\n').map_err(unreadable)?;
    let (mut spellings, mut values) = (Vec::new(), Vec::new());
    let (mut word, mut row) = (Vec::new(), vec![[0; 4]; width]);
    for number in 1..=count.min(most) {
        word.clear();
        file.by_ref().take(limits::WORD_BYTES as u64 + 2).read_until(b' ', &mut word).map_err(unreadable)?;
        if let Err(error) = file.read_exact(row.as_flattened_mut()) {
            let is_short = error.kind() == io::ErrorKind::UnexpectedEof;
            ensure!(!is_short, "{name} is cut short: it ends in word {number} of {count}");
            return Err(unreadable(error));
        }
        let spelling = word.strip_suffix(b" ").unwrap_or_default().trim_ascii_start();
        if spelling.is_empty() || spelling.iter().any(|byte| b"\0\r\n".contains(byte)) {
            bail!("{name} is damaged: word {number} is not where rows of {width} numbers would put it");
        }
        let numbers = row.iter().map(|&bytes| f32::from_le_bytes(bytes));
        if let Some(value) = numbers.clone().find(|value| !value.is_finite()) {
            let word = source::excerpt(&String::from_utf8_lossy(spelling));
            bail!("{name}, word {number}: `{word}` has {value}, which is not a finite number");
        }
        values.extend(numbers);
        spellings.extend(spelling.iter().chain(b"\n"));
    }
    if count <= most {
        word.clear();
        file.take(limits::WORD_BYTES as u64).read_to_end(&mut word).map_err(unreadable)?;
        ensure!(word.trim_ascii().is_empty(), "{name} goes on past the {count} words that its first line promises");
    }
    let mut words = Vec::new();
    source::each_line(path, source::decoded(io::Cursor::new(spellings), encoding), |word, _| {
        words.push(word.to_owned());
        Ok(())
    })?;
    // A first word that starts like a byte-order mark of UTF-16 would merge them.
    ensure!(words.len() * width == values.len(), "{name} is damaged: its words are not text");
    Ok(Vectors { words, width, values })
}

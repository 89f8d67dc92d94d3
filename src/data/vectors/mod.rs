//! Word vectors in word2vec's files, text or binary.

mod binary;
#[cfg(test)]
mod tests;
mod text;

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{limits, output, source};
use crate::settings::Encoding;

/// Enough for a header and the first row, at the greatest width.
const START_BYTES: u64 = 1 << 17;
/// The rows that [`Vectors::check_start`] reads.
const FIRST_ROWS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vectors {
    /// As the file spells them and in its order. A word may be there twice.
    pub words: Vec<String>,
    pub width: usize,
    /// `[words, width]`, all finite.
    pub values: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorFormat {
    Text,
    Binary,
}

impl VectorFormat {
    /// The form that a file's name asks for: binary for `.bin`, and otherwise text.
    pub fn named_by(path: &Path) -> Self {
        if source::extension(path) == "bin" { Self::Binary } else { Self::Text }
    }
}

/// The first line of most files.
#[derive(Clone, Copy)]
struct Header {
    words: usize,
    width: usize,
}

impl Header {
    fn parse(line: &str) -> Option<Self> {
        let (words, width) = line.split_ascii_whitespace().collect_tuple()?;
        Some(Self { words: words.parse().ok()?, width: width.parse().ok()? })
    }
}

/// Refuses a table that is past the limits.
pub fn check_size(words: usize, width: usize) -> Result<()> {
    let (most_width, most_words, most_values) = (limits::VECTOR_WIDTH, limits::VECTOR_WORDS, limits::VECTOR_VALUES);
    ensure!((1..=most_width).contains(&width), "a vector has {width} numbers; it must have from 1 to {most_width}");
    ensure!(words <= most_words, "{words} words are over {most_words}, which is the limit");
    let total = words * width;
    ensure!(total <= most_values, "{words} words of {width} numbers are over the limit of {most_values} numbers");
    Ok(())
}

impl Vectors {
    /// Reads either form. The two share their header and their usual names, so the first row says which it is.
    pub fn read(path: &Path, encoding: Encoding) -> Result<Self> {
        Self::read_rows(path, encoding, usize::MAX)
    }

    /// Reads the first rows, which is enough to show a wrong encoding, layout or size. Returns the width.
    pub fn check_start(path: &Path, encoding: Encoding) -> Result<usize> {
        Ok(Self::read_rows(path, encoding, FIRST_ROWS)?.width)
    }

    fn read_rows(path: &Path, encoding: Encoding, most: usize) -> Result<Self> {
        let name = path.display();
        let is_file = path.metadata().with_context(|| format!("cannot open {name}"))?.is_file();
        ensure!(is_file, "{name} is not a file; word vectors are one word2vec file, text or binary");
        let mut start = Vec::new();
        let read = source::bytes(path)?.take(START_BYTES).read_to_end(&mut start);
        read.map_err(|error| source::unreadable(path, error))?;
        let vectors = match start[..] {
            [0xBA, 0x16, 0x4F, 0x2F, ..] => bail!("{name} is a whole fastText model; give its .vec file"),
            [0x80, 2..=5, ..] => bail!("{name} is a Python pickle; write it with gensim's `save_word2vec_format`"),
            _ if let Some(header) = binary::header(path, &start) => binary::read(path, encoding, header, most)?,
            _ => text::read(path, encoding, most)?,
        };
        ensure!(!vectors.words.is_empty(), "{name} holds no word vectors");
        Ok(vectors)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&str, &[f32])> {
        self.words.iter().map(String::as_str).zip(self.values.chunks_exact(self.width))
    }

    /// Writes a new file as the C tool does, in UTF-8.
    pub fn write(&self, path: &Path, form: VectorFormat) -> Result<()> {
        output::fill_file(path, |file| {
            writeln!(file, "{} {}", self.words.len(), self.width)?;
            for (word, values) in self.rows() {
                let fits = !word.is_empty() && !word.contains([' ', '\t', '\n', '\r']);
                ensure!(fits, "the word {word:?} is empty or has white space, which the format cannot hold");
                file.write_all(word.as_bytes())?;
                match form {
                    VectorFormat::Text => values.iter().try_for_each(|value| write!(file, " {value}"))?,
                    VectorFormat::Binary => {
                        file.write_all(b" ")?;
                        values.iter().try_for_each(|value| file.write_all(&value.to_le_bytes()))?;
                    }
                }
                file.write_all(b"\n")?;
            }
            Ok(())
        })
    }
}

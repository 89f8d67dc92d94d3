//! A word and its numbers on each line, under a header or, as GloVe has it, under none.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Header, Vectors, check_size};
use crate::data::{limits, source};
use crate::settings::Encoding;

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) fn read(path: &Path, encoding: Encoding, most: usize) -> Result<Vectors> {
    let (mut vectors, mut header) = (Vectors::default(), None);
    let result = source::each_line(path, source::open(path, encoding)?, |line, number| {
        let (line, place) = (line.trim_matches(BLANKS), || format!("{}, line {number}", path.display()));
        if line.is_empty() {
            return Ok(());
        }
        if vectors.width == 0 {
            header = Header::parse(line);
            let first_row = || Header { words: 1, width: line.split_ascii_whitespace().count().saturating_sub(1) };
            let Header { words, width } = header.unwrap_or_else(first_row);
            vectors.width = width;
            check_size(words, width)
                .with_context(|| format!("{} does not start word vectors that can be read", place()))?;
            if header.is_some() {
                return Ok(());
            }
        }
        if header.is_some_and(|header| vectors.words.len() == header.words) {
            bail!("{} is past the {} words that the first line promises", place(), vectors.words.len());
        }
        check_size(vectors.words.len() + 1, vectors.width).with_context(place)?;
        let word = row(line, vectors.width, &mut vectors.values).with_context(place)?;
        vectors.words.push(word.into());
        if vectors.words.len() == most { Err(source::Enough.into()) } else { Ok(()) }
    });
    source::until_enough(result)?;
    if vectors.words.len() < most {
        let (found, promised) = (vectors.words.len(), header.map_or(0, |header| header.words));
        ensure!(found >= promised, "{} is cut short: it has {found} of its {promised} words", path.display());
    }
    Ok(vectors)
}

/// Adds the numbers of a line to `values`, and returns its word. That may hold spaces, as a few of GloVe's do.
pub(super) fn row<'a>(line: &'a str, width: usize, values: &mut Vec<f32>) -> Result<&'a str> {
    let (start, mut word) = (values.len(), line.trim_matches(BLANKS));
    let ragged = || {
        let mut fields = line.split_ascii_whitespace();
        let word = source::excerpt(fields.next().unwrap_or_default());
        format!("`{word}` has {} numbers where {width} are expected", fields.count())
    };
    for _ in 0..width {
        let (rest, field) = word.rsplit_once(BLANKS).with_context(ragged)?;
        match field.parse::<f32>() {
            Ok(value) if value.is_finite() => values.push(value),
            _ => bail!("`{}` is not a finite number such as -0.25", source::excerpt(field)),
        }
        word = rest.trim_end_matches(BLANKS);
    }
    values[start..].reverse();
    ensure!(word.rsplit_once(BLANKS).is_none_or(|(_, last)| last.parse::<f32>().is_err()), ragged());
    ensure!(word.len() <= limits::WORD_BYTES, "its word is over {} bytes, which is the limit", limits::WORD_BYTES);
    Ok(word)
}

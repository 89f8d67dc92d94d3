//! The CoNLL format: a word and its tag on each line, and a blank line after each sentence.

use std::io::{self, BufRead, Write};
use std::mem::take;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::tags::{SpanReader, is_tag};
use super::{Document, Reading, Scheme, Sentence};
use crate::data::source::{self, excerpt};

const DOCUMENT_START: &str = "-DOCSTART-";
const MOST_COLUMNS: usize = 16;
const SEPARATORS: [char; 2] = ['\t', ' '];

/// The documents in the text of one file.
#[cfg(test)]
pub fn parse(path: &Path, text: &str, reading: Reading) -> Result<Vec<Document>> {
    read(path, text.as_bytes(), reading)
}

pub(super) fn read(path: &Path, text: impl BufRead, reading: Reading) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    let mut sentences = Vec::new();
    let mut sentence = Sentence::default();
    let mut reader = SpanReader::default();
    let mut take_line = |line: &str, number| {
        let starts_document = line.split_whitespace().next() == Some(DOCUMENT_START);
        if starts_document || line.trim().is_empty() {
            if !sentence.words.is_empty() {
                sentences.push(Sentence { spans: take(&mut reader).spans, ..take(&mut sentence) });
            }
            if starts_document && !sentences.is_empty() {
                documents.push(Document { path: path.to_owned(), sentences: take(&mut sentences) });
            }
            return Ok(());
        }
        if sentence.words.is_empty() {
            if is_comment(line) {
                return Ok(());
            }
            sentence.line = number;
        }
        let place = || format!("{}, line {number}", path.display());
        let (word, tag) = word_and_tag(line).with_context(place)?;
        sentence.words.push(word.to_owned());
        reader.push(tag, reading).with_context(place)
    };
    source::each_line(path, text, &mut take_line)?;
    take_line(DOCUMENT_START, 0)?;
    if words_are_row_numbers(&documents) {
        bail!("the first column of {} numbers the words; remove it, so that the word comes first", path.display());
    }
    Ok(documents)
}

/// Whether most lines of a file's start end in a tag.
pub fn looks_like_conll(start: &str) -> bool {
    let lines = start.split(['\n', '\r']).filter(|line| !line.trim().is_empty() && !is_comment(line));
    // A paragraph may end in the article Ο.
    let rows = lines.clone().filter(|line| line.split_whitespace().nth(MOST_COLUMNS).is_none());
    let tagged = rows.filter(|line| word_and_tag(line).is_ok_and(|(_, tag)| is_tag(tag)));
    2 * tagged.count() > lines.count()
}

/// A line such as `# sent_id = 7`, as opposed to the word `#` with its tag.
fn is_comment(line: &str) -> bool {
    let ends_in_tag = || line.split_whitespace().next_back().is_some_and(is_tag);
    line.starts_with("# ") && !line.contains('\t') && (line.contains('=') || !ends_in_tag())
}

/// The first and last columns. Where a line has tabs only they separate, so its word may hold spaces.
fn word_and_tag(line: &str) -> Result<(&str, &str)> {
    let line = line.trim_end();
    let (line, separator) = if line.contains('\t') { (line, '\t') } else { (line.trim_start_matches(' '), ' ') };
    let (Some((first, _)), Some((_, tag))) = (line.split_once(separator), line.rsplit_once(separator)) else {
        bail!("{:?} has one column; write the word, a tab or a space, and its tag", excerpt(line));
    };
    ensure!(!first.is_empty(), "{:?} has no word in its first column", excerpt(line));
    if !is_tag(tag.trim_start()) {
        let columns = Vec::from_iter(line.split(separator));
        if columns.len() == 10 && first.starts_with(|letter: char| letter.is_ascii_digit()) {
            bail!("this is CoNLL-U, which is not read; write only the word and its tag on each line");
        }
        if let Some(start) = columns[1..].iter().rposition(|column| column.len() > 2 && is_tag(column))
            && separator == ' '
        {
            let tag = excerpt(&columns[start + 1..].join(" "));
            bail!("the tag {tag:?} has a space in its type; put tabs between the columns, or rename the type");
        }
    }
    let word = first.trim_matches(SEPARATORS);
    Ok((if word.is_empty() { first } else { word }, tag.trim_start()))
}

fn words_are_row_numbers(documents: &[Document]) -> bool {
    let sentences = || documents.iter().flat_map(|document| &document.sentences);
    let counts_up = |sentence: &Sentence| {
        let Ok(first) = sentence.words[0].parse::<u32>() else { return false };
        sentence.words.iter().zip(u64::from(first)..).all(|(word, number)| word.parse() == Ok(number))
    };
    sentences().all(counts_up) && sentences().any(|sentence| sentence.words.len() > 2)
}

/// Writes each word, a tab and its tag. Several documents each get a `-DOCSTART-` line.
pub fn write_conll(out: &mut impl Write, documents: &[Document], scheme: Scheme) -> io::Result<()> {
    for document in documents {
        if documents.len() > 1 {
            writeln!(out, "{DOCUMENT_START}\tO\n")?;
        }
        for sentence in &document.sentences {
            for (word, tag) in sentence.words.iter().zip(scheme.tags(&sentence.spans, sentence.words.len())) {
                if word.is_empty() || word == DOCUMENT_START || word.contains(['\t', '\n', '\r']) {
                    let message = format!("{}: CoNLL cannot hold the word {word:?}", document.path.display());
                    return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
                }
                writeln!(out, "{word}\t{tag}")?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

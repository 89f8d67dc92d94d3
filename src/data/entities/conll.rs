//! The CoNLL format: a word and its tag on each line, and a blank line after each sentence. The words may be
//! numbered, as in CoNLL-U.

use std::io::{self, BufRead, Write};

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::tags::{Sentences, is_tag};
use super::{Document, Reading, Scheme};
use crate::data::faults::Faults;
use crate::data::source::{self, excerpt};

const DOCUMENT_START: &str = "-DOCSTART-";
const MOST_COLUMNS: usize = 16;
const SEPARATORS: [char; 2] = ['\t', ' '];

/// The documents in the text of one file.
#[cfg(test)]
pub fn parse(path: &Path, text: &str, reading: Reading) -> Result<Vec<Document>> {
    read(path, (text, text.as_bytes()), reading)
}

/// `start` is a copy of the text's start.
pub(super) fn read(path: &Path, (start, text): (&str, impl BufRead), reading: Reading) -> Result<Vec<Document>> {
    let (mut read, mut faults, is_numbered) = (Sentences::new(path, reading), Faults::default(), is_numbered(start));
    // A word such as στο, on a line numbered 1-2, waits for the tag of its first part, and then the rest are passed over.
    let (mut joined, mut last_part, mut has_tag) = (None, 0, !is_numbered);
    let mut take_line = |line: &str, number| {
        let starts_document = line.split_whitespace().next() == Some(DOCUMENT_START) || line.starts_with("# newdoc");
        if starts_document || line.trim().is_empty() {
            last_part = 0;
            read.end(true, starts_document);
            return Ok(());
        }
        if read.is_between() && is_comment(line) || is_numbered && line.starts_with('#') {
            return Ok(());
        }
        if !is_numbered {
            let (word, tag) = word_and_tag(line)?;
            return read.push(word, tag, number);
        }
        let (place, word, tag) = numbered(line).with_context(|| format!("{:?} is no numbered word", excerpt(line)))?;
        has_tag |= tag.is_some();
        if let Some((_, last)) = place.split_once('-') {
            (joined, last_part) = (Some((word.to_owned(), tag.map(String::from), number)), last.parse()?);
        } else if let Some((word, own, number)) = joined.take() {
            read.push(&word, own.as_deref().or(tag).unwrap_or("O"), number)?;
        } else if place.parse().is_ok_and(|place: usize| place > last_part || last_part == 0) {
            read.push(word, tag.unwrap_or("O"), number)?;
        }
        Ok(())
    };
    source::each_line(path, text, |line, number| {
        faults.note(take_line(line, number).with_context(|| format!("{}, line {number}", path.display())))
    })?;
    faults.finish()?;
    ensure!(has_tag, "{} has no entity tags; in CoNLL-U they go in the last column, as ner=B-ORG", path.display());
    read.finish(false)
}

fn rows(start: &str) -> impl Iterator<Item = &str> + Clone {
    start.split(['\n', '\r']).filter(|line| !line.trim().is_empty() && !is_comment(line))
}

/// The number, the word and the tag of a line. In CoNLL-U the tag is among the last column's notes, and may be left out.
fn numbered(line: &str) -> Option<(&str, &str, Option<&str>)> {
    let columns =
        Vec::from_iter(line.trim().split(if line.contains('\t') { '\t' } else { ' ' }).filter(|it| !it.is_empty()));
    let [place, word, first, ..] = columns[..] else { return None };
    place.split(['-', '.']).all(|part| part.parse::<u32>().is_ok()).then_some(())?;
    let noted = columns[columns.len() - 1].split('|').filter_map(|note| note.split_once('='));
    let mut noted =
        noted.filter(|(name, _)| ["ner", "ne", "name"].contains(&&*name.to_lowercase())).map(|(_, tag)| tag);
    let is_conllu = columns.len() >= 10;
    let own = columns[if is_conllu { 9 } else { 2 }..].iter().copied().find(|it| is_tag(it));
    let last =
        Some(if columns.len() == 3 { first } else { columns[columns.len() - 1] }).filter(|it| !is_conllu && *it != "_");
    Some((place, word, noted.next().or(own).or(last)))
}

/// Whether the first column counts up from 0 or 1, which words never do for long.
fn is_numbered(start: &str) -> bool {
    let lines = rows(start).filter(|line| !line.starts_with('#') && !line.starts_with(DOCUMENT_START));
    let places = Vec::from_iter(lines.take(40).map(|line| numbered(line).map(|(place, ..)| place)));
    let numbers = Vec::from_iter(places.iter().flatten().filter_map(|place| place.parse::<u32>().ok()));
    let counts_up = numbers.windows(2).all(|pair| pair[1] <= 1 || pair[1] == pair[0] + 1);
    counts_up
        && numbers.first().is_some_and(|&first| first <= 1)
        && places.iter().flatten().count() + 1 >= places.len()
        && (numbers.len() > 2 || start.lines().any(|line| line.matches('\t').count() >= 9))
}

/// Whether most lines of a file's start end in a tag.
pub fn looks_like_conll(start: &str) -> bool {
    // A paragraph may end in the article Ο.
    let short = rows(start).filter(|line| line.split_whitespace().nth(MOST_COLUMNS).is_none());
    let is_numbered = is_numbered(start);
    let tag = |line| if is_numbered { numbered(line)?.2 } else { word_and_tag(line).ok().map(|(_, tag)| tag) };
    2 * short.filter(|line| tag(line).is_some_and(is_tag)).count() > rows(start).count()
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
    // Label Studio writes a type that has spaces between columns that spaces divide.
    let is_start = |&start: &usize| line[start..].split(' ').next().is_some_and(|it| it.len() > 2 && is_tag(it));
    let starts = line.rmatch_indices(' ').map(|(space, _)| space + 1).filter(|_| separator == ' ' && !is_tag(tag));
    let tag = starts.into_iter().find(is_start).map_or(tag, |start| &line[start..]);
    let word = first.trim_matches(SEPARATORS);
    Ok((if word.is_empty() { first } else { word }, tag.trim_start()))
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

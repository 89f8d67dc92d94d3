//! WebAnno TSV 3, as INCEpTION exports it: a word on each line, and a column for each feature of each layer.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Document, Sentence, Span};
use crate::data::faults::Faults;
use crate::data::source::{self, excerpt};

/// The columns before the first feature: a word's number, its offsets and itself.
const LEADING: usize = 3;

pub fn is_webanno(start: &str) -> bool {
    start.trim_start().starts_with("#FORMAT=WebAnno")
}

/// The column of the named entities' types, or else of the only layer that is the project's own.
fn type_column(layers: &[Vec<String>]) -> Result<usize> {
    let is_own = |layer: &&Vec<String>| layer[0].starts_with("webanno.custom.") || layer[0].starts_with("custom.");
    let only_own = || layers.iter().find(is_own).filter(|_| layers.iter().filter(is_own).count() == 1);
    let layer = layers.iter().find(|layer| layer[0].ends_with(".NamedEntity")).or_else(only_own);
    let layer = layer.context("no one layer holds the entities; export NamedEntity, or only one custom span layer")?;
    let is_type = |name: &String| ["value", "label", "type"].contains(&&*name.to_lowercase());
    let feature = layer[1..].iter().position(is_type).unwrap_or(0);
    Ok(LEADING
        + layers.iter().take_while(|other| *other != layer).map(|it| (it.len() - 1).max(1)).sum::<usize>()
        + feature)
}

fn unescaped(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\")
}

/// The types in a cell. One that covers several words, or lies within another, has a number that tells it apart.
fn annotations(cell: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    cell.split('|').filter(|it| *it != "_").map(|it| {
        let numbered =
            it.strip_suffix(']').and_then(|it| it.rsplit_once('[')).filter(|(label, _)| !label.ends_with('\\'));
        numbered.map_or((it, None), |(label, number)| (label, Some(number)))
    })
}

pub(super) fn read(path: &Path, text: impl BufRead, notes: &mut Vec<String>) -> Result<Document> {
    let (mut layers, mut sentences, mut faults) = (Vec::new(), Vec::<Sentence>::new(), Faults::default());
    // Each entity with its number, its sentence and its words.
    let (mut entities, mut column, mut current) = (Vec::<(Option<String>, usize, Span)>::new(), None, String::new());
    source::each_line(path, text, |line, number| {
        layers.extend(
            line.strip_prefix("#T_SP=").map(|it| Vec::from_iter(it.trim_end_matches('|').split('|').map(String::from))),
        );
        if line.starts_with('#') || line.trim().is_empty() {
            return Ok(());
        }
        let column = *column.get_or_insert(type_column(&layers).with_context(|| path.display().to_string())?);
        let mut take = || {
            let cells = Vec::from_iter(line.split('\t'));
            let ((sentence, word), cell) = cells[0]
                .split_once('-')
                .filter(|(sentence, _)| !sentence.is_empty())
                .zip(cells.get(column))
                .with_context(|| format!("{:?} is not a word with its {} columns", excerpt(line), column + 1))?;
            // A line such as 1-3.1 is a part of the word before it, which the entity then takes whole.
            if !word.contains('.') || sentences.is_empty() {
                if std::mem::replace(&mut current, sentence.into()) != sentence {
                    sentences.push(Sentence { line: number, ..Sentence::default() });
                }
                sentences.last_mut().into_iter().for_each(|it| {
                    it.words.push(unescaped(cells[2]));
                    it.lines.push(number);
                });
            }
            let (place, end) = (sentences.len() - 1, sentences[sentences.len() - 1].words.len());
            for (label, key) in annotations(cell) {
                ensure!(label != "*", "the entity at {:?} has no type", excerpt(cells[2]));
                let mut open = entities.iter_mut().rev().take_while(|it| it.1 == place);
                match open.find(|it| key.is_some() && it.0.as_deref() == key) {
                    Some((.., span)) => span.end = end,
                    None => entities.push((
                        key.map(String::from),
                        place,
                        Span { label: unescaped(label), start: end - 1, end },
                    )),
                }
            }
            Ok(())
        };
        faults.note(take().with_context(|| format!("{}, line {number}", path.display())))
    })?;
    faults.finish()?;
    entities.sort_by_key(|(_, place, span)| (*place, span.start, std::cmp::Reverse(span.end)));
    let mut overlaps = 0;
    for (_, place, span) in entities {
        let spans = &mut sentences[place].spans;
        if spans.last().is_none_or(|last| last.end <= span.start) { spans.push(span) } else { overlaps += 1 }
    }
    let note =
        || format!("entities of {} left out because they overlap an earlier or longer one: {overlaps}", path.display());
    notes.extend((overlaps > 0).then(note));
    Ok(Document { path: path.into(), sentences })
}

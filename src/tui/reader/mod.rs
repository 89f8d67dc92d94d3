//! A document on the whole screen, with its citations and entities marked.

mod rows;
pub mod view;

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use super::action::Action;
use super::asked::{Asked, Outcome};
use super::dialogs::Dialog;
use super::layout::{Pane, View};
use super::state::State;
use crate::citation::{Citation, cite};
use crate::data::documents::RawDocument;
use crate::greek::articles::{Article, articles};
use crate::greek::hyphens::Mended;
use crate::greek::letters::{is_in_word, word_spans};
use crate::lab::Answer;
use crate::probe::Subject;
use crate::report::findings::in_bytes;
use crate::settings::TaskKind;

/// About how many bytes the tagger is given at a time.
const STRETCH: usize = 1 << 14;
/// The bytes on each side of a word that go with it to the fill-mask pane.
const CONTEXT: usize = 240;

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Open(String),
    /// The stretch of the `version`th document that starts at `start`.
    Tag {
        subject: Subject,
        version: usize,
        start: usize,
        text: String,
    },
}

pub enum Reply {
    Opened(Outcome<Box<Document>>),
    Tagged(Question, Outcome<Answer>),
}

pub struct Mark {
    pub bytes: Range<usize>,
    pub detail: String,
}

pub struct Document {
    raw: RawDocument,
    articles: Vec<Article>,
    citations: Vec<Mark>,
    /// They end at paragraphs, or failing that at lines or words.
    stretches: Vec<Range<usize>>,
}

impl Document {
    pub fn new(raw: RawDocument) -> Self {
        let (text, mut stretches) = (&raw.text, Vec::<Range<usize>>::new());
        let (found, mut bytes) = (cite(text), in_bytes(text));
        let mark = |same: &[Citation]| {
            let (first, cited) = (&same[0], same.iter().map(|it| &it.reference).join("; "));
            let act = &first.reference.act;
            let detail = [Some(act.kind.to_string()), Some(cited), act.gazette.clone(), act.id.clone()]
                .into_iter()
                .flatten()
                .join(" · ");
            Mark { bytes: bytes(first.start, &first.text), detail }
        };
        let citations = found.chunk_by(|a, b| a.start == b.start).map(mark).collect();
        while let Some(start) = Some(stretches.last().map_or(0, |last| last.end)).filter(|&start| start < text.len()) {
            let least = text.ceil_char_boundary(start + STRETCH);
            let beyond = &text[least..text.ceil_char_boundary(least + STRETCH)];
            let end = ["\n\n", "\n\r\n", ".\n", " "].iter().find_map(|end| Some(beyond.find(end)? + end.len()));
            stretches.push(start..least + end.unwrap_or(beyond.len()));
        }
        drop(bytes);
        Self { articles: articles(text), citations, stretches, raw }
    }
}

#[derive(Default)]
pub struct Reader {
    /// The file that is being read.
    opening: Option<String>,
    document: Option<Box<Document>>,
    version: usize,
    /// A byte of the text, and the row of the screen that shows it.
    cursor: usize,
    row: usize,
    /// Whose entities these are, by the start of each stretch that has been tagged.
    tagger: Option<Subject>,
    entities: BTreeMap<usize, Vec<Mark>>,
    asked: Asked<Question, ()>,
    is_waiting: bool,
}

pub fn open(state: &mut State, file: String) {
    (state.reader.opening, state.reader.is_waiting) = (Some(file), false);
    state.reader.asked.repeat();
    state.open(Dialog::Reader);
}

pub fn is_open(state: &State) -> bool {
    matches!(state.dialog, Some(Dialog::Reader))
}

/// The stretch under the cursor is tagged first, and then those after it.
pub fn question(state: &mut State) -> Option<Question> {
    let tagger = state.scored().filter(|trace| trace.task() == Some(TaskKind::Ner) && trace.history.best().is_some());
    let (tagger, is_shown) = (tagger.map(|trace| Subject::Run(trace.run.clone())), is_open(state));
    let reader = &mut state.reader;
    if let Some(file) = reader.opening.clone() {
        return reader.asked.ask(Question::Open(file));
    }
    if reader.tagger != tagger {
        (reader.tagger, reader.entities) = (tagger, BTreeMap::new());
        reader.asked.repeat();
    }
    let (document, subject) =
        (reader.document.as_ref().filter(|_| is_shown && !reader.is_waiting)?, reader.tagger.clone()?);
    let (behind, ahead) = document.stretches.split_at(document.stretches.partition_point(|it| it.end <= reader.cursor));
    let stretch = ahead.iter().chain(behind.iter().rev()).find(|it| !reader.entities.contains_key(&it.start))?;
    let text = document.raw.text[stretch.clone()].to_owned();
    reader
        .asked
        .ask(Question::Tag { subject, version: reader.version, start: stretch.start, text })
        .inspect(|_| reader.is_waiting = true)
}

pub fn take(state: &mut State, reply: Reply) {
    let reader = &mut state.reader;
    reader.is_waiting = false;
    match reply {
        Reply::Opened(Ok(document)) => {
            let caveat = document.raw.caveat();
            *reader = Reader { document: Some(document), version: reader.version + 1, ..Reader::default() };
            caveat.into_iter().for_each(|caveat| state.say(caveat));
        }
        Reply::Opened(Err(error)) => {
            reader.opening = None;
            if reader.document.is_none() {
                state.dialog.take_if(|dialog| matches!(dialog, Dialog::Reader));
            }
            state.say(error);
        }
        Reply::Tagged(Question::Tag { subject, version, start, text }, Ok(Answer::Entities(entities)))
            if (Some(&subject), version) == (reader.tagger.as_ref(), reader.version) =>
        {
            let mut bytes = in_bytes(&text);
            let mark = |entity: crate::Entity| {
                let own = bytes(entity.start, &entity.text);
                Mark {
                    bytes: start + own.start..start + own.end,
                    detail: format!("{} {:.0}%", entity.label, 100.0 * entity.score),
                }
            };
            reader.entities.insert(start, entities.into_iter().map(mark).collect());
        }
        Reply::Tagged(_, Err(error)) => state.say(error),
        Reply::Tagged(..) => {}
    }
}

impl Reader {
    pub fn has_document(&self) -> bool {
        self.document.is_some()
    }

    fn text(&self) -> &str {
        self.document.as_ref().map_or("", |document| &document.raw.text)
    }

    fn citations(&self) -> &[Mark] {
        self.document.as_ref().map_or(&[], |document| &document.citations)
    }

    fn entities(&self) -> impl Iterator<Item = &Mark> {
        self.entities.values().flatten()
    }

    /// The word under the cursor; empty if there is none.
    fn word(&self) -> Range<usize> {
        let (before, after) = self.text().split_at(self.cursor);
        before.trim_end_matches(is_in_word).len()..self.text().len() - after.trim_start_matches(is_in_word).len()
    }

    /// The nearest of `places` after the cursor, or for a `direction` below zero before it.
    fn nearest(&self, places: impl Iterator<Item = usize>, direction: isize) -> Option<usize> {
        if direction < 0 {
            places.filter(|&place| place < self.cursor).max()
        } else {
            places.filter(|&place| place > self.cursor).min()
        }
    }

    /// Puts the cursor at `byte`, and scrolls only if that is off the screen: by a row, or to show what surrounds it.
    fn go(&mut self, byte: usize, (columns, height): (usize, usize)) {
        let last = height.saturating_sub(1);
        let (rows, own) =
            rows::around(self.text(), self.cursor, (self.row + 1, last.saturating_sub(self.row) + 1), columns);
        let place = rows.iter().position(|row| row.contains(&byte));
        self.row = place.map_or(height / 3, |place| (self.row.min(own) + place).saturating_sub(own).min(last));
        self.cursor = byte;
    }

    /// The word nearest to the cursor's column, so many rows away.
    fn rows_away(&self, by: isize, columns: usize) -> usize {
        let (text, (rows, own)) =
            (self.text(), rows::around(self.text(), self.cursor, (by.unsigned_abs(), by.unsigned_abs()), columns));
        let (column, row) = (
            text[rows[own].start..self.cursor].chars().count(),
            &rows[own.saturating_add_signed(by).min(rows.len() - 1)],
        );
        let starts = word_spans(&text[row.clone()]).map(|word| row.start + word.start);
        starts.min_by_key(|&start| text[row.start..start].chars().count().abs_diff(column)).unwrap_or(row.start)
    }
}

/// Moves the cursor, if that is what `action` does here.
pub fn navigate(state: &mut State, action: Action) -> bool {
    let (size @ (columns, height), reader) =
        ((state.drawn.text_columns.max(1), state.drawn.page.max(1)), &mut state.reader);
    let text = reader.text();
    let target = match action {
        Action::Up | Action::Down => Some(reader.rows_away(if action == Action::Up { -1 } else { 1 }, columns)),
        Action::Page(by) => {
            reader.cursor = reader.rows_away(by * height as isize, columns);
            return true;
        }
        Action::First => Some(0),
        Action::Last => Some(text.trim_end_matches(|letter| !is_in_word(letter)).trim_end_matches(is_in_word).len()),
        Action::Word(..0) => Some(
            text[..reader.word().start]
                .trim_end_matches(|letter| !is_in_word(letter))
                .trim_end_matches(is_in_word)
                .len(),
        ),
        Action::Word(_) => word_spans(&text[reader.word().end..]).next().map(|word| reader.word().end + word.start),
        Action::Mark(by) => {
            reader.nearest(reader.citations().iter().chain(reader.entities()).map(|mark| mark.bytes.start), by)
        }
        Action::Citation(by) => reader.nearest(reader.citations().iter().map(|mark| mark.bytes.start), by),
        Action::Article(by) => {
            reader.nearest(reader.document.iter().flat_map(|it| &it.articles).map(|it| it.bytes.start), by)
        }
        Action::Select(byte) => Some(byte),
        _ => return false,
    };
    match target {
        Some(byte) => reader.go(byte, size),
        None => state.say("there is no other in that direction"),
    }
    true
}

/// Gives the word under the cursor to the tokenizer, or masked in its surroundings to the fill-mask pane.
pub fn send_word(state: &mut State, pane: Pane) {
    let (text, word) = (state.reader.text(), state.reader.word());
    if word.is_empty() {
        return state.say("the cursor is on no word");
    }
    let around =
        text.ceil_char_boundary(word.start.saturating_sub(CONTEXT))..text.floor_char_boundary(word.end + CONTEXT);
    let mended = Mended::new(&text[around.clone()]);
    let (before, after) = mended.text.split_at(mended.place_of(word.start - around.start));
    // Whole words of the same paragraph.
    let before = before.trim_start_matches(|letter| around.start > 0 && is_in_word(letter));
    let after = after.trim_end_matches(|letter| around.end < text.len() && after.contains(' ') && is_in_word(letter));
    let (before, after) = (before.rsplit("\n\n").next().unwrap_or(before), after.split("\n\n").next().unwrap_or(after));
    let flat = |part: &str| part.replace(|letter: char| letter.is_control(), " ");
    let (before, after) = (flat(before.trim_start()), flat(after.trim_end()));
    if pane == Pane::Fill {
        state.fill.prompt.set(before.clone() + &after, before.len());
        state.fill.mask_word();
    } else {
        let start = &before[before.trim_end_matches(is_in_word).len()..];
        let word = start.to_owned() + &after[..after.len() - after.trim_start_matches(is_in_word).len()];
        state.tokenizer.text.set(word, 0);
    }
    (state.dialog, state.focus, state.wants_to_type) = (None, pane, false);
    state.show(if pane == Pane::Fill { View::Masks } else { View::Pieces });
    state.say("d goes back to the document");
}

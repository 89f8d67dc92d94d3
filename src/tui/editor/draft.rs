//! The labels that would be saved, as the keys change them.

use super::Edit;
use crate::data::entities::Span;
use crate::data::labelling::Labelling;
use crate::lab::{Case, Suspect};

pub struct Draft {
    pub labels: Labelling,
    /// The word that the keys act on, or on whose entity they do.
    pub cursor: usize,
    words: usize,
}

/// The item `by` places after `current`, going round; the first if it is not among them.
fn next<'a, T: PartialEq>(items: &'a [T], current: &T, by: isize) -> Option<&'a T> {
    let place = items.iter().position(|item| item == current).map_or(0, |place| place as isize + by);
    items.get(place.checked_rem_euclid(items.len() as isize)? as usize)
}

impl Draft {
    pub fn new(Suspect { words, proposed, .. }: &Suspect, case: &Case) -> Self {
        let labels = case.labels.as_ref().map_or_else(|| proposed.clone(), |labels| labels.with(proposed, words));
        let cursor = labels.within(words).first().map_or(words.start, |span| span.start);
        Self { labels, cursor, words: case.entry.words.len() }
    }

    pub fn point_at(&mut self, word: usize) {
        self.cursor = word.min(self.words.saturating_sub(1));
    }

    /// Gives the document this path, or the entity at the cursor this type. Where there is none, the word becomes one.
    pub fn rename(&mut self, name: &[String]) {
        match &mut self.labels {
            Labelling::Topics { path, .. } => *path = name.into(),
            Labelling::Entities(spans) => {
                let (place, label) = (spans.partition_point(|span| span.end <= self.cursor), name.concat());
                match spans.get_mut(place).filter(|span| span.start <= self.cursor) {
                    Some(span) => span.label = label,
                    None => spans.insert(place, Span { label, start: self.cursor, end: self.cursor + 1 }),
                }
            }
        }
    }

    /// Entities stay in order and apart, whatever the edit.
    pub fn change(&mut self, edit: Edit, case: &Case, names: &[Vec<String>]) {
        let spans = match (edit, &mut self.labels) {
            (Edit::Reset, labels) => return *labels = case.labels.as_ref().unwrap_or(&case.ranked[0]).clone(),
            (Edit::NextType(by), labels @ Labelling::Topics { .. }) => {
                return *labels = next(&case.ranked, labels, by).unwrap_or(labels).clone();
            }
            (_, Labelling::Topics { .. }) => return,
            (_, Labelling::Entities(spans)) => spans,
        };
        let place = spans.iter().position(|span| (span.start..span.end).contains(&self.cursor));
        match (edit, place) {
            (Edit::Add | Edit::NextType(_), None) => {
                // The entity nearest to the cursor is the best guess at its type.
                let others =
                    [&case.ranked[0]].into_iter().chain(&case.labels).flat_map(|it| it.within(&(0..self.words)));
                let nearest =
                    others.min_by_key(|span| span.start.abs_diff(self.cursor)).map(|it| vec![it.label.clone()]);
                nearest.or(names.first().cloned()).inspect(|name| self.rename(name));
            }
            (Edit::NextType(by), Some(place)) => {
                next(names, &vec![spans[place].label.clone()], by).inspect(|name| self.rename(name));
            }
            (Edit::Remove, Some(place)) => drop(spans.remove(place)),
            (Edit::MoveStart(by), Some(place)) => {
                let least = spans[..place].last().map_or(0, |before| before.end);
                spans[place].start = spans[place].start.saturating_add_signed(by).clamp(least, spans[place].end - 1);
                self.cursor = self.cursor.max(spans[place].start);
            }
            (Edit::MoveEnd(by), Some(place)) => {
                let most = spans.get(place + 1).map_or(self.words, |after| after.start);
                spans[place].end = spans[place].end.saturating_add_signed(by).clamp(spans[place].start + 1, most);
                self.cursor = self.cursor.min(spans[place].end - 1);
            }
            _ => {}
        }
    }
}

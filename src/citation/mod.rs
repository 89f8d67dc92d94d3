//! Finds the citations in Greek legal text, and resolves them, by a grammar.

mod act;
mod cursor;
mod decisions;
mod european;
mod folded;
mod names;
mod provisions;
mod scanner;
mod statutes;
mod terms;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use crate::greek::hyphens::Mended;
pub use act::{Act, Kind, eli};
use cursor::Cursor;
use folded::Folded;

/// One provision of one act. Those of a list share their text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Citation {
    pub text: String,
    /// In code points of the text as given.
    pub start: usize,
    pub end: usize,
    #[serde(flatten)]
    pub reference: Reference,
}

/// What a citation resolves to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reference {
    #[serde(flatten)]
    pub act: Act,
    pub article: Option<String>,
    pub paragraph: Option<String>,
    pub case: Option<String>,
}

impl std::fmt::Display for Reference {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.act.name)?;
        let parts = [("άρθρο", &self.article), ("παρ.", &self.paragraph), ("περ.", &self.case)];
        parts
            .into_iter()
            .try_for_each(|(level, value)| value.iter().try_for_each(|value| write!(out, " {level} {value}")))
    }
}

/// The citations of a text, in order.
pub fn cite(text: &str) -> Vec<Citation> {
    let mended = Mended::new(text);
    let Folded { bytes, places } = Folded::new(&mended.text);
    let (mut citations, mut byte, mut point) = (Vec::new(), 0, 0);
    for scanner::Found { span, act, provisions } in scanner::scan(&bytes) {
        let Range { start, end } = mended.given(places[span.start] as usize..places[span.end] as usize);
        point += text[std::mem::replace(&mut byte, start)..start].chars().count();
        let (text, provisions) =
            (&text[start..end], if provisions.is_empty() { vec![Default::default()] } else { provisions });
        let (start, end) = (point, point + text.chars().count());
        let references = provisions.into_iter().map(|[article, paragraph, case]| Reference {
            act: act.clone(),
            article,
            paragraph,
            case,
        });
        citations.extend(references.map(|reference| Citation { text: text.into(), start, end, reference }));
    }
    citations
}

/// The same for several texts, each on one thread.
pub fn cite_each(texts: &[&str]) -> Vec<Vec<Citation>> {
    texts.par_iter().with_max_len(1).map(|text| cite(text)).collect()
}

/// The bytes of the first date in a text, with any `της` before it, and its year.
pub fn first_date(text: &str) -> Option<(Range<usize>, u32)> {
    let Folded { bytes, places } = Folded::new(text);
    let terms = &terms::Recent::new();
    let is_start =
        |&at: &usize| folded::is_alphanumeric(bytes[at]) && (at == 0 || !folded::is_alphanumeric(bytes[at - 1]));
    (0..bytes.len()).filter(is_start).find_map(|at| {
        let mut cursor = Cursor { text: &bytes, at, terms };
        cursor.one_of(&[terms::Term::The]);
        let cursor::Year::Whole(year) = cursor.date()?.year else { return None };
        Some((places[at] as usize..places[cursor.at] as usize, year))
    })
}

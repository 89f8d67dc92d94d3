//! A folder of acts in full, which stands in for the Nomothesia service that the paper asks.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::body::Body;
use super::citation::{Citation, first_year};
use super::{Problem, word};
use crate::data::records::{self, Record};
use crate::data::source;
use crate::data::topics::Columns;
use crate::settings::Encoding;

/// Hands `take` every act in the folder that says which it is. Returns the files and records that do not.
pub(super) fn read(folder: &Path, encoding: Encoding, mut take: impl FnMut(Citation, Body)) -> Result<Vec<Problem>> {
    let (mut problems, columns) = (Vec::new(), Columns::default());
    let unknown = "not used as a full text, since its type, year or number was not found";
    for file in source::files(folder)? {
        let by_name = in_address(&source::unpacked_name(&file).with_extension("").to_string_lossy());
        if records::format(&file).is_some() {
            let notes = records::read(&file, encoding, &|names| columns.check_text(names), |mut record| {
                match in_columns(&record).or(by_name.clone()) {
                    Some(citation) => take(citation, body(&mut record, &columns)?),
                    None => problems.push(Problem::at(&record.origin, unknown)),
                }
                Ok(())
            })?;
            problems.extend(notes.into_iter().map(|note| Problem::in_file(&file, note)));
            continue;
        }
        let text = word::read(&file, encoding)?.unwrap_or_default();
        let by_name = by_name.filter(|_| !text.is_empty());
        let acts = by_name.map_or_else(|| in_text(&text), |citation| vec![(citation, Body::of(text.lines()))]);
        problems.extend(acts.is_empty().then(|| Problem::in_file(&file, unknown)));
        acts.into_iter().for_each(|(citation, body)| take(citation, body));
    }
    Ok(problems)
}

/// The end of an ELI address or a path: `pd/1996/234` or `pd-1996-234`.
fn in_address(address: &str) -> Option<Citation> {
    let (number, year, kind) = address.trim_end_matches('/').rsplit(['/', '-', '_']).next_tuple()?;
    Citation::of(kind, year, number)
}

fn in_columns(record: &Record) -> Option<Citation> {
    let cell = |names: &[&str]| match record.get(names)? {
        Value::String(text) => Some(text.trim().to_owned()),
        other => other.as_u64().map(|number| number.to_string()),
    };
    let by_parts = || Citation::of(&cell(&["type"])?, &cell(&["year"])?, &cell(&["law_id", "number"])?);
    by_parts().or_else(|| in_address(&cell(&["leg_uri", "eli"])?))
}

fn body(record: &mut Record, columns: &Columns) -> Result<Body> {
    let articles =
        record.get(&["articles"]).and_then(|articles| serde_json::from_value::<Vec<String>>(articles.clone()).ok());
    Ok(match (record.get(&["header"]).and_then(Value::as_str), articles) {
        (Some(header), Some(articles)) => Body {
            header: header.trim().into(),
            articles: articles.iter().map(|article| article.trim().into()).collect(),
        },
        _ => Body::of(columns.take_text(record)?.lines()),
    })
}

/// The acts of a text such as an issue of the gazette. One without a date has the first year that is named before any.
fn in_text(text: &str) -> Vec<(Citation, Body)> {
    let lines = text.lines().map(|line| line.trim_matches(['#', '*', ' ', '\t']));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let (mut acts, mut year) = (Vec::<(Citation, Body)>::new(), None);
    for (index, line) in lines.iter().enumerate() {
        // Only a line that opens with it is the act's date. Its title may name other acts and theirs.
        let date = lines.get(index + 1).copied().filter(|next| next.starts_with("της "));
        match Citation::parse(line, date.as_slice()).filter(|it| it.is_known_kind() && it.number.is_some()) {
            Some(citation) => {
                acts.push((Citation { year: citation.year.or(year.clone()), ..citation }, Body::default()))
            }
            None if acts.is_empty() => year = year.or_else(|| first_year(line)),
            None => {}
        }
        acts.last_mut().into_iter().for_each(|(_, body)| body.push(line));
    }
    acts.retain(|(citation, _)| citation.is_whole());
    acts
}

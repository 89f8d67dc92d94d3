//! brat's standoff format: a text in `NAME.txt`, and its entities in `NAME.ann`, as in `T1<tab>ORG 0 5<tab>Βουλή`.

use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::marked::{Mark, MarkedText};
use super::offsets::{Counting, Offsets};
use crate::data::source::{self, excerpt};
use crate::settings::Encoding;

/// The file beside `path` that has the other extension, packed in the same way.
pub(super) fn partner(path: &Path, extension: &str) -> Option<PathBuf> {
    let name = source::unpacked_name(path);
    let packing = path.extension().filter(|_| name != path).unwrap_or_default();
    let candidates = [extension.to_owned(), extension.to_uppercase()];
    candidates.iter().map(|it| name.with_extension(it).with_added_extension(packing)).find(|path| path.is_file())
}

/// What an annotation file holds beyond whole entities: relations, events or notes, and discontinuous entities.
#[derive(Default)]
pub(super) struct OtherAnnotations {
    pub has_others: bool,
    pub has_divided: bool,
}

pub(super) fn read(annotations: &Path, encoding: Encoding) -> Result<(MarkedText, OtherAnnotations)> {
    let path = partner(annotations, "txt").with_context(|| {
        format!("{} needs its text beside it, in a .txt file of the same name", annotations.display())
    })?;
    let (text, lines) = (source::read(&path, encoding)?, source::read(annotations, encoding)?);
    // The quoted entities show how the offsets were counted.
    let parse = |counting| parse(annotations, &lines, &text, counting);
    let (marks, extras) = parse(Counting::default())
        .or_else(|error| Counting::all().skip(1).find_map(|counting| parse(counting).ok()).ok_or(error))?;
    Ok((MarkedText { path, line: 1, text, marks }, extras))
}

fn parse(path: &Path, lines: &str, text: &str, counting: Counting) -> Result<(Vec<Mark>, OtherAnnotations)> {
    let (offsets, mut marks, mut extras) = (Offsets::of(text, counting), Vec::new(), OtherAnnotations::default());
    source::each_line(path, lines.as_bytes(), |line, number| {
        let line = line.trim();
        let Some(kind) = line.chars().next() else { return Ok(()) };
        if "REAMN#*".contains(kind) && line.contains('\t') {
            extras.has_others = true;
            return Ok(());
        }
        let found = entity(line, text, &offsets).with_context(|| format!("{}, line {number}", path.display()))?;
        extras.has_divided |= found.len() > 1;
        marks.extend(found);
        Ok(())
    })?;
    Ok((marks, extras))
}

/// An entity's pieces. Those with only white space between them, as brat makes of a line break, are one.
fn entity(line: &str, text: &str, offsets: &Offsets) -> Result<Vec<Mark>> {
    let columns = || {
        let mut columns = line.strip_prefix('T')?.splitn(3, '\t').skip(1);
        let (label, pieces) = columns.next()?.trim().split_once(' ')?;
        let points = |piece: &str| {
            let (start, end) = piece.trim().split_once(' ')?;
            Some(start.parse().ok()?..end.trim().parse().ok()?)
        };
        Some((label, pieces.split(';').map(points).collect::<Option<Vec<_>>>()?, columns.next()?))
    };
    let (label, pieces, quoted) = columns().with_context(|| {
        format!("{:?} is not a brat entity; write T1, a tab, ORG 0 5, a tab and the entity's text", excerpt(line))
    })?;
    let pieces = pieces.into_iter().map(|points| offsets.bytes(points)).collect::<Result<Vec<_>>>()?;
    offsets.check(&pieces, quoted)?;
    let are_joined = |one: &Range<usize>, next: &Range<usize>| {
        text.get(one.end..next.start).is_some_and(|gap| gap.trim().is_empty())
    };
    pieces.chunk_by(are_joined).map(|run| offsets.mark(run[0].start..run[run.len() - 1].end, label)).collect()
}

/// The text of the `.ann` file.
pub(super) fn annotations(marked: &MarkedText) -> Result<String> {
    let name = marked.path.display();
    let (offsets, mut lines) = (Offsets::of(&marked.text, Counting::default()), String::new());
    for (Mark { bytes, label }, id) in marked.marks.iter().zip(1..) {
        ensure!(!label.contains(' '), "{name}: brat cannot hold the label {label:?}, which has a space");
        let (mut start, mut pieces, mut quoted) = (bytes.start, Vec::new(), Vec::new());
        for line in marked.text[bytes.clone()].split(['\n', '\r']) {
            if !line.is_empty() {
                pieces.push(format!("{} {}", offsets.point(start), offsets.point(start + line.len())));
                quoted.push(line);
            }
            start += line.len() + 1;
        }
        writeln!(lines, "T{id}\t{label} {}\t{}", pieces.join(";"), quoted.join(" "))?;
    }
    Ok(lines)
}

//! Draws the rows around the cursor, and says what it is on.

use std::ops::Range;

use itertools::Itertools;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Mark, rows};
use crate::greek::letters::word_spans;
use crate::tui::action::Action;
use crate::tui::paint::{Painter, below, split_bottom, split_left, text};
use crate::tui::state::State;

/// Longer rows are hard to read.
const WIDEST: u16 = 110;

pub fn draw(state: &State, painter: &mut Painter, area: Rect) {
    let (reader, theme, inside) = (&state.reader, state.theme, painter.frame(area));
    let (Some(document), None) = (&reader.document, &reader.opening) else {
        return painter.advice(inside, "Reading…");
    };
    let (text, cursor) = (&document.raw.text, reader.cursor);
    let (body, status) = split_bottom(inside, 2);
    let mut body = split_left(body, WIDEST).0;
    let (columns, height) = (usize::from(body.width).max(1), usize::from(body.height));
    (painter.drawn.text_columns, painter.drawn.page) = (columns, height);

    let (rows, _) = rows::around(text, cursor, (reader.row.min(height.saturating_sub(1)), height), columns);
    let shown = rows[0].start..rows[rows.len() - 1].end;
    let is_shown = |mark: &&Mark| mark.bytes.start < shown.end && shown.start < mark.bytes.end;
    let (citations, entities) =
        (reader.citations().iter().filter(is_shown).collect_vec(), reader.entities().filter(is_shown).collect_vec());
    let word = reader.word();
    let style_at = |byte: usize| {
        let has = |marks: &[&Mark]| marks.iter().any(|mark| mark.bytes.contains(&byte));
        let cited = if has(&citations) { theme.accent().underlined() } else { Style::new() };
        let tagged = if has(&entities) { cited.patch(theme.series(1)).bold() } else { cited };
        if word.contains(&byte) || byte == cursor { tagged.reversed() } else { tagged }
    };
    for Range { start, end } in rows.into_iter().take(height) {
        let row = &text[start..end];
        let marks = citations.iter().chain(&entities).flat_map(|mark| [mark.bytes.start, mark.bytes.end]);
        let edges =
            word_spans(row).flat_map(|word| [start + word.start, start + word.end]).chain(marks).chain([start, end]);
        let mut rest = body;
        for (from, to) in edges.filter(|edge| (start..=end).contains(edge)).sorted().dedup().tuple_windows() {
            let piece = text[from..to].replace(['\n', '\r', '\t'], " ");
            rest = painter.button(rest, Span::styled(piece, style_at(from)), Action::Select(from));
        }
        body = below(body, 1);
    }

    let under = citations
        .iter()
        .chain(&entities)
        .filter(|mark| mark.bytes.contains(&cursor))
        .map(|mark| &mark.detail)
        .join(" │ ");
    painter.line(below(status, 1), Span::styled(under, theme.accent()));
    let border = area.inner(Margin::new(1, 0));
    let name = std::path::Path::new(&document.raw.name).file_name().unwrap_or_default().to_string_lossy();
    painter.line(border, Span::styled(format!(" {name} "), Style::new().bold()));
    let tagged = match &reader.tagger {
        None => "no tagger: watch a run that finds entities".into(),
        Some(tagger) => {
            let more = if reader.entities.len() < document.stretches.len() { " so far" } else { "" };
            format!("{} entities{more} by {}", reader.entities().count(), tagger.name())
        }
    };
    let caption = [
        document
            .articles
            .iter()
            .find(|article| article.bytes.contains(&cursor))
            .map(|article| format!("article {}", article.number)),
        document.raw.page_at(cursor).map(|page| format!("page {page} of {}", document.raw.pages.len())),
        Some(format!("{}%", 100 * cursor / text.len().max(1))),
        Some(text::counted(document.citations.len(), "citation")),
        Some(tagged),
    ];
    let caption = format!(" {} ", caption.into_iter().flatten().join(" · "));
    painter.line(split_bottom(border, 1).1, Span::styled(caption, Style::reset().patch(theme.muted())));
}

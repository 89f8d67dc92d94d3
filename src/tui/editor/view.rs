//! Draws a suspect: its labels as they stand, above those that would be saved.

use std::ops::Range;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::data::labelling::Labelling;
use crate::tui::paint::{Painter, Theme, below, split_bottom, split_left, split_top, text};
use crate::tui::state::State;

/// Longer rows are hard to read.
const WIDEST: u16 = 120;
const MARGIN: usize = 10;

/// The `shown` words, with each entity in brackets after its type. `marked` are the words in question.
fn sentence(
    theme: Theme,
    words: &[String],
    shown: Range<usize>,
    labels: &Labelling,
    marked: &Range<usize>,
    cursor: Option<usize>,
) -> Line<'static> {
    let mut line = Line::from(if shown.start > 0 { "… " } else { "" });
    for place in shown.clone() {
        let entity = labels.within(&(place..place + 1)).pop();
        let plain = if marked.contains(&place) { Style::new().underlined() } else { Style::new() };
        let style = if entity.is_some() { plain.patch(theme.accent()).bold() } else { plain };
        line.extend(
            entity.filter(|it| it.start == place).map(|it| Span::styled(format!("[{} ", it.label), theme.warning())),
        );
        line.push_span(Span::styled(
            words[place].clone(),
            if cursor == Some(place) { style.reversed() } else { style },
        ));
        line.extend(entity.filter(|it| it.end == place + 1).map(|_| Span::styled("]", theme.warning())));
        line.push_span(" ");
    }
    line.extend((shown.end < words.len()).then(|| Span::raw("…")));
    line
}

pub fn draw(state: &State, painter: &mut Painter, area: Rect) {
    let (editor, theme, inside) = (&state.editor, state.theme, painter.frame(area));
    let Some(found) = &editor.found else {
        return painter.advice(
            inside,
            &format!("Looking for doubtful labels… {:.0}%\n\n{}", 100.0 * editor.stage.1, editor.stage.0),
        );
    };
    let border = area.inner(Margin::new(1, 0));
    let kept =
        format!(" {} · kept in {} ", text::counted(editor.decided.len(), "decision"), found.corrections.display());
    painter.line(split_bottom(border, 1).1, Span::styled(kept, Style::reset().patch(theme.muted())));
    let Some(((suspect, case), draft)) = editor.current().zip(editor.draft.as_ref()) else {
        return painter.advice(inside, "Nothing more is in doubt. `R` trains again with the corrections.");
    };
    let title = format!(" {} of {} ", editor.place + 1, found.ranked.len());
    painter.line(border, Span::styled(title, Style::new().bold()));

    let (file, words) = (case.entry.file.file_name().unwrap_or_default().display(), &case.entry.words);
    let body = split_left(below(inside, 1), WIDEST).0;
    let (was, is) = (case.labels.as_ref().map(|it| it.name(&suspect.words)), draft.labels.name(&suspect.words));
    let is_entities = matches!(draft.labels, Labelling::Entities(_));
    let change = was.clone().filter(|_| is_entities).map(|was| format!("{was} → {is}  ")).unwrap_or_default();
    let facts =
        format!("{file}:{} · {} {:.2}", suspect.line, if was.is_some() { "score" } else { "doubt" }, suspect.score);
    let mut body = painter.paragraph(
        body,
        Line::from(vec![Span::styled(change, Style::new().bold()), Span::styled(facts, theme.muted())]),
    );
    if let Some(copy) = &suspect.copy {
        body =
            painter.paragraph(body, Span::styled(format!("the copy at {copy} is labelled otherwise"), theme.muted()));
    }
    let (mut body, choices) =
        split_top(below(body, 1), body.height.saturating_sub(if editor.search.is_some() { 9 } else { 1 }));
    // As many words around the cursor as both sides have room for.
    let room =
        (usize::from(body.width).saturating_sub(MARGIN) * usize::from(body.height / 2).saturating_sub(1) / 12).max(3);
    let start = draft.cursor.saturating_sub(room / 2).min(words.len().saturating_sub(room));
    let (shown, columns) = (start..words.len().min(start + room), body.width);
    let sides =
        case.labels.iter().map(|labels| ("now", labels, None)).chain([("proposed", &draft.labels, Some(draft.cursor))]);
    for (side, labels, cursor) in sides {
        let line = match labels {
            Labelling::Entities(_) => sentence(theme, words, shown.clone(), labels, &suspect.words, cursor),
            Labelling::Topics { .. } => Span::styled(labels.name(&suspect.words), theme.accent()).into(),
        };
        body = below(painter.lines(body, text::hanging(Span::styled(side, theme.muted()), MARGIN, line, columns)), 1);
    }
    for note in found.notes.iter().filter(|_| editor.decided.is_empty()) {
        body = painter.paragraph(body, Span::styled(note.clone(), theme.warning()));
    }
    if !is_entities {
        painter.paragraph(body, words.join(" "));
    }
    if let Some(field) = &editor.search {
        let (matches, list) = (editor.matches(), field.draw(painter, choices, 1, true));
        let row = state.dialog_row.min(matches.len().saturating_sub(1));
        let line = |(place, name): (usize, &&Vec<String>)| {
            Line::from(Span::styled(
                name.join(" > "),
                if place == row { Style::new().reversed() } else { Style::new() },
            ))
        };
        painter.lines(list, matches.iter().enumerate().skip((row + 1).saturating_sub(list.height.into())).map(line));
        painter.drawn.last_row = matches.len().saturating_sub(1);
    }
}

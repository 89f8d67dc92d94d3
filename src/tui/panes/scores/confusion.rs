//! What each gold label was taken for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::rows::LabelFilter;
use crate::lab::{Fault, Review};
use crate::tui::paint::{Column, Painter, TableRows, split_bottom, text};

/// More labels than this are listed by how often they are mistaken, not by name.
const FEW: usize = 20;

/// A label, or none where there is no entity.
type Label<'a> = Option<&'a str>;

#[derive(Default)]
struct Taken<'a> {
    right: u64,
    /// The right label with a wrong boundary.
    boundary: u64,
    wrong: BTreeMap<Label<'a>, u64>,
}

fn matrix(review: &Review) -> Vec<(Label<'_>, Taken<'_>)> {
    let mut rows = BTreeMap::<Label, Taken>::new();
    review.right.iter().for_each(|(label, &count)| rows.entry(Some(label)).or_default().right = count);
    for mistake in &review.mistakes {
        let [gold, predicted] = [&mistake.gold, &mistake.predicted].map(|it| it.as_ref().map(|it| it.label.as_str()));
        if predicted.is_some() {
            rows.entry(predicted).or_default();
        }
        let row = rows.entry(gold).or_default();
        *if mistake.fault == Fault::WrongBoundary {
            &mut row.boundary
        } else {
            row.wrong.entry(predicted).or_default()
        } += 1;
    }
    let mut rows = Vec::from_iter(rows);
    let is_many = rows.len() > FEW;
    rows.sort_by_cached_key(|(label, row)| {
        (label.is_none(), Reverse(is_many.then(|| row.wrong.values().sum::<u64>())))
    });
    rows
}

pub fn labels_of_row(review: &Review, row: usize) -> LabelFilter {
    let rows = matrix(review);
    rows.get(row).or(rows.last()).map_or(LabelFilter::All, |(label, _)| LabelFilter::Gold(label.map(String::from)))
}

/// Rows are gold labels. Columns are predicted ones, by their rows' numbers: as many as fit, around the selected row.
pub fn draw(painter: &mut Painter, review: &Review, selected: usize, area: Rect) {
    let (theme, rows, is_entities) = (painter.theme, matrix(review), review.name.is_empty());
    let labels: Vec<_> = rows.iter().filter_map(|(label, _)| *label).collect();
    let selected = selected.min(rows.len().saturating_sub(1));
    let most = rows.iter().flat_map(|(_, row)| row.wrong.values().chain([&row.right])).max().copied().unwrap_or(0);
    let cell = most.max(labels.len() as u64).to_string().len() + 1;
    let names =
        labels.iter().map(|label| text::width(label)).max().unwrap_or(0).min(usize::from(area.width) / 5).max(6);
    let count =
        (usize::from(area.width).saturating_sub(names + 4 + if is_entities { 10 } else { 6 }) / cell).min(labels.len());
    let first = selected.saturating_sub(count / 2).min(labels.len() - count);
    let (shown, has_others) = (&labels[first..first + count], count < labels.len());

    let mut columns = vec![Column::left("gold")];
    columns.extend((first..first + count).map(|index| Column::right((index + 1).to_string())));
    columns.extend(has_others.then(|| Column::right("other")));
    columns.extend(["none", "edge"].into_iter().filter(|_| is_entities).map(Column::right));
    let figure = |count: u64, style: Style| {
        if count == 0 { Line::styled("·", theme.faint()) } else { Line::styled(count.to_string(), style) }
    };
    // Only rows that can be in view are written out, since topics have thousands.
    let cells = |(index, (label, row)): (usize, &(Label, Taken))| {
        if index.abs_diff(selected) > area.height.into() {
            return Vec::new();
        }
        let wrong = |taken: Label| row.wrong.get(&taken).copied().unwrap_or(0);
        let number = label.map(|_| (index + 1).to_string()).unwrap_or_default();
        let number = Span::styled(format!("{number:>0$} ", labels.len().to_string().len()), theme.muted());
        let mut cells = vec![Line::from(vec![number, label.unwrap_or("none").to_owned().into()])];
        cells.extend(shown.iter().map(|&taken| match Some(taken) == *label {
            true => figure(row.right, theme.accent().bold()),
            false => figure(wrong(Some(taken)), theme.warning()),
        }));
        let others = row.wrong.iter().filter(|(taken, _)| taken.is_some_and(|taken| !shown.contains(&taken)));
        let unseen_right = if label.is_some_and(|label| shown.contains(&label)) { 0 } else { row.right };
        let others = others.map(|(_, count)| count).sum::<u64>() + unseen_right;
        cells.extend(has_others.then(|| figure(others, Style::new())));
        if is_entities {
            cells.extend([wrong(None), row.boundary].map(|count| figure(count, theme.warning())));
        }
        cells
    };
    let (table, note) = split_bottom(area, if area.height > 10 { 3 } else { 0 });
    painter.table(table, &columns, TableRows::new(rows.iter().enumerate().map(cells).collect(), Some(selected)));

    let legend = if is_entities { "Columns: predicted; edge: wrong boundary. " } else { "Columns: predicted. " };
    let mut line = Line::styled(legend, theme.muted());
    if let Some((Some(label), row)) = rows.get(selected)
        && let Some((taken, count)) =
            row.wrong.iter().filter_map(|(taken, count)| Some(((*taken)?, count))).max_by_key(|it| it.1)
    {
        line.push_span(format!("{label} is most often taken for {taken} ({count})."));
    }
    painter.paragraph(note, line);
}

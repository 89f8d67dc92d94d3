//! What a tokenizer says, as lines.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Finding;
use crate::display::grouped;
use crate::probe::{Cuts, Found, Inspection};
use crate::text::{MergeStep, Piece, Token};
use crate::tui::layout::View;
use crate::tui::paint::Theme;
use crate::tui::paint::text::{self, counted};

impl Finding {
    /// It does not, for a moment after the view has changed.
    pub fn suits(&self, view: View) -> bool {
        view == match self {
            Self::Pieces(_) => View::Pieces,
            Self::Stages(_) => View::Stages,
            Self::Merges(_) => View::Merges,
            Self::Vocabulary(_) => View::Vocabulary,
            Self::Terms(_) => View::Terms,
            Self::Remark(_) => view,
        }
    }

    pub fn summary(&self) -> Option<String> {
        let first = |shown: usize, all: usize| {
            if shown < all { format!(", {} shown", grouped(shown as u64)) } else { String::new() }
        };
        Some(match self {
            Self::Pieces(it) => {
                format!("{:.2} pieces per word · {}", it.pieces_per_word()?, counted(it.tokens.len(), "piece"))
            }
            Self::Vocabulary(Found { entries, count, vocabulary }) => {
                format!("{} of {}{}", grouped(*count as u64), grouped(*vocabulary as u64), first(entries.len(), *count))
            }
            Self::Terms(Cuts { worst, terms, pieces_per_word }) => {
                let (count, shown) = (counted(*terms, "term"), first(worst.len(), *terms));
                format!("{pieces_per_word:.2} pieces per word · {count}{shown}")
            }
            _ => return None,
        })
    }

    pub fn lines(&self, theme: Theme, columns: u16, has_room: bool) -> Vec<Line<'static>> {
        match self {
            Self::Pieces(inspection) => {
                let normalized = Line::styled(inspection.normalized.as_str(), theme.muted());
                let mut lines = text::hanging(Span::styled("=", theme.muted()), 2, normalized, columns);
                lines.extend(has_room.then(Line::default));
                lines.extend(pieces(theme, inspection, columns));
                lines
            }
            Self::Stages(stages) => {
                stages.iter().flat_map(|(name, parts)| stage(theme, name, parts, columns)).collect()
            }
            Self::Merges(words) if words.iter().all(Vec::is_empty) => {
                vec![Line::styled("No merge applies.", theme.muted())]
            }
            Self::Merges(words) => words.iter().flatten().rev().flat_map(|it| merge(theme, it, columns)).collect(),
            Self::Vocabulary(found) if found.count == 0 => vec![Line::styled("No piece holds that.", theme.muted())],
            Self::Vocabulary(found) => entries(theme, &found.entries, columns),
            Self::Terms(cuts) => cuts.worst.iter().map(|(_, count, cut)| term(theme, *count, cut)).collect(),
            Self::Remark(remark) => text::wrap(Line::styled(remark.as_str(), theme.muted()), columns),
        }
    }
}

/// A word that is one piece is plain; the pieces of others take turns at two colours.
fn piece(theme: Theme, word: &[Token], index: usize) -> Span<'static> {
    let text = if word[index].text.trim().is_empty() { "␣" } else { &word[index].text };
    Span::styled(text.to_owned(), if word.len() == 1 { Style::new() } else { theme.series(index % 2) })
}

/// Each piece over its id. Dots join the pieces of one word, which stays on one line if it can.
fn pieces(theme: Theme, inspection: &Inspection, columns: u16) -> Vec<Line<'static>> {
    let (mut lines, mut used, columns) = (vec![Line::default(); 2], 0, usize::from(columns));
    for word in inspection.by_word() {
        let width =
            |index: usize| text::width(&piece(theme, word, index).content).max(word[index].id.to_string().len());
        let whole: usize = (0..word.len()).map(|index| width(index) + 1).sum();
        for index in 0..word.len() {
            if used > 0 && used + if index == 0 && whole <= columns { whole } else { width(index) + 1 } > columns {
                lines.extend([Line::default(), Line::default()]);
                used = 0;
            }
            let (filler, gap) = if index + 1 < word.len() { ("·", 1) } else { (" ", 2) };
            let (piece, room) = (piece(theme, word, index), (width(index) + gap).min(columns.saturating_sub(used)));
            let filler = Span::styled(filler.repeat(room.saturating_sub(text::width(&piece.content))), theme.faint());
            if let [.., pieces, ids] = &mut lines[..] {
                pieces.extend([piece, filler]);
                ids.push_span(Span::styled(format!("{:<room$}", word[index].id), theme.muted()));
            }
            used += room;
        }
    }
    lines
}

fn stage(theme: Theme, name: &'static str, parts: &[String], columns: u16) -> Vec<Line<'static>> {
    let style = |index| if parts.len() == 1 { Style::new() } else { theme.series(index % 2) };
    let line =
        parts.iter().enumerate().flat_map(|(index, part)| [Span::styled(part, style(index)), " ".into()]).collect();
    let name = Span::styled(name, theme.muted());
    if columns < 40 {
        [vec![name.into()], text::wrap(line, columns)].concat()
    } else {
        text::hanging(name, 13, line, columns)
    }
}

/// Its rank and its two halves, and where there is room the word as it then stands.
fn merge(theme: Theme, merge: &MergeStep, columns: u16) -> Vec<Line<'static>> {
    let [left, right] = [&merge.left, &merge.right].map(Piece::marked);
    let padding = " ".repeat(26usize.saturating_sub(text::width(&left) + text::width(&right)).max(2));
    let mut line = Line::from(vec![
        Span::styled(format!("{:>7}  ", format!("#{}", merge.rank)), theme.muted()),
        Span::styled(left, theme.series(0)),
        Span::styled(" + ", theme.muted()),
        Span::styled(right, theme.series(1)),
    ]);
    if columns >= 56 {
        line.push_span(padding + &merge.pieces.iter().map(Piece::marked).collect::<Vec<_>>().join(" "));
    }
    vec![line]
}

fn entries(theme: Theme, entries: &[(u32, Piece)], columns: u16) -> Vec<Line<'static>> {
    const CELL: usize = 26;
    let cell = |(id, piece): &(u32, Piece)| {
        let padding = " ".repeat((CELL - 7).saturating_sub(text::width(&piece.marked())));
        [Span::styled(format!("{id:>6} "), theme.muted()), (piece.marked() + &padding).into()]
    };
    entries.chunks((usize::from(columns) / CELL).max(1)).map(|row| row.iter().flat_map(cell).collect()).collect()
}

fn term(theme: Theme, count: u64, cut: &Inspection) -> Line<'static> {
    let mut line = Line::from(format!("{:>4.1} ", cut.pieces_per_word().unwrap_or(0.0)));
    for word in cut.by_word() {
        let joint = |index| Span::styled(if index == 0 { " " } else { "·" }, theme.muted());
        line.extend((0..word.len()).flat_map(|index| [joint(index), piece(theme, word, index)]));
    }
    line.extend((count > 1).then(|| Span::styled(format!("  ×{}", grouped(count)), theme.muted())));
    line
}

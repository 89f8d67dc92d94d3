//! The candidates for each mask, from one model or two.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Reply;
use crate::Candidate;
use crate::display::grouped;
use crate::probe::Filled;
use crate::tui::paint::{Painter, below, side_by_side, split_left, text};
use crate::tui::state::State;

/// The columns that a list of candidates needs.
const NARROWEST: u16 = 17;

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let subjects = super::subjects(state);
    let replies = if let Some(Reply::Filled(replies)) = &state.fill.asked.reply { &replies[..] } else { &[] };
    let (area, mut caption) = (below(area, (area.height > 7).into()), String::new());
    for (index, (subject, mut area)) in subjects.iter().zip(side_by_side(area, subjects.len())).enumerate() {
        match replies.iter().find(|(asked, _)| asked == subject).map(|(_, filled)| filled) {
            None => painter.advice(area, &format!("Loading {}…", subject.name())),
            Some(Err(error)) if error.contains("no mask") && index == 0 => {
                painter
                    .advice(area, "Write `<mask>` or `<word>`, or press `ctrl-t` to mask the word under the cursor.");
            }
            Some(Err(error)) => painter.advice(area, error),
            Some(Ok(filled)) => {
                if subjects.len() > 1 {
                    area = painter.lines(area, [Line::styled(&filled.source, state.theme.series(index).bold())]);
                } else {
                    caption.clone_from(&filled.source);
                }
                draw_answer(painter, area, filled, state.theme.series(index));
            }
        }
    }
    if state.listing.pinned.iter().any(|pinned| pinned == state.fill.prompt.text()) {
        caption = format!("pinned · {caption}").trim_end_matches(" · ").into();
    }
    caption
}

fn draw_answer(painter: &mut Painter, mut area: Rect, filled: &Filled, colour: Style) {
    let (theme, masks) = (painter.theme, &filled.filling.masks);
    if !filled.ranks.is_empty() {
        let mut line = Line::styled("true word", theme.muted());
        for rank in &filled.ranks {
            let place = format!(" #{} {:.1}%", grouped(rank.rank as u64), 100.0 * rank.score);
            line.extend([Span::styled(format!(" {}", rank.piece), theme.warning().bold().not_dim()), place.into()]);
        }
        area = painter.paragraph(area, line);
    }
    let shown = masks.len().min(((area.width + 2) / (NARROWEST + 2)).max(1).into());
    let mut rest = area;
    for (mask, area) in masks.iter().zip(side_by_side(area, shown)) {
        let word = |it: &Candidate| (it.text.clone(), (it.text != it.spelling).then(|| it.spelling.clone()), it.score);
        rest = ranking(painter, area, &Vec::from_iter(mask.candidates.iter().map(word)), colour);
    }
    let rest = Rect { x: area.x, width: area.width, ..below(rest, (rest.height > 1).into()) };
    let more = (shown < masks.len()).then(|| format!("(full screen shows more of the {} masks) ", masks.len()));
    painter.paragraph(rest, Line::styled(more.unwrap_or_default() + &filled.filling.text, theme.muted()));
}

/// Each answer, where there is room its other spelling, its score and a bar. Returns the area below them.
pub fn ranking(painter: &mut Painter, area: Rect, answers: &[(String, Option<String>, f32)], colour: Style) -> Rect {
    let room = usize::from(area.width);
    let name = answers.iter().map(|(name, ..)| text::width(name)).max().unwrap_or(0).min(room.saturating_sub(7));
    let other =
        answers.iter().filter_map(|(_, other, _)| other.as_deref()).map(|it| text::width(it) + 2).max().unwrap_or(0);
    let other = if name + other + 16 <= room { other } else { 0 };
    for (place, ((text, spelling, score), row)) in answers.iter().zip(area.rows()).enumerate() {
        let style = if place == 0 { Style::new().bold() } else { Style::new() };
        let (names, row) = split_left(row, name as u16);
        painter.line(names, Span::styled(if text.trim().is_empty() { "␣" } else { text }, style));
        let (others, row) = split_left(row, other as u16);
        let muted = painter.theme.muted();
        painter.lines(others, spelling.iter().map(|it| Line::styled(format!("  {it}"), muted)));
        let row = painter.line(row, format!("{:>6.1}%", 100.0 * score));
        let row = split_left(row, 1).1;
        painter.line(row, painter.bar((*score).into(), usize::from(row.width).min(40), colour));
    }
    below(area, answers.len() as u16)
}

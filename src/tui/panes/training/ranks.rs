//! Each rank's speed, and the time that it loses waiting.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::display::{grouped, printable};
use crate::run::Share;
use crate::tui::paint::{Column, Painter, TableRows, split_top};
use crate::tui::state::State;

/// The latest readings that a row is the sum of.
const READINGS: usize = 5;

/// Takes up to half of `area`, and returns the rest. The rank that the others wait for comes first.
pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> Rect {
    let Some(history) = state.trace().map(|trace| &trace.history) else { return area };
    let Some(start) = history.start.as_ref().filter(|start| !start.ranks.is_empty()) else { return area };
    let mut shares = Vec::from_iter((0..start.ranks.len()).map(|rank| (rank, Share::default())));
    for usage in history.usage.iter().rev().take(READINGS).filter(|usage| usage.step > start.step) {
        shares.iter_mut().zip(&usage.ranks).for_each(|((_, share), more)| share.add(*more));
    }
    shares.sort_by(|(_, one), (_, other)| one.waiting().total_cmp(&other.waiting()));
    let row = |&(rank, share): &(usize, Share)| {
        let (speed, waiting) = (grouped(share.tokens_per_second() as u64), format!("{:.1}%", 100.0 * share.waiting()));
        [rank.to_string(), printable(&start.ranks[rank]).to_string(), speed, waiting].map(Line::from).to_vec()
    };
    let columns = [Column::right("rank"), Column::left("machine"), Column::right("tokens/s"), Column::right("waiting")];
    let (table, rest) = split_top(area, (area.height / 2).min(shares.len().min(999) as u16 + 1));
    painter.table(table, &columns, TableRows::new(shares.iter().map(row).collect(), None));
    rest
}

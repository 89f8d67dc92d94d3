//! The order in which a page is read, and where its paragraphs end.
//!
//! Columns are found by their places. Within one, what was drawn in a row stays so, which keeps a table's cells whole.

use itertools::Itertools;

use super::glyphs::{Drawn, Fragment};

/// The full lines that make a stretch of the page a pair of columns.
const LEAST_LINES: usize = 3;

pub struct Line {
    pub text: String,
    /// Whether it starts further right than the other lines of its column.
    pub is_indented: bool,
    /// Whether it reaches the column's right edge.
    pub is_full: bool,
    /// Whether more than the usual space lies above it.
    pub follows_gap: bool,
}

/// A fragment with its place in the order of drawing.
type Numbered<'a> = (usize, &'a Fragment);

fn extent<'a>(fragments: impl Iterator<Item = &'a Numbered<'a>>) -> (f64, f64) {
    fragments.fold((f64::MAX, f64::MIN), |(left, right), (_, it)| (left.min(it.left), right.max(it.right)))
}

pub fn lines(page: &Drawn) -> Vec<Line> {
    let crossing = |x: f64| page.fragments.iter().filter(|it| it.left < x && x < it.right).count();
    let near_middle = (0..40).map(|step| page.width * (0.5 + f64::from((step + 1) / 2 * (1 - step % 2 * 2)) * 0.003));
    let gutter = near_middle.min_by_key(|&x| crossing(x)).unwrap_or_default();

    let downwards =
        Vec::from_iter(page.fragments.iter().enumerate().sorted_by(|a, b| a.1.baseline.total_cmp(&b.1.baseline)));
    let rows = downwards.chunk_by(|a, b| b.1.baseline - a.1.baseline < 0.3 * a.1.size.min(b.1.size)).collect_vec();
    let spans = |row: &[Numbered]| row.iter().any(|(_, it)| it.left < gutter && gutter < it.right);
    let (mut regions, mut across) = (Vec::new(), Vec::new());
    for zone in rows.chunk_by(|a, b| spans(a) == spans(b)) {
        let fragments = zone.concat();
        let is_full = |(_, it): &&Numbered| it.right - it.left > 0.3 * page.width;
        if spans(zone[0]) || fragments.iter().filter(is_full).count() < LEAST_LINES {
            across.extend(fragments);
        } else {
            let (left, right) = fragments.into_iter().partition(|(_, it)| it.left < gutter);
            regions.extend([std::mem::take(&mut across), left, right]);
        }
    }
    regions.into_iter().chain([across]).flat_map(lines_of_region).collect()
}

fn lines_of_region(mut region: Vec<Numbered>) -> Vec<Line> {
    /// In units of the font's size: how far up the next cell of a table's row may start.
    const TALLEST_CELL: f64 = 15.0;
    let (left, right) = extent(region.iter());
    region.sort_by_key(|(index, _)| *index);
    let flows = region.chunk_by(|a, b| a.0 + 1 == b.0 && a.1.baseline - b.1.baseline < TALLEST_CELL * a.1.size);
    let ordered = flows.sorted_by(|a, b| a[0].1.baseline.total_cmp(&b[0].1.baseline)).flatten().copied().collect_vec();
    let mut above = f64::MAX;
    let line = |parts: &[Numbered]| {
        let ((from, to), Fragment { baseline, size, .. }) = (extent(parts.iter()), parts[0].1);
        let follows_gap = baseline - std::mem::replace(&mut above, *baseline) > 1.9 * size;
        let text = parts.iter().map(|(_, it)| &it.text).join(" ");
        Line { text, is_indented: from > left + 0.4 * size, is_full: to > right - 0.12 * (right - left), follows_gap }
    };
    ordered
        .chunk_by(|a, b| (a.1.baseline - b.1.baseline).abs() < 0.5 * a.1.size && b.1.left > a.1.left)
        .map(line)
        .collect()
}

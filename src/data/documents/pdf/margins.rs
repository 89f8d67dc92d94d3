//! Running heads, page numbers and bar codes, which are no part of the text.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::glyphs::{Drawn, Fragment};
use crate::greek::articles;

/// The share of a page's height, at each end, in which a line can be a head or a foot.
const MARGIN: f64 = 0.12;

static ALWAYS: LazyLock<Regex> = LazyLock::new(|| {
    let head = r"[ΕE]Φ[ΗH][ΜM][ΕE][ΡP][ΙI]\S* ?[ΤT][ΗH]Σ ?[ΚK][ΥY][ΒB]\S*";
    let number = r"(?i:σελ\S*|page)?[-–— \[(]*\d{1,6}(?: ?(?:/|από|of) ?\d{1,6})?[-–— \])]*";
    Regex::new(&format!(r"^{number}$|{head}.*(?i:[τt][εe][υύy][χx])|\d ?{head}|{head} ?\d")).expect("a valid pattern")
});

/// The fragments of a page's first line, or its last, if that lies in the margin.
fn outer_line(page: &Drawn, is_top: bool) -> Vec<usize> {
    let depth = |fragment: &Fragment| if is_top { fragment.baseline } else { page.height - fragment.baseline };
    let least = page.fragments.iter().map(depth).fold(MARGIN * page.height, f64::min);
    let is_in_line =
        |fragment: &Fragment| depth(fragment) < (least + 0.5 * fragment.size.min(12.0)).min(MARGIN * page.height);
    let line = page.fragments.iter().positions(is_in_line);
    line.sorted_by(|&a, &b| page.fragments[a].left.total_cmp(&page.fragments[b].left)).collect()
}

pub fn remove(pages: &mut [Drawn]) {
    for page in &mut *pages {
        let is_bar_code = |text: &str| {
            text.len() > 12 && text.starts_with('*') && text.chars().all(|it| it.is_ascii_digit() || "* ".contains(it))
        };
        page.fragments.retain(|fragment| !is_bar_code(&fragment.text));
    }
    for is_top in [true, false] {
        let line_of = |page: &Drawn| {
            let line = outer_line(page, is_top);
            (line.iter().map(|&index| &page.fragments[index].text).join(" "), line)
        };
        let lines = Vec::from_iter(pages.iter().map(line_of));
        // Facing pages mirror each other, so the order of the letters is left out with the digits.
        let key = |text: &str| String::from_iter(text.chars().filter(|letter| letter.is_alphabetic()).sorted());
        let counts = lines.iter().counts_by(|(text, _)| key(text));
        let least = (pages.len() * 2 / 5).max(3.min(pages.len()).max(2));
        for (page, (text, line)) in pages.iter_mut().zip(lines) {
            let is_repeated =
                counts[&key(&text)] >= least && !key(&text).is_empty() && articles::heading(&text).is_none();
            if is_repeated || ALWAYS.is_match(&text) {
                line.into_iter().sorted().rev().for_each(|index| drop(page.fragments.remove(index)));
            }
        }
    }
}

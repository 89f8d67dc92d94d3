//! The cases that terminals get wrong.

use super::*;
use crate::tui::layout::Pane;

const HOSTILE: &str = "νο\u{301}μος\u{200B}\u{AD} \x1b[31m\u{202E}日本 \u{301}👩\u{200D}⚖\u{FE0F}\x07";

/// Calls `check` for each view of each pane, and for each dialog.
fn in_every_place(bench: &mut Bench, mut check: impl FnMut(&mut Bench)) {
    for (pane, key) in Pane::ALL.into_iter().zip(["1", "2", "3", "4"]) {
        bench.press(key);
        for _ in pane.views() {
            check(bench);
            bench.press("^n");
        }
        bench.press("⎋");
    }
    for key in ["?", "q", "s", "r", "n", "n↓↓", "3^o"] {
        bench.press(key);
        check(bench);
        bench.press("⎋⎋1");
    }
}

#[test]
fn any_size_is_drawn() {
    let widths = (0..=14).chain([20, 30, 45, 59, 75, 76, 120]);
    let sizes: Vec<_> =
        widths.flat_map(|width| (0..=9).chain([12, 19, 20]).map(move |height| (width, height))).collect();
    in_every_place(&mut full(HOSTILE), |bench| {
        for &size in sizes.iter().chain(&[(500, 150), (2000, 3), (3, 2000), (120, 35)]) {
            bench.size = size;
            assert_eq!(bench.frame().content.len(), usize::from(size.0) * usize::from(size.1));
        }
    });
}

#[test]
fn all_four_panes_fit_both_usual_sizes() {
    let mut bench = full("LAW");
    for size in [(120, 35), (80, 24)] {
        bench.size = size;
        for words in ["learning rate", "tokens/s", "left", "cpu", "GPE", "micro", "pieces per word", "%", "? help"] {
            bench.shows(words);
        }
    }
}

#[test]
fn hostile_text_keeps_columns_aligned_and_is_not_obeyed() {
    in_every_place(&mut full(HOSTILE), |bench| {
        let rows = view::rows(&bench.frame());
        for row in &rows[2..34] {
            assert!(!row.contains(probe::is_unprintable), "{row:?}");
            assert_eq!(unicode_width::UnicodeWidthStr::width(row.as_str()), 120, "{row}");
            assert!(row.ends_with(['│', '╮', '╯']), "{row}");
        }
    });
}

#[test]
fn no_point_one_point_and_equal_points_are_drawn_on_every_scale() {
    for losses in [&[][..], &[2.0], &[2.0; 50], &[0.0; 3], &[f32::NAN, f32::MAX, 1e-40]] {
        let mut bench = Bench::watching(losses.iter().zip(1..).map(|(&loss, step)| stepped(step, loss)));
        for key in "gx←+→x+-bwvm⎋gx←++".chars() {
            bench.press(&key.to_string());
            bench.shows(if losses.is_empty() { "started" } else { "learning rate" });
        }
    }
}

fn is_dots(letter: char) -> bool {
    ('\u{2801}'..='\u{28FF}').contains(&letter)
}

#[test]
fn one_spike_among_a_million_points_is_visible() {
    let mut bench = Bench::watching((1..=1_000_000).map(|step| stepped(step, if step == 654_321 { 9.0 } else { 2.0 })));
    let rows = view::rows(&bench.frame());
    let top: Vec<_> = rows[4].chars().take(64).enumerate().filter(|&(_, letter)| is_dots(letter)).collect();
    // The plot has 52 columns, from column 10 on.
    assert!(matches!(top[..], [(44, _)]), "{}", rows.join("\n"));
}

#[test]
fn repeated_steps_make_one_curve_with_a_mark() {
    let again = [started(5)].into_iter().chain((6..=10).map(|step| stepped(step, 1.5)));
    let mut bench = Bench::watching((1..=8).map(|step| stepped(step, if step > 5 { 70.0 } else { 2.0 })).chain(again));
    bench.shows("↻ restart");
    assert!(!bench.text().contains("70"));
    bench.press("←←←←");
    bench.shows("train 1.5");
    bench.shows("at step 7 · 700 tokens");
}

#[test]
fn a_greek_keyboard_has_the_same_shortcuts() {
    let (mut latin, mut greek) = (full("LAW"), full("LAW"));
    assert_eq!(latin.press("gxhhwz2jjkopq"), greek.press("γχηηςζ2ξξκοπ;"));
    assert_eq!(latin.frame(), greek.frame());
    greek.shows("Keep training first?");
}

#[test]
fn blocks_and_no_colour_need_neither_braille_nor_colours() {
    let mut bench = full("LAW");
    bench.state.theme.palette = Palette::Plain;
    bench.press("b");
    in_every_place(&mut bench, |bench| {
        let plain = |cell: &ratatui::buffer::Cell| cell.fg == Default::default() && cell.bg == Default::default();
        assert!(bench.frame().content.iter().all(plain) && !bench.text().contains(is_dots));
    });
    bench.shows("▀");
}

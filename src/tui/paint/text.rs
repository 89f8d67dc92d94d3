//! Text that keeps to its columns, whatever it holds.

use std::borrow::Cow;

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use crate::probe::is_unprintable;

/// Stands for a character that shows nothing, that a terminal would obey, or whose width terminals disagree on.
const STAND_IN: char = '¤';

fn letter_width(letter: char) -> usize {
    if is_unprintable(letter) { 1 } else { letter.width().unwrap_or(1) }
}

/// A mark with no letter before it gets a dotted circle to sit on.
fn needs_base(text: &str) -> bool {
    text.starts_with(|letter| letter_width(letter) == 0)
}

/// The text as it goes to the terminal.
pub fn shown(text: &str) -> Cow<'_, str> {
    if !needs_base(text) && !text.contains(is_unprintable) {
        return text.into();
    }
    let letters = text.chars().map(|letter| if is_unprintable(letter) { STAND_IN } else { letter });
    needs_base(text).then_some('◌').into_iter().chain(letters).collect()
}

pub fn width(text: &str) -> usize {
    usize::from(needs_base(text)) + text.chars().map(letter_width).sum::<usize>()
}

pub fn line_width(line: &Line) -> usize {
    line.spans.iter().map(|span| width(&span.content)).sum()
}

/// Breaks a line after spaces, or within a word that is too long. Every character is kept.
pub fn wrap<'a>(line: impl Into<Line<'a>>, columns: u16) -> Vec<Line<'static>> {
    let (line, columns) = (line.into(), usize::from(columns.max(1)));
    let styled = line.spans.iter().map(|span| (&span.content, line.style.patch(span.style)));
    let letters: Vec<_> = styled.flat_map(|(text, style)| text.chars().map(move |letter| (letter, style))).collect();
    let (mut lines, mut rest) = (Vec::new(), letters.as_slice());
    while !rest.is_empty() || lines.is_empty() {
        let mut used = 0;
        let fitting = rest.iter().take_while(|(letter, _)| {
            used += letter_width(*letter);
            used <= columns
        });
        let fitting = fitting.count().max(1).min(rest.len());
        let space = rest[..fitting].iter().rposition(|(letter, _)| *letter == ' ').filter(|_| fitting < rest.len());
        let (taken, left) = rest.split_at(space.map_or(fitting, |space| space + 1));
        let span = |run: &[(char, _)]| Span::styled(run.iter().map(|(letter, _)| letter).collect::<String>(), run[0].1);
        lines.push(taken.chunk_by(|first, second| first.1 == second.1).map(span).collect());
        rest = left;
    }
    lines
}

/// `label` in a margin of so many columns, and beside it the line, wrapped.
pub fn hanging(label: Span<'static>, margin: usize, line: Line, columns: u16) -> Vec<Line<'static>> {
    let padding = " ".repeat(margin.saturating_sub(width(&label.content)));
    let margins = [vec![label, padding.into()]].into_iter().chain(std::iter::repeat(vec![" ".repeat(margin).into()]));
    let lines = wrap(line, columns.saturating_sub(margin as u16));
    lines.into_iter().zip(margins).map(|(line, margin)| margin.into_iter().chain(line).collect()).collect()
}

/// A number in at most six columns or so: `0.0312`, `2.41`, `7e-4`, `12.5k`.
pub fn compact(value: f64) -> String {
    let trimmed = |value: f64| {
        let decimals = (2 - value.abs().log10().floor() as i32).clamp(0, 4) as usize;
        let text = format!("{value:.decimals$}");
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
    };
    match value.abs() {
        0.0 => "0".into(),
        ..0.00995 | 1e12.. => format!("{value:.1e}").replace(".0e", "e"),
        ..1e3 => trimmed(value),
        ..1e6 => trimmed(value / 1e3) + "k",
        ..1e9 => trimmed(value / 1e6) + "M",
        _ => trimmed(value / 1e9) + "G",
    }
}

/// `1 piece`, `1,200 pieces`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", crate::display::grouped(count as u64), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_left_for_a_terminal_to_obey() {
        assert_eq!(shown("α\x1b[2Jβ\u{200B}\u{AD}\u{202E}\r\u{FE0F}ο\u{301}"), "α¤[2Jβ¤¤¤¤¤ο\u{301}");
        assert_eq!((shown("\u{301}α").as_ref(), width("\u{301}α")), ("◌\u{301}α", 2));
    }

    #[test]
    fn wrapping_keeps_words_whole_and_accents_on_their_letters() {
        let wrapped = |text, columns| wrap(text, columns).iter().map(Line::to_string).collect::<Vec<_>>();
        assert_eq!(wrapped("ο νόμος ισχύει", 9), ["ο νόμος ", "ισχύει"]);
        assert_eq!(wrapped("νο\u{301}μος", 2), ["νο\u{301}", "μο", "ς"]);
    }

    #[test]
    fn numbers_are_short() {
        let numbers = [0.0, 7e-4, 1.25e-5, 0.0312, 2.414, 100.0, 12_500.0, 1e6].map(compact);
        assert_eq!(numbers, ["0", "7e-4", "1.3e-5", "0.0312", "2.41", "100", "12.5k", "1M"]);
    }
}

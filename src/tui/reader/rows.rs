//! A text's rows on the screen, worked out only around the place that is shown.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

/// The rows of the line that starts at `start`, broken after spaces. The last includes the line's end.
fn of_line(text: &str, start: usize, columns: usize) -> Vec<Range<usize>> {
    let end = text[start..].find('\n').map_or(text.len(), |length| start + length + 1);
    let (mut rows, mut row, mut width, mut gap) = (Vec::new(), start, 0, None);
    for (offset, letter) in text[start..end].char_indices() {
        let (at, own) = (start + offset, letter.width().unwrap_or(1));
        if width + own > columns && !letter.is_whitespace() && at > row {
            let (next, used) = gap.take().unwrap_or((at, width));
            rows.push(std::mem::replace(&mut row, next)..next);
            width -= used;
        }
        width += own;
        gap = if letter.is_whitespace() { Some((at + letter.len_utf8(), width)) } else { gap };
    }
    rows.push(row..end);
    rows
}

/// Up to `before` rows above the one that holds `byte`, that row, and up to `after` below; and the place of that row.
pub fn around(text: &str, byte: usize, (before, after): (usize, usize), columns: usize) -> (Vec<Range<usize>>, usize) {
    let line_start = |byte: usize| text[..byte].rfind('\n').map_or(0, |end| end + 1);
    let mut rows = of_line(text, line_start(byte), columns);
    let mut own = rows.partition_point(|row| row.end <= byte).min(rows.len() - 1);
    while own < before && rows[0].start > 0 {
        let above = of_line(text, line_start(rows[0].start - 1), columns);
        own += above.len();
        rows.splice(..0, above);
    }
    while let Some(end) = rows.last().map(|row| row.end).filter(|&end| end < text.len() && rows.len() <= own + after) {
        rows.extend(of_line(text, end, columns));
    }
    rows.truncate(own + after + 1);
    (rows.split_off(own.saturating_sub(before)), own.min(before))
}

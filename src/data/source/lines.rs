//! Numbered lines of bounded length, whichever way they end.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{not_utf8, unreadable};
use crate::data::limits;

/// Hands `take` each line of `text`, without its LF, CRLF or CR, and its number from 1.
pub fn each_line(path: &Path, mut text: impl BufRead, mut take: impl FnMut(&str, usize) -> Result<()>) -> Result<()> {
    let (mut line, mut number, mut after_return) = (Vec::new(), 1, false);
    loop {
        let buffer = text.fill_buf().map_err(|error| unreadable(path, error))?;
        // A program that adds a CR to every LF turns CRLF into CR CR LF, which a read may end within.
        if after_return && buffer == b"\r" {
            text.consume(1);
            if !text.fill_buf().map_err(|error| unreadable(path, error))?.starts_with(b"\n") {
                take("", number)?;
                number += 1;
            }
            continue;
        }
        let rest_of_end = [&b"\n"[..], b"\r\n"].into_iter().find(|rest| buffer.starts_with(rest));
        if let Some(rest) = rest_of_end.filter(|_| std::mem::take(&mut after_return)) {
            text.consume(rest.len());
            continue;
        }
        let (end, at_end) = (memchr::memchr2(b'\n', b'\r', buffer), buffer.is_empty());
        let used = end.map_or(buffer.len(), |end| end + 1);
        line.extend_from_slice(&buffer[..end.unwrap_or(used)]);
        after_return = end.is_some_and(|end| buffer[end] == b'\r');
        text.consume(used);
        ensure!(line.len() <= limits::RECORD_BYTES, "{}, line {number} {}", path.display(), limits::record_too_long());
        if end.is_some() || at_end && !line.is_empty() {
            let whole = str::from_utf8(&line).map_err(|_| not_utf8(path))?;
            // Files that were joined end to end keep their byte-order marks.
            let unmarked = whole.strip_prefix('\u{feff}').filter(|rest| !rest.starts_with(['\t', ' ']));
            take(unmarked.unwrap_or(whole), number)?;
            line.clear();
            number += 1;
        }
        if at_end {
            return Ok(());
        }
    }
}

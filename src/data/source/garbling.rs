//! Refuses bytes that the chosen encoding would turn into nonsense. It never chooses an encoding.
//!
//! Every byte means something in the two older Greek encodings, so their decoders cannot fail, and the two differ in
//! little but the place of Ά.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::settings::Encoding;

/// Bytes that make no sense in one encoding, and the encoding in which they do.
type Signs = Vec<(Regex, Option<Encoding>)>;

const GREEK_IN_UTF8: &str = r"(?:[\xCE\xCF][\x80-\xBF]){2}|\xE2[\x80\x82][\x80-\x9F\xAC]";
/// Enough of the previous read for a sign that straddles two.
const OVERLAP: usize = 24;
/// In UTF-16 every other byte of Greek or English is 0 or 3, and many are in most files that are not text.
const LOW_BYTES: std::ops::RangeInclusive<u8> = 0..=3;
const START_BYTES: usize = 1024;

static IN_WINDOWS_1253: LazyLock<Signs> = LazyLock::new(|| {
    let iso = [
        // ¶ρθρο for Άρθρο, and ¤ for €.
        r"\xB6[\xC1-\xFE]|\xA4",
        // κατΆ and κατΆαρχήν for κατ’ and κατ’αρχήν.
        r"[0-9a-z\xDC-\xFE]\xA2[\x00-\x7F]|[\xE1-\xF9]\xA2[\xDC-\xDF\xE1\xE5\xE7\xE9\xEF\xF5\xF9\xFC-\xFE]",
        // As whole words: ΑΆ, ΙΒΆ and ΙΣΤΆ for numerals, and ΥΠΆ, ΑΠΆ, ΕΠΆ, ΑΦΆ, ΕΦΆ and ΚΑΘΆ.
        r"[\x00-\x7F\xAB](?:[A-Z\xC1-\xD9]|[\xC9-\xCB][\xC1-\xC8]|[\xC9-\xCB]?\xD3\xD4)\xA2[\x00-\x7F]",
        r"[\x00-\x7F\xAB](?:\xD5\xD0|[\xC1\xC5][\xD0\xD6]|\xCA\xC1\xC8)\xA2[\x00-\x7F]",
    ];
    signs(&iso.join("|"), Encoding::Iso8859_7, r"[\x81\x88\x8A\x8C-\x90\x98\x9A\x9C-\x9F\xAA\xD2\xFF]")
});

static IN_ISO_8859_7: LazyLock<Signs> = LazyLock::new(|| {
    let windows = [
        // Control codes for quotes and dashes.
        r"[\x80-\x9F\xAE]",
        // ’ρθρο for Άρθρο: an apostrophe that opens a word with no accent.
        r"[\x00-\x2D\[\xAB]\xA2[\xC1-\xD9\xE1-\xF9]{3,20}[\x00-\x7F\xBB]",
    ];
    signs(&windows.join("|"), Encoding::Windows1253, r"[\xD2\xFF]")
});

fn signs(of_other: &str, other: Encoding, unassigned: &str) -> Signs {
    [(GREEK_IN_UTF8, Some(Encoding::Utf8)), (of_other, Some(other)), (unassigned, None)]
        .map(|(pattern, encoding)| (Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern"), encoding))
        .into()
}

/// The bytes of a file without a byte-order mark, on their way to the decoder.
pub(super) struct Checked<R> {
    bytes: R,
    encoding: Encoding,
    window: Vec<u8>,
    /// The line on which `window` starts. It starts as the line break before the first.
    line: usize,
    at_start: bool,
}

impl<R> Checked<R> {
    pub fn new(bytes: R, encoding: Encoding) -> Self {
        Self { bytes, encoding, window: vec![b'\n'], line: 0, at_start: true }
    }

    fn check(&mut self, fresh: &[u8]) -> Result<(), String> {
        let start = if std::mem::take(&mut self.at_start) { &fresh[..fresh.len().min(START_BYTES)] } else { &[] };
        if start.iter().filter(|byte| LOW_BYTES.contains(byte)).count() > start.len().div_ceil(16) {
            return Err("it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8".into());
        }
        let signs = match self.encoding {
            Encoding::Utf8 => return Ok(()),
            Encoding::Windows1253 => &*IN_WINDOWS_1253,
            Encoding::Iso8859_7 => &*IN_ISO_8859_7,
        };
        // The end of the file ends a word too.
        self.window.extend_from_slice(if fresh.is_empty() { b" " } else { fresh });
        let line_at = |end: usize| self.line + memchr::memchr_iter(b'\n', &self.window[..end]).count();
        if let Some((found, other)) = signs.iter().find_map(|(sign, other)| Some((sign.find(&self.window)?, other))) {
            let advice = other.map_or("save it as UTF-8".into(), |other| {
                format!(
                    "pass --encoding {other}, or for a folder that mixes encodings see `nomolab data convert --help`"
                )
            });
            return Err(format!("line {} would be garbled as {}; {advice}", line_at(found.start() + 1), self.encoding));
        }
        let done = self.window.len().saturating_sub(OVERLAP);
        self.line = line_at(done);
        self.window.drain(..done);
        Ok(())
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.check(&buffer[..count]).map_err(io::Error::other)?;
        Ok(count)
    }
}

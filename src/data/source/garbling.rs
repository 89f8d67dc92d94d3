//! Refuses bytes that the chosen encoding would turn into nonsense. It never chooses an encoding.
//!
//! Every byte means something in the two older Greek encodings, so their decoders cannot fail, and the two differ in
//! little but the place of Ά.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::settings::Encoding;

/// Enough of the previous read for a sign that straddles two.
const OVERLAP: usize = 24;
/// In UTF-16 every other byte of Greek or English is 0 or 3, and many are in most files that are not text.
const LOW_BYTES: std::ops::RangeInclusive<u8> = 0..=3;
const START_BYTES: usize = 1024;

/// What shows that text is in one of the two older encodings, and not in the other.
struct Signs {
    encoding: Encoding,
    sure: Regex,
    /// Typing errors and text from PDFs have these in the other encoding too, so a sure sign of that outweighs them.
    likely: Regex,
    /// The bytes to which this encoding gives no meaning.
    unassigned: Regex,
}

static ISO_8859_7: LazyLock<Signs> = LazyLock::new(|| Signs {
    encoding: Encoding::Iso8859_7,
    sure: any_of(&[
        // ¶ρθρο for Άρθρο.
        r"\xB6(?:[\xE1-\xF9]{2}|[\xC1-\xD9]{3})",
        // υπΆ, απΆ, επΆ and κατΆ for υπ’, απ’, επ’ and κατ’.
        r"(?:[\xF5\xE1\xE5]\xF0|\xEA\xE1\xF4)\xA2[ \xA0]",
    ]),
    likely: any_of(&[
        // ¶ν for Άν, ¤ for € and ΅ for ‘.
        r"\xB6[\xC1-\xFE]|[\xA4\xA1]",
        // γιΆ and κατΆαρχήν for γι’ and κατ’αρχήν.
        r"[0-9a-z\xDC-\xFE]\xA2[\x00-\x7F\xA0\xA2\xBB]|[\xE1-\xF9]\xA2[\xDC-\xDF\xE1\xE5\xE7\xE9\xEF\xF5\xF9\xFC-\xFE]",
        // ΥΠΆΑΡΙΘ and ΆΕνωση for ΥΠ’ΑΡΙΘ and ’Ενωση.
        r"\xA2(?:\xC1|[\xC1-\xD9][\xDC-\xFE])",
        // As whole words: ΑΆ, ΙΒΆ and ΙΣΤΆ for numerals, and ΥΠΆ, ΑΠΆ, ΕΠΆ, ΑΦΆ, ΕΦΆ and ΚΑΘΆ.
        r"[\x00-\x7F\xA0\xAB](?:[A-Z\xC1-\xD9]|[\xC9-\xCB][\xC1-\xC8]|[\xC9-\xCB]?\xD3\xD4)\xA2[\x00-\x7F\xA0\xBB]",
        r"[\x00-\x7F\xA0\xAB](?:\xD5\xD0|[\xC1\xC5][\xD0\xD6]|\xCA\xC1\xC8)\xA2[\x00-\x7F\xA0\xBB]",
    ]),
    unassigned: any_of(&[r"[\xD2\xFF]"]),
});

static WINDOWS_1253: LazyLock<Signs> = LazyLock::new(|| Signs {
    encoding: Encoding::Windows1253,
    // Control codes for quotes and dashes, and ’ρθρο for Άρθρο.
    sure: any_of(&[r"[\x80-\x9F\xAE]|\xA2(?:\xF1\xE8\xF1|\xD1\xC8\xD1)"]),
    likely: any_of(&[
        // ’λλο and ’ΛΛΟ for Άλλο and ΆΛΛΟ: an apostrophe that opens a word with no accent.
        r"[\x00-\x2D\[\xA0\xAB]\xA2(?:[\xE1-\xFB]{2,20}|[\xC2-\xD9][\xC1-\xD9]{2,19})[\x00-\x7F\xA0\xBB]",
        // νό΅ος for νόµος, with the micro sign that PDFs have for μ.
        r"\xB5[\xDC-\xFE]",
    ]),
    unassigned: any_of(&[r"[\x81\x88\x8A\x8C-\x90\x98\x9A\x9C-\x9F\xAA\xD2\xFF]"]),
});

/// Three Greek letters, or a dash or quote. It finds UTF-8 even within older text.
static UTF_8: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"(?:\xCE[\x86-\xBF]|\xCF[\x80-\x8E]){3}|\xE2[\x80\x82][\x80-\x9F\xAC]"]));

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("a valid pattern")
}

/// What the bytes so far have shown.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Shown {
    Nothing,
    NotUtf8,
    TheGivenEncoding,
}

/// The bytes of a file without a byte-order mark, on their way to the decoder.
pub(super) struct Checked<R> {
    bytes: R,
    encoding: Encoding,
    window: Vec<u8>,
    /// The line on which `window` starts. It starts as the line break before the first.
    line: usize,
    at_start: bool,
    shown: Shown,
}

impl<R> Checked<R> {
    pub fn new(bytes: R, encoding: Encoding) -> Self {
        Self { bytes, encoding, window: vec![b'\n'], line: 0, at_start: true, shown: Shown::Nothing }
    }

    fn check(&mut self, fresh: &[u8]) -> Result<(), String> {
        let start = if std::mem::take(&mut self.at_start) { &fresh[..fresh.len().min(START_BYTES)] } else { &[] };
        if start.iter().filter(|byte| LOW_BYTES.contains(byte)).count() > start.len().div_ceil(16) {
            return Err("it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8".into());
        }
        let (given, other) = match self.encoding {
            Encoding::Utf8 => return Ok(()),
            Encoding::Windows1253 => (&*WINDOWS_1253, &*ISO_8859_7),
            Encoding::Iso8859_7 => (&*ISO_8859_7, &*WINDOWS_1253),
        };
        // The end of the file ends a word too.
        self.window.extend_from_slice(if fresh.is_empty() { b" " } else { fresh });
        let garbled = self.garbled(given, other);
        let line_at = |end: usize| self.line + memchr::memchr_iter(b'\n', &self.window[..end]).count();
        if let Some((at, other)) = garbled {
            let advice = other.map_or("save it as UTF-8".into(), |other| {
                format!(
                    "pass --encoding {other}, or for a folder that mixes encodings see `nomolab data convert --help`"
                )
            });
            return Err(format!("line {} would be garbled as {}; {advice}", line_at(at + 1), self.encoding));
        }
        let done = self.window.len().saturating_sub(OVERLAP);
        self.line = line_at(done);
        self.window.drain(..done);
        Ok(())
    }

    /// A place in the window that would be garbled, and the encoding in which it makes sense.
    fn garbled(&mut self, given: &Signs, other: &Signs) -> Option<(usize, Option<Encoding>)> {
        let find = |sign: &Regex, encoding| Some((sign.find(&self.window)?.start(), encoding));
        if self.shown == Shown::Nothing {
            // Older Greek text is hardly ever valid as UTF-8. The window may end within a character.
            let error = str::from_utf8(&self.window).err();
            let valid = &self.window[..error.map_or(self.window.len(), |error| error.valid_up_to())];
            if error.is_some_and(|error| error.error_len().is_some()) {
                self.shown = Shown::NotUtf8;
            } else if let Some(at) = valid.iter().position(|byte| !byte.is_ascii()) {
                return Some((at, Some(Encoding::Utf8)));
            }
        }
        if self.shown < Shown::TheGivenEncoding && given.sure.is_match(&self.window) {
            self.shown = Shown::TheGivenEncoding;
        }
        find(&UTF_8, Some(Encoding::Utf8))
            .or_else(|| find(&other.sure, Some(other.encoding)))
            .or_else(|| find(&other.likely, Some(other.encoding)).filter(|_| self.shown < Shown::TheGivenEncoding))
            .or_else(|| find(&given.unassigned, None))
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.check(&buffer[..count]).map_err(io::Error::other)?;
        Ok(count)
    }
}

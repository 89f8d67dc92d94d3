//! How large an input may be. Each limit is far above real use, and is checked while reading.

use std::io::{self, Read, Write};

use anyhow::{Result, ensure};

/// A line, a JSON record or a row. The longest document of Greek Legal Code takes about 2 MB.
pub const RECORD_BYTES: usize = 64 << 20;
/// The values in a JSON record. One that takes 2 bytes in a file takes about 100 in memory.
pub const RECORD_VALUES: usize = 2_000_000;
/// A file that is read whole.
pub const WHOLE_FILE_BYTES: usize = 256 << 20;
pub const PDF_PAGES: usize = 10_000;
/// What a PDF or a Word file may unpack to, pictures aside.
pub const UNPACKED_DOCUMENT_BYTES: usize = 512 << 20;
/// A pipe that is read twice, and so is copied to a temporary file.
pub const KEPT_STREAM_BYTES: u64 = 1 << 30;
/// The width of a spreadsheet, whose empty cells are sometimes saved too.
pub const CELLS: usize = 16_384;
pub const COLUMNS: usize = 1024;
/// Topics are held in memory. This is a hundred times Greek Legal Code.
pub const DOCUMENTS: usize = 5_000_000;
/// Levels of a label hierarchy, or of nesting in a Parquet schema.
pub const LEVELS: usize = 16;
pub const LABEL_BYTES: usize = 4096;
pub const ARCHIVE_ENTRIES: usize = 1_000_000;
/// Word vectors are held in memory. The largest published ones have 3,000,000 words of 300 numbers.
pub const VECTOR_WORDS: usize = 10_000_000;
pub const VECTOR_WIDTH: usize = 4096;
pub const VECTOR_VALUES: usize = 1 << 30;
/// A word that has a vector.
pub const WORD_BYTES: usize = 4096;

pub fn unpacks_too_far() -> String {
    format!("unpacks to over {} MB, which is the limit; divide it", UNPACKED_DOCUMENT_BYTES >> 20)
}

/// Text packs to about a tenth of its size.
const EXPANSION: u64 = 200;
/// Up to this size any expansion is harmless.
const FREE_EXPANSION_BYTES: u64 = 128 << 20;

/// How much may still come out of a packed file.
#[derive(Clone)]
pub struct Expansion {
    left: u64,
}

impl Expansion {
    pub fn of(packed_bytes: u64) -> Self {
        Self { left: packed_bytes.saturating_mul(EXPANSION).max(FREE_EXPANSION_BYTES) }
    }

    /// Copies all of `from`, unless it is too much.
    pub fn copy(&mut self, from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
        let copied = io::copy(&mut from.take(self.left.saturating_add(1)), to)?;
        self.spend(copied)
    }

    pub fn spend(&mut self, bytes: u64) -> io::Result<()> {
        let advice = "if you trust it, unpack it yourself";
        let refusal = || format!("it expands to over {EXPANSION} times its size, which is the limit; {advice}");
        self.left = self.left.checked_sub(bytes).ok_or_else(|| io::Error::other(refusal()))?;
        Ok(())
    }
}

/// The end of a sentence about a line, record or row that is past [`RECORD_BYTES`].
pub fn record_too_long() -> String {
    format!("is over {} MB, which is the limit", RECORD_BYTES >> 20)
}

/// The same for [`RECORD_VALUES`].
pub fn too_many_values() -> String {
    format!("has over {RECORD_VALUES} values, which is the limit")
}

/// Refuses what a later nomolab stored.
pub fn check_format(format: u32, newest: u32) -> Result<()> {
    ensure!(format <= newest, "it is in format {format}, and this nomolab reads up to {newest}; upgrade nomolab");
    Ok(())
}

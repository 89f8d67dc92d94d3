//! Vocabulary entries as people read them.

use std::sync::LazyLock;

use foldhash::HashMap;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

/// An entry of the vocabulary in readable form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    /// Without the mark for a word's start or continuation. Bytes that are no whole character look like `<0xCE>`.
    pub text: String,
    pub starts_word: bool,
}

impl Piece {
    /// With `␣` for the space before a word, and for any other.
    pub fn marked(&self) -> String {
        format!("{}{}", if self.starts_word { " " } else { "" }, self.text).replace(' ', "␣")
    }
}

/// How a vocabulary writes its entries.
pub enum Notation {
    /// A character for each byte, as in RoBERTa.
    Bytes,
    /// `▁` for a space, as in XLM-R.
    Metaspace,
    /// A prefix on each piece that continues a word, as in BERT.
    Continuation(String),
    /// Every entry is a whole word.
    Words,
}

impl Notation {
    pub fn read_together(&self, mut entries: impl Iterator<Item = String>) -> Piece {
        let prefix = if let Self::Continuation(prefix) = self { prefix.as_str() } else { "" };
        let first = entries.next().unwrap_or_default();
        self.read(&entries.fold(first, |word, entry| word + entry.strip_prefix(prefix).unwrap_or(&entry)))
    }

    pub fn read(&self, entry: &str) -> Piece {
        let spaced = match self {
            Self::Continuation(prefix) => {
                let rest = entry.strip_prefix(prefix.as_str()).filter(|rest| !rest.is_empty());
                return Piece { text: rest.unwrap_or(entry).into(), starts_word: rest.is_none() };
            }
            Self::Words => return Piece { text: entry.into(), starts_word: true },
            Self::Metaspace => entry.replace('▁', " "),
            Self::Bytes => {
                let bytes: Option<Vec<u8>> = entry.chars().map(|symbol| SYMBOL_BYTES.get(&symbol).copied()).collect();
                bytes.map_or_else(|| entry.into(), |bytes| readable(&bytes))
            }
        };
        let rest = spaced.strip_prefix(' ');
        Piece { text: rest.unwrap_or(&spaced).into(), starts_word: rest.is_some() }
    }
}

fn readable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("<0x{byte:02X}>")));
    }
    text
}

/// The character that stands for each byte in GPT-2's and RoBERTa's vocabularies, which the library keeps private.
pub static BYTE_SYMBOLS: LazyLock<[char; 256]> = LazyLock::new(|| {
    let mut stand_ins = '\u{100}'..;
    std::array::from_fn(|byte| match byte as u8 {
        printable @ (b'!'..=b'~' | 0xA1..=0xAC | 0xAE..) => printable.into(),
        _ => stand_ins.next().expect("the range is endless"),
    })
});

static SYMBOL_BYTES: LazyLock<HashMap<char, u8>> = LazyLock::new(|| BYTE_SYMBOLS.into_iter().zip(0..=255).collect());

/// Text as a byte-level vocabulary writes it.
pub fn in_byte_symbols(text: &str) -> String {
    text.bytes().map(|byte| BYTE_SYMBOLS[usize::from(byte)]).collect()
}

/// The library's byte-level step. Trimming is off: it counts the added space, and so cuts a letter off the offsets.
pub fn byte_level(add_prefix_space: bool) -> ByteLevel {
    ByteLevel::new(add_prefix_space, false, true)
}

//! How one vocabulary spells the tokens of another.

use anyhow::Result;
use foldhash::HashMap;

use super::{Piece, Progress, Tokenizer, stream};
use crate::data::corpus::{Block, Corpus};

/// About how many bytes of a corpus are read for its spellings.
const SAMPLE_BYTES: u64 = 8 << 20;

/// The commonest way in which a corpus writes each token, with the accents and capitals that `tokenizer` may not see.
fn usual_spellings(tokenizer: &Tokenizer, corpus: &Corpus, progress: Progress) -> Result<HashMap<u32, String>> {
    let (every, mut counts) = ((corpus.bytes() / SAMPLE_BYTES).max(1), HashMap::<(u32, String), u32>::default());
    let spell = |_: &mut (), block: &Block| {
        let mut found = Vec::new();
        for part in block.parts().filter(|part| xxhash_rust::xxh3::xxh3_64(part.text.as_bytes()).is_multiple_of(every))
        {
            let spelt = |(id, (start, end))| Some((id, part.text.get(start..end)?.trim().to_owned()));
            found.extend(tokenizer.ids_with_bytes(part.text)?.into_iter().filter_map(spelt));
        }
        Ok(found)
    };
    let count = |found: Vec<_>| {
        found.into_iter().for_each(|spelt| *counts.entry(spelt).or_default() += 1);
        Ok(())
    };
    stream::process(corpus, progress, || (), spell, count)?;
    let mut by_count = Vec::from_iter(counts.into_iter().map(|(spelt, count)| (count, spelt)));
    by_count.sort_unstable();
    Ok(by_count.into_iter().map(|(_, spelt)| spelt).collect())
}

impl Tokenizer {
    /// For each token of `other`, the tokens of this vocabulary that spell it as `corpus` does. Each has at least one.
    pub fn pieces_of(&self, other: &Self, corpus: &Corpus, progress: Progress) -> Result<Vec<Vec<u32>>> {
        let spellings = usual_spellings(other, corpus, progress)?;
        let ordinary = (0..self.vocab_size() as u32).rev().filter(|&id| !self.is_special(id));
        let known: HashMap<Piece, u32> = ordinary.map(|id| (self.piece(id), id)).collect();
        let roles =
            |it: &Self| [it.special().start, it.special().end, it.special().pad, it.special().mask, it.unknown()];
        let of_token = |id: u32| {
            if let Some(role) = roles(other).iter().position(|&own| own == id) {
                return Ok(vec![roles(self)[role]]);
            }
            let piece = other.piece(id);
            // A token that is a part of a letter has the whole letter's place in the text.
            let is_its = |text: &&String| other.normalize(text).is_ok_and(|text| text.trim() == piece.text);
            let text = self.normalize(spellings.get(&id).filter(is_its).unwrap_or(&piece.text))?.trim().to_owned();
            let entry = other.library().id_to_token(id).and_then(|entry| self.library().token_to_id(&entry));
            let is_respelt = spellings.contains_key(&id) && text != piece.text.trim() && !piece.text.contains("<0x");
            let pieces = match entry.filter(|&own| self.piece(own) == piece).or(known.get(&piece).copied()) {
                Some(same) if !is_respelt => vec![same],
                _ if piece.starts_word => {
                    self.align(&[&["1", &text][..]])?.iter().flat_map(|it| it.ids()[it.tokens_of(1)].to_vec()).collect()
                }
                _ => longest_first(&text, &known),
            };
            Ok(if pieces.is_empty() { vec![self.unknown()] } else { pieces })
        };
        (0..other.vocab_size() as u32).map(of_token).collect()
    }
}

/// A tokenizer cannot be asked for the inside of a word, so that is cut into its longest known pieces.
fn longest_first(mut text: &str, known: &HashMap<Piece, u32>) -> Vec<u32> {
    let mut ids = Vec::new();
    while !text.is_empty() {
        let found = |end: usize| Some((end, *known.get(&Piece { text: text.get(..end)?.into(), starts_word: false })?));
        let longest = (1..=text.len()).rev().find_map(found);
        ids.extend(longest.map(|(_, id)| id));
        text = &text[longest.map_or(text.ceil_char_boundary(1), |(end, _)| end)..];
    }
    ids
}

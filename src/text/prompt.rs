//! Text with masks to fill.

use std::ops::Range;

use anyhow::Result;
use tokenizers::OffsetType;

use super::Tokenizer;

const MARKERS: [(&str, Gap); 3] = [("<mask>", Gap::Token), ("[mask]", Gap::Token), ("<word>", Gap::Word)];

/// What a marker stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Token,
    /// A whole word, of however many tokens.
    Word,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    /// Without the start and end tokens.
    pub ids: Vec<u32>,
    pub masks: Vec<Mask>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    /// Its place in `Prompt::ids`.
    pub index: usize,
    /// The place of its marker in the text.
    pub bytes: Range<usize>,
    pub gap: Gap,
}

impl Tokenizer {
    /// Reads `<mask>`, `[MASK]` and `<word>`, in any case, as the mask token. The white space beside one gets no token.
    pub fn encode_prompt(&self, text: &str) -> Result<Prompt> {
        let encode =
            |text: &str| Ok::<_, anyhow::Error>(self.encode_in_library(text, OffsetType::None)?.get_ids().to_vec());
        // Stock RoBERTa knows that a word starts only by the space before it.
        let space = if encode("a")? == encode(" a")? { "" } else { " " };
        let after_mask = |text: &str| match text.trim_start() {
            rest if rest.is_empty() || rest.len() == text.len() => encode(rest),
            rest => encode(&format!("{space}{rest}")),
        };
        let mut prompt = Prompt::default();
        let mut start = 0;
        for marker in markers(text).map(Some).chain([None]) {
            let stretch = marker.as_ref().map_or(&text[start..], |(marker, _)| text[start..marker.start].trim_end());
            prompt.ids.extend(if start == 0 { encode(stretch)? } else { after_mask(stretch)? });
            if let Some((bytes, gap)) = marker {
                start = bytes.end;
                prompt.masks.push(Mask { index: prompt.ids.len(), bytes, gap });
                prompt.ids.push(self.special().mask);
            }
        }
        Ok(prompt)
    }
}

fn markers(text: &str) -> impl Iterator<Item = (Range<usize>, Gap)> {
    text.match_indices(['<', '[']).filter_map(|(start, _)| {
        let is_here = |(marker, _): &(&str, Gap)| {
            text.get(start..start + marker.len()).is_some_and(|here| here.eq_ignore_ascii_case(marker))
        };
        MARKERS.into_iter().find(is_here).map(|(marker, gap)| (start..start + marker.len(), gap))
    })
}

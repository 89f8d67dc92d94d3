//! Where a model ranks the word that a mask hides.

use anyhow::{Context, Result};

use super::beam::BeamSearch;
use crate::model::Model;
use crate::text::Tokenizer;

/// Of a longer word, only the first pieces are ranked.
const MOST_PIECES: usize = 8;

/// A word that was masked, and the byte of the prompt at which its mask starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Hidden {
    pub word: String,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rank {
    pub piece: String,
    /// From 1, in the whole vocabulary.
    pub rank: usize,
    pub score: f32,
}

/// The word gets a mask for each of its pieces, and each piece is ranked with those before it in place.
pub fn rank(model: &mut Model, tokenizer: &Tokenizer, prompt: &str, hidden: &Hidden) -> Result<Vec<Rank>> {
    let encoded = tokenizer.encode_prompt(prompt)?;
    let index = encoded.masks.iter().find(|mask| mask.bytes.start == hidden.at).context("the mask has gone")?.index;
    let truth = tokenizer.encode_prompt(&format!(" {}", hidden.word))?.ids;
    let (mut ids, mut search) = (encoded.ids, BeamSearch { model, tokenizer });
    ids.splice(index..=index, vec![tokenizer.special().mask; truth.len()]);
    let mut ranks = Vec::new();
    for (place, &id) in (index..).zip(&truth).take(MOST_PIECES) {
        let guesses = search.tokens(&[(&ids, place)], tokenizer.vocab_size())?.concat();
        let (guess, rank) = guesses.iter().zip(1..).find(|(guess, _)| guess.ids == [id]).context("it is no token")?;
        ranks.push(Rank { piece: tokenizer.piece(id).text, rank, score: guess.likelihood.exp() });
        ids[place] = id;
    }
    Ok(ranks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stored;

    #[test]
    fn the_rank_is_the_words_place_among_the_candidates() {
        let (mut model, tokenizer) = Stored::Starter.load(crate::model::Placement::CPU).unwrap();
        let (prompt, hidden) = ("του άρθρου 5 <mask> νόμου", Hidden { word: "της".into(), at: 22 });
        let [found] = &rank(&mut model, &tokenizer, prompt, &hidden).unwrap()[..] else { panic!("it is one piece") };
        let candidates = super::super::fill::fill(&mut model, &tokenizer, &Default::default(), prompt, found.rank)
            .unwrap()
            .masks
            .remove(0)
            .candidates;
        assert_eq!(candidates.last().map(|last| (last.text.as_str(), last.score)), Some(("της", found.score)));
    }
}

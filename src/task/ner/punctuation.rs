//! Inserts commas, brackets and quotes into training sentences, where the data has lost its own. A tagger that never
//! saw them would make mistakes around them in real text.

use anyhow::Result;

use super::brackets::PAIRS;
use crate::data::entities::{Document, Sentence, sentences};
use crate::ops::random::Key;
use crate::text::Tokenizer;

/// A mark is lacking if fewer than one word in this many is it.
const RARE: usize = 2000;
/// A sentence gets from one insertion to one for every so many words.
const WORDS_TO_AN_INSERTION: usize = 6;
const LONGEST_ENCLOSED: usize = 6;

/// The tokens of a mark, and of its partner if it has one.
type Mark = (Vec<u32>, Option<Vec<u32>>);

pub struct Punctuation {
    /// Each as often as it should be drawn.
    lacking: Vec<Mark>,
    /// The share of sentences that get any.
    share: f64,
}

impl Punctuation {
    pub fn new(train: &[Document], tokenizer: &Tokenizer, share: f64) -> Result<Self> {
        let words = || sentences(train).flat_map(|sentence| &sentence.words);
        let total = words().count();
        let is_lacking = |mark: char| {
            // A mark that mostly starts or ends an entity is part of what is labelled.
            let at_edges = |Sentence { words, spans, .. }: &Sentence| {
                spans.iter().filter(|it| words[it.start].starts_with(mark) || words[it.end - 1].ends_with(mark)).count()
            };
            let count = words().filter(|word| word.chars().eq([mark])).count();
            let at_edges: usize = sentences(train).map(at_edges).sum();
            count * RARE < total && 2 * at_edges < count.max(1)
        };
        let tokens = |mark: char| {
            let aligned = tokenizer.align(&[&["α".to_owned(), mark.into()][..]])?.remove(0);
            anyhow::Ok(aligned.ids()[aligned.tokens_of(1)].to_vec())
        };
        let pairs = PAIRS.into_iter().zip([4, 3, 1, 1, 1]).map(|((open, close), weight)| (open, Some(close), weight));
        let mut lacking = Vec::new();
        for (mark, partner, weight) in pairs.chain([(',', None, 10), (';', None, 1), ('·', None, 1)]) {
            if share > 0.0 && is_lacking(mark) && partner.is_none_or(is_lacking) {
                lacking.extend(vec![(tokens(mark)?, partner.map(tokens).transpose()?); weight]);
            }
        }
        Ok(Self { lacking, share })
    }

    /// Marks for a sentence of so many words, in order, each with the word that it goes before. In real text they
    /// often stand at the edges of `entities`, so a third of them do here.
    pub fn draw(&self, words: usize, entities: &[(usize, usize)], key: Key) -> Vec<(usize, &[u32])> {
        if self.lacking.is_empty() || key.uniform() >= self.share {
            return Vec::new();
        }
        let mut marks = Vec::new();
        for key in (0..=key.with(0).below(words / WORDS_TO_AN_INSERTION + 1)).map(|turn| key.with(1).with(turn as u64))
        {
            let (mark, partner) = &self.lacking[key.with(0).below(self.lacking.len())];
            let start = key.with(1).below(words);
            let entity = entities.get(key.with(2).below(3 * entities.len().max(1))).copied();
            let (start, end) = entity.unwrap_or((start, words.min(start + 1 + key.with(3).below(LONGEST_ENCLOSED))));
            match partner {
                Some(closing) => marks.extend([(start, &mark[..]), (end, closing)]),
                None => marks.push((end, mark)),
            }
        }
        marks.sort_by_key(|mark| mark.0);
        marks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::entities::{Reading, parse};
    use crate::model::Stored;

    fn inserted(conll: &str) -> String {
        let (train, tokenizer) =
            (parse("a".as_ref(), conll, Reading::Lenient).unwrap(), Stored::Starter.tokenizer().unwrap());
        let punctuation = Punctuation::new(&train, &tokenizer, 1.0).unwrap();
        let drawn = (0..200).flat_map(|seed| punctuation.draw(9, &[(2, 4)], Key::default().with(seed)));
        drawn.map(|(_, ids)| tokenizer.pieces(ids).text).collect()
    }

    #[test]
    fn only_marks_that_are_rare_and_belong_to_no_entity_s_edge_are_inserted() {
        let plain = "ο O\nνόμος O\n\n".repeat(3000);
        assert!(",()«»".chars().all(|mark| inserted(&plain).contains(mark)));
        let own = inserted(&(plain + &", O\n".repeat(9) + "« B-ORG\nΑργώ I-ORG\n» I-ORG\n"));
        assert!(own.contains('(') && !own.contains([',', '«', '»']));
    }
}

//! Questions to tokenizers, which are loaded once and kept.

use std::cell::OnceCell;

use anyhow::{Result, anyhow, ensure};

use super::{Inspection, Subject};
use crate::model::Stored;
use crate::run::Sessions;
use crate::text::{MergeStep, Merges, Piece, Tokenizer};

/// The most entries that a search lists, and the most pre-tokens whose merges are replayed.
const MOST_FOUND: usize = 500;
const MOST_REPLAYED: usize = 60;

/// A tokenizer, with what is worked out about it when first needed.
pub struct Inspected {
    pub tokenizer: Tokenizer,
    merges: OnceCell<Result<Merges>>,
    /// By id, each with its text in lowercase.
    pieces: OnceCell<Vec<(Piece, String)>>,
}

/// The entries that a search finds.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The first of them, each with its id.
    pub entries: Vec<(u32, Piece)>,
    pub count: usize,
    pub vocabulary: usize,
}

pub struct Inspector {
    sessions: Sessions,
    known: Vec<(Subject, Inspected)>,
}

impl Inspector {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, known: Vec::new() }
    }

    fn load(&self, subject: &Subject) -> Result<Inspected> {
        let tokenizer = match subject {
            Subject::Named(name) => self.sessions.tokenizer(Some(name))?,
            Subject::Run(run) => {
                ensure!(Stored::is_created(&run.model()), "{} has no tokenizer yet", run.name);
                Stored::Folder(run.model()).tokenizer()?
            }
        };
        Ok(Inspected { tokenizer, merges: OnceCell::new(), pieces: OnceCell::new() })
    }

    pub fn of(&mut self, subject: &Subject) -> Result<&Inspected> {
        let place = self.known.iter().position(|(known, _)| known == subject).unwrap_or(self.known.len());
        if place == self.known.len() {
            self.known.push((subject.clone(), self.load(subject)?));
        }
        Ok(&self.known[place].1)
    }

    pub fn keep_only(&mut self, subjects: &[Subject]) {
        self.known.retain(|(subject, _)| subjects.contains(subject));
    }
}

impl Inspected {
    pub fn inspect(&self, text: &str) -> Result<Inspection> {
        let normalized = self.tokenizer.normalize(text)?;
        Ok(Inspection { normalized, ..Inspection::of_tokens(self.tokenizer.tokenize(text)?) })
    }

    /// The name of each stage from the text to its ids, and what there is after it.
    pub fn stages(&self, text: &str) -> Result<Vec<(&'static str, Vec<String>)>> {
        let (tokenizer, tokens) = (&self.tokenizer, self.tokenizer.tokenize(text)?);
        let mut stages: Vec<_> =
            tokenizer.normalizing_steps(text)?.into_iter().map(|(name, text)| (name, vec![text])).collect();
        let ids = || tokens.iter().map(|token| token.id);
        let framed = [tokenizer.special().start].into_iter().chain(ids()).chain([tokenizer.special().end]);
        stages.extend([
            ("split", tokenizer.pre_tokens(text)?.iter().map(|pre_token| tokenizer.read(pre_token).marked()).collect()),
            ("pieces", ids().map(|id| tokenizer.piece(id).marked()).collect()),
            ("as stored", ids().filter_map(|id| tokenizer.entry(id)).collect()),
            ("model input", framed.map(|id| id.to_string()).collect()),
        ]);
        Ok(stages)
    }

    /// The merges that built each pre-token of a word.
    pub fn merges(&self, word: &str) -> Result<Vec<Vec<MergeStep>>> {
        let merges =
            self.merges.get_or_init(|| self.tokenizer.merges()).as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let pre_tokens = self.tokenizer.pre_tokens(word)?;
        Ok(pre_tokens.iter().take(MOST_REPLAYED).map(|pre_token| merges.replay(pre_token)).collect())
    }

    /// The entry whose id is `query`, then those that are it, start with it or hold it, in any case.
    pub fn search(&self, query: &str) -> Result<Found> {
        let read = |id| self.tokenizer.piece(id as u32);
        let lowered = |piece: Piece| (piece.clone(), piece.text.to_lowercase().replace('ς', "σ"));
        let pieces = self.pieces.get_or_init(|| (0..self.tokenizer.vocab_size()).map(read).map(lowered).collect());
        let (wanted, number) =
            (self.tokenizer.normalize(query.trim())?.to_lowercase().replace('ς', "σ"), query.trim().parse());
        let nearness = |(id, (_, text)): (usize, &(Piece, String))| {
            let ways = [number == Ok(id), *text == wanted, text.starts_with(&wanted), text.contains(&wanted)];
            Some((ways.iter().position(|&is_so| is_so)?, id))
        };
        let mut found: Vec<_> = pieces.iter().enumerate().filter_map(nearness).collect();
        found.sort_unstable();
        let entries = found.iter().take(MOST_FOUND).map(|&(_, id)| (id as u32, pieces[id].0.clone())).collect();
        Ok(Found { entries, count: found.len(), vocabulary: pieces.len() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starter() -> Inspected {
        Inspector::new(Sessions { folder: "none".into() }).load(&Subject::starter()).unwrap()
    }

    #[test]
    fn replayed_merges_end_in_the_tokenizers_own_pieces() {
        let starter = starter();
        for word in include_str!("../../assets/terms.txt").split_whitespace() {
            let merges = starter.merges(word).unwrap().concat();
            let built = merges.last().unwrap().pieces.iter().map(|piece| piece.text.clone());
            assert!(built.eq(starter.inspect(word).unwrap().tokens.into_iter().map(|token| token.text)), "{word}");
            assert!(merges.is_sorted_by_key(|merge| merge.rank), "{word}");
        }
    }

    #[test]
    fn stages_name_only_the_steps_that_change_the_text() {
        let stages = starter().stages("TOY νόμου").unwrap();
        let names: Vec<_> = stages.iter().map(|stage| stage.0).collect();
        assert_eq!(names, ["decomposed", "no accents", "replaced", "split", "pieces", "as stored", "model input"]);
        assert_eq!(stages[3].1, ["␣ΤΟΥ", "␣νομου"]);
    }

    #[test]
    fn a_search_ignores_case_and_accents_and_takes_ids() {
        let starter = starter();
        assert_eq!(starter.search("ΆΡΘΡΟ").unwrap().entries[0].1.text.to_lowercase(), "αρθρο");
        assert_eq!(starter.search("4").unwrap().entries[0].1.text, "<mask>");
    }
}

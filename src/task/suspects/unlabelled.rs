//! New text, with a model's answers and its doubt of them.

use anyhow::Result;
use foldhash::HashSet;

use super::{Belief, Case, Judge, Search, Suspect, Suspects};
use crate::data::corrections::{Copies, Correctable, Decision};
use crate::data::dataset::{Dataset, Instance};
use crate::data::documents::{DocumentReader, RawDocument, Source};
use crate::data::source;
use crate::data::splits::Split;

/// More new text than anyone goes through; the rest is not read.
const MOST_NEW_WORDS: usize = 300_000;

impl Search<'_> {
    pub(super) fn in_text<J: Judge>(&self, mut judge: J, decisions: &[Decision], found: &mut Suspects) -> Result<()> {
        let (mut data, mut words) = (Dataset::new(false), 0);
        let mut seen = HashSet::from_iter(decisions.iter().map(|decision| decision.entry.id));
        let mut take = |RawDocument { name, text, .. }: &RawDocument| {
            let (mut line, mut counted) = (1, 0);
            for passage in J::passages(text) {
                let start = passage.trim_start().as_ptr().addr() - text.as_ptr().addr();
                line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
                for own in
                    J::cut(passage).into_iter().filter(|own| own.iter().any(|word| word.contains(char::is_alphabetic)))
                {
                    words += own.len();
                    let example = J::Example::unlabelled(name.as_ref(), line, own);
                    data[Split::Train].extend(seen.insert(example.id()).then_some(example));
                }
                if words > MOST_NEW_WORDS {
                    found.notes.push(format!("only the first {MOST_NEW_WORDS} words are read, as far as {name}"));
                    return Err(source::Enough.into());
                }
            }
            Ok(())
        };
        let (reader, sources) = (DocumentReader::new(self.encoding, 1), [Source::Path(self.data.into())]);
        source::until_enough(reader.read(sources, |documents| documents.iter().try_for_each(&mut take)))?;
        let (copies, examples) = (Copies::of(&data), &data[Split::Train]);
        judge.believe(examples, self.progress, &mut |index, Belief { ranked, chances }| {
            let (chances, entry) = (chances(&ranked[0]), copies.entry(&examples[index], (0, index), None));
            let (words, score) = (0..chances.len(), 1.0 - chances.into_iter().fold(1.0, f32::min));
            found.ranked.push(Suspect {
                case: index,
                words,
                line: entry.line,
                proposed: ranked[0].clone(),
                score,
                copy: None,
            });
            found.cases.push(Case { entry, labels: None, ranked });
        })
    }
}

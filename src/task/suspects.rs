//! Labels that are probably wrong, and new text that a model is unsure of.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::ner::Tagger;
use super::teaching::Teacher;
use super::topics::Classifier;
use crate::data::corrections::{self, Copies, Correctable, Decision, Entry, Slot};
use crate::data::dataset::{Dataset, Id, Instance, ids};
use crate::data::documents::{DocumentReader, RawDocument};
use crate::data::labelling::{Labelling, overlap};
use crate::data::recorded::RecordedSplits;
use crate::data::source;
use crate::data::splits::Split;
use crate::data::topics::Columns;
use crate::model::{Head, Placement, Stored};
use crate::settings::Encoding;
use crate::text::Progress;

/// More new text than anyone labels by hand; the rest is not read.
const MOST_NEW_WORDS: usize = 300_000;

/// People miss entities far more often than they invent them, and a weak model misses many. Chosen on dev.
fn prior_odds(is_unlabelled: bool, proposes_nothing: bool) -> f32 {
    match (is_unlabelled, proposes_nothing) {
        (true, false) => 5.0,
        (false, true) => 0.02,
        _ => 1.0,
    }
}

/// What a model makes of one example.
pub struct Belief<'a> {
    /// Its best answers, the best first.
    pub ranked: Vec<Labelling>,
    /// The probability of any labels, for each word. It is NaN where the model lacks the label.
    pub chances: &'a dyn Fn(&Labelling) -> Vec<f32>,
}

/// A model that weighs labels.
pub trait Judge: Teacher<Example: Correctable> {
    /// Labelled data, as the model's own was read.
    fn read(&self, path: &Path, encoding: Encoding) -> Result<Dataset<Self::Example>>;
    /// The words of each example in a passage of new text.
    fn cut(passage: &str) -> Vec<Vec<String>>;
    fn levels(&self) -> Vec<String>;
    /// Every type or path that it knows.
    fn names(&self) -> Result<Vec<Vec<String>>>;
    fn believe(
        &mut self,
        examples: &[Self::Example],
        progress: Progress,
        each: &mut dyn FnMut(usize, Belief),
    ) -> Result<()>;
}

/// An example in question.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub entry: Entry,
    /// As they stand, after any decisions; none for new text.
    pub labels: Option<Labelling>,
    /// The model's best answers.
    pub ranked: Vec<Labelling>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub case: usize,
    pub words: Range<usize>,
    /// That of its first word.
    pub line: usize,
    /// It holds only for those words.
    pub proposed: Labelling,
    /// The proposal's share of its own and the label's probability, at the word where that is highest. For new text, the
    /// model's doubt of its least sure word.
    pub score: f32,
    /// The file and line of a copy of the text that is labelled otherwise there.
    pub copy: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suspects {
    pub cases: Vec<Case>,
    /// The highest score first.
    pub ranked: Vec<Suspect>,
    /// Every entity type, or every path of topics.
    pub names: Vec<Vec<String>>,
    /// Where decisions go.
    pub corrections: PathBuf,
    /// What the user should know of the search.
    pub notes: Vec<String>,
}

/// Models like the run's, each of which has not seen one part of its training data.
pub struct Folds<'a> {
    pub count: u64,
    pub model: &'a dyn Fn(u64) -> Result<Stored>,
}

pub struct Search<'a> {
    pub data: &'a Path,
    pub is_labelled: bool,
    /// Without one: dev, or all of the data if it has none.
    pub split: Option<Split>,
    pub encoding: Encoding,
    pub placement: Placement,
    /// Those of the model's run, if it has one.
    pub recorded: Option<(RecordedSplits, Folds<'a>)>,
    pub corrections: PathBuf,

    pub progress: Progress<'a>,
}

impl Search<'_> {
    pub fn with(&self, model: &Stored) -> Result<Suspects> {
        match model.head()? {
            Head::Tags(_) => self.by::<Tagger>(model),
            Head::Topics(_) => self.by::<Classifier>(model),
            Head::MaskedLm => bail!("{model} labels nothing; give a tagger or a classifier as --model"),
        }
    }

    fn by<J: Judge>(&self, model: &Stored) -> Result<Suspects> {
        let decisions = if self.corrections.exists() { corrections::read(&self.corrections)? } else { Vec::new() };
        let judge = J::load(model, self.placement)?;
        let mut found =
            Suspects { names: judge.names()?, corrections: self.corrections.clone(), ..Suspects::default() };
        if self.is_labelled {
            self.in_labels(judge, &decisions, &mut found)
        } else {
            self.in_text(judge, &decisions, &mut found)
        }?;
        found.ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
        Ok(found)
    }

    /// The examples to go through. Where the data does not name the split, the run's record does.
    fn slots<E: Instance>(&self, data: &Dataset<E>) -> Result<Vec<(Slot, Id)>> {
        let of = |split: Split| {
            ids(&data[split]).into_iter().enumerate().map(move |(place, id)| ((split as usize, place), id))
        };
        let (all, split) = (Split::ALL.into_iter().flat_map(of).collect_vec(), self.split.unwrap_or(Split::Dev));
        if data.is_named && !data[split].is_empty() {
            return Ok(of(split).collect());
        }
        let recorded = self.recorded.as_ref().map(|(recorded, _)| recorded.ids(split)).transpose()?;
        let recorded = HashSet::from_iter(recorded.into_iter().flatten());
        let own = all.iter().copied().filter(|(_, id)| recorded.contains(id)).collect_vec();
        if 2 * own.len() > recorded.len() {
            return Ok(own);
        }
        let name = self.data.display();
        let own_name = self.data.file_name().and_then(|name| Split::named(&name.to_string_lossy()));
        let is_whole = !data.is_named && (self.split.is_none() || self.split == own_name);
        ensure!(is_whole, "{name} has no {split} split; choose another with --split, or give its files alone");
        Ok(all)
    }

    fn in_labels<J: Judge>(&self, mut judge: J, decisions: &[Decision], found: &mut Suspects) -> Result<()> {
        let (mut data, levels) = (judge.read(self.data, self.encoding)?, judge.levels());
        let (slots, copies) = (self.slots(&data)?, Copies::of(&data));
        let decided = corrections::apply(decisions, &mut data, &levels);
        found.notes.append(&mut data.notes);
        let mut alike = HashMap::<Id, Vec<_>>::default();
        data.iter().for_each(|(example, _)| alike.entry(example.id()).or_default().push(example));
        let labellings = data.iter().map(|(example, _)| example.labelling(&levels)).collect_vec();
        let used =
            BTreeSet::from_iter(labellings.iter().flat_map(|it| it.within(&(0..usize::MAX))).map(|span| &span.label));
        found.names.extend(
            used.iter().map(|&label| vec![label.clone()]).filter(|name| !found.names.contains(name)).collect_vec(),
        );

        let trained_on =
            self.recorded.as_ref().map(|(recorded, _)| recorded.trained_on()).transpose()?.unwrap_or_default();
        let seen = slots.iter().filter(|(_, id)| trained_on.contains(id)).count();
        // A few copies in dev are not worth training again for.
        let folds = self
            .recorded
            .as_ref()
            .map(|it| &it.1)
            .filter(|_| self.split == Some(Split::Train) || 2 * seen > slots.len());
        let plural = J::Example::PLURAL;
        match (folds, &self.recorded) {
            (None, Some(_)) if seen > 0 => {
                found.notes.push(format!("the model was trained on copies of {seen} of these {plural}"))
            }
            (_, None) => found
                .notes
                .push(format!("the model has no run here; it finds few errors in {plural} that it was trained on")),
            _ => {}
        }
        let fold_of =
            |&(_, id): &(Slot, Id)| folds.filter(|_| trained_on.contains(&id)).map(|it| super::fold_of(id, it.count));
        for (fold, slots) in &slots.into_iter().sorted_by_key(fold_of).chunk_by(fold_of) {
            if let Some((folds, fold)) = folds.zip(fold) {
                judge = J::load(&(folds.model)(fold)?, self.placement)?;
            }
            let slots = slots.collect_vec();
            let examples =
                slots.iter().map(|&((split, place), _)| data[Split::ALL[split]][place].clone()).collect_vec();
            judge.believe(&examples, self.progress, &mut |index, Belief { ranked, chances }| {
                let (example, (slot, id), before) = (&examples[index], slots[index], found.ranked.len());
                let (labels, decided) = (example.labelling(&levels), decided.get(&slot).map_or(&[][..], Vec::as_slice));
                let place = |copy: &J::Example| format!("{}:{}", copy.file().display(), copy.line_of(0));
                let rivals = alike[&id]
                    .iter()
                    .filter(|copy| !copy.has_labels_of(example) && copy.words().len() == example.words().len());
                let rivals = rivals.map(|copy| (copy.labelling(&levels), Some(place(copy))));
                let mut own: Vec<Suspect> = Vec::new();
                for (rival, copy) in rivals.chain([(ranked[0].clone(), None)]) {
                    for words in labels.differences(&rival) {
                        let is_decided = decided.iter().any(|it| overlap(&it.reviewed, &words));
                        // Data that lacks a type altogether does not mean to label it.
                        let is_foreign = rival.within(&words).iter().any(|span| !used.contains(&span.label));
                        let (proposed, given) = (chances(&rival), chances(&labels));
                        let prior = prior_odds(labels.within(&words).is_empty(), rival.within(&words).is_empty());
                        let share = |word: usize| {
                            prior * proposed[word] / (prior * proposed[word] + given[word]).max(f32::MIN_POSITIVE)
                        };
                        let is_known = words.clone().all(|word| !(proposed[word] + given[word]).is_nan());
                        if is_known && !is_decided && !is_foreign {
                            // A word on which the two agree says nothing.
                            let score = words
                                .clone()
                                .filter(|&word| proposed[word] != given[word])
                                .map(share)
                                .fold(0.0, f32::max);
                            let line =
                                example.line_of(labels.within(&words).first().map_or(words.start, |span| span.start));
                            let proposed = labels.with(&rival, &words);
                            own.push(Suspect {
                                case: found.cases.len(),
                                words,
                                line,
                                proposed,
                                score,
                                copy: copy.clone(),
                            });
                        }
                    }
                }
                // Of the proposals for one place, the likeliest stands for all.
                for suspect in own.into_iter().sorted_by(|one, other| other.score.total_cmp(&one.score)) {
                    match found.ranked[before..].iter_mut().find(|it| overlap(&it.words, &suspect.words)) {
                        Some(first) => first.copy = first.copy.take().or(suspect.copy),
                        None => found.ranked.push(suspect),
                    }
                }
                if found.ranked.len() > before {
                    let given = decided.first().map_or_else(|| Some(labels.clone()), |first| first.entry.given.clone());
                    found.cases.push(Case { entry: copies.entry(example, slot, given), labels: Some(labels), ranked });
                }
            })?;
        }
        Ok(())
    }

    fn in_text<J: Judge>(&self, mut judge: J, decisions: &[Decision], found: &mut Suspects) -> Result<()> {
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
        let reader =
            DocumentReader { columns: &Columns::default(), id_column: None, encoding: self.encoding, group_bytes: 1 };
        source::until_enough(reader.read(&[self.data.into()], |documents| documents.iter().try_for_each(&mut take)))?;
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

//! Labels that a model, or a copy of their text, contradicts.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Belief, Case, Folds, Judge, Search, Suspect, Suspects};
use crate::data::corrections::{self, Copies, Correctable, Decision, Slot};
use crate::data::dataset::{Dataset, Id, Instance, ids};
use crate::data::labelling::{Labelling, overlap};
use crate::data::splits::Split;
use crate::task::fold_of;

/// How far the model prefers `rival` to `given`, at the one of `words` where it does so most. A label that it lacks
/// counts as impossible.
fn preference(belief: &Belief, given: &Labelling, rival: &Labelling, words: &Range<usize>) -> f32 {
    // People miss entities far more often than they invent them, and a weak model misses many. Chosen on dev.
    let prior = match (given.within(words).is_empty(), rival.within(words).is_empty()) {
        (true, false) => 5.0,
        (false, true) => 0.02,
        _ => 1.0,
    };
    let [given, rival] = [given, rival].map(|labels| (belief.chances)(labels)[words.clone()].to_vec());
    let differing = given.into_iter().zip(rival).filter(|(given, rival)| given != rival);
    let share = |(given, rival): (f32, f32)| {
        let (given, rival) = (given.max(0.0), prior * rival.max(0.0));
        rival / (rival + given).max(f32::MIN_POSITIVE)
    };
    differing.map(share).fold(0.0, f32::max)
}

/// Of the proposals for one place, the likeliest stands for all.
fn one_for_each_place(mut all: Vec<Suspect>) -> Vec<Suspect> {
    all.sort_by(|one, other| other.score.total_cmp(&one.score));
    let mut kept = Vec::<Suspect>::new();
    for suspect in all {
        match kept.iter_mut().find(|it| overlap(&it.words, &suspect.words)) {
            Some(first) => first.copy = first.copy.take().or(suspect.copy),
            None => kept.push(suspect),
        }
    }
    kept
}

impl Search<'_> {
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

    /// The models that stand in for the first on what it was trained on, if they are needed.
    fn folds(&self, seen: usize, all: usize, plural: &str, notes: &mut Vec<String>) -> Option<&Folds<'_>> {
        match &self.recorded {
            // A few copies in dev are not worth training again for.
            Some((_, folds)) if self.split == Some(Split::Train) || 2 * seen > all => return Some(folds),
            Some(_) if seen == 0 => {}
            Some(_) => notes.push(format!("the model was trained on copies of {seen} of these {plural}")),
            None => {
                notes.push(format!("the model has no run here; it finds few errors in {plural} that it was trained on"))
            }
        }
        None
    }

    /// Labels stay in the data's own types, and are renamed only to be held against the model's.
    pub(super) fn in_labels<J: Judge>(&self, mut judge: J, decisions: &[Decision], found: &mut Suspects) -> Result<()> {
        let (mut data, levels, renaming) = (judge.read(self.data, self.encoding)?, judge.levels(), judge.renaming());
        let (slots, copies) = (self.slots(&data)?, Copies::of(&data));
        let decided = corrections::apply(decisions, &mut data, &levels);
        found.notes.append(&mut data.notes);
        let alike: HashMap<Id, Vec<_>> =
            data.iter().map(|(it, _)| (it.id(), it)).into_group_map().into_iter().collect();
        let renamed = |example: &J::Example| example.labelling(&levels).renamed(&renaming);
        let used = BTreeSet::from_iter(data.iter().flat_map(|(example, _)| renamed(example).types()));
        let own_types = data.iter().flat_map(|(example, _)| example.labelling(&levels).types()).unique();
        found.names.extend(own_types.map(|label| vec![label]).filter(|name| !found.names.contains(name)).collect_vec());

        let trained_on = self.recorded.as_ref().map(|it| it.0.trained_on()).transpose()?.unwrap_or_default();
        let seen = slots.iter().filter(|(_, id)| trained_on.contains(id)).count();
        let (folds, mut unknown) = (self.folds(seen, slots.len(), J::Example::PLURAL, &mut found.notes), 0);
        let fold = |&(_, id): &(Slot, Id)| folds.filter(|_| trained_on.contains(&id)).map(|it| fold_of(id, it.count));
        for (fold, slots) in &slots.into_iter().sorted_by_key(fold).chunk_by(fold) {
            if let Some((folds, fold)) = folds.zip(fold) {
                judge = J::load(&(folds.model)(fold)?, self.placement)?;
            }
            let slots = slots.collect_vec();
            let examples =
                slots.iter().map(|&((split, place), _)| data[Split::ALL[split]][place].clone()).collect_vec();
            judge.believe(&examples, self.progress, &mut |index, belief| {
                let (example, (slot, id), case) = (&examples[index], slots[index], found.cases.len());
                let (labels, given, mut own) = (example.labelling(&levels), renamed(example), Vec::new());
                let decided = decided.get(&slot).map_or(&[][..], Vec::as_slice);
                let others = alike[&id]
                    .iter()
                    .filter(|it| !it.has_labels_of(example) && it.words().len() == example.words().len());
                let others = others.map(|it| (renamed(it), Some(format!("{}:{}", it.file().display(), it.line_of(0)))));
                for (rival, copy) in others.chain([(belief.ranked[0].clone(), None)]) {
                    for words in given.differences(&rival) {
                        // Data that lacks a type altogether does not mean to label it.
                        let is_foreign = rival.within(&words).iter().any(|span| !used.contains(&span.label));
                        let is_unknown =
                            copy.is_none() && (belief.chances)(&given)[words.clone()].iter().any(|it| it.is_nan());
                        unknown += usize::from(is_unknown);
                        if !is_foreign && !is_unknown && !decided.iter().any(|it| overlap(&it.reviewed, &words)) {
                            let line =
                                example.line_of(labels.within(&words).first().map_or(words.start, |it| it.start));
                            let (score, proposed) =
                                (preference(&belief, &given, &rival, &words), labels.with(&rival, &words));
                            own.push(Suspect { case, words, line, proposed, score, copy: copy.clone() });
                        }
                    }
                }
                if !own.is_empty() {
                    let first = decided.first().map_or_else(|| Some(labels.clone()), |first| first.entry.given.clone());
                    found.ranked.extend(one_for_each_place(own));
                    found.cases.push(Case {
                        entry: copies.entry(example, slot, first),
                        labels: Some(labels),
                        ranked: belief.ranked,
                    });
                }
            })?;
        }
        found
            .notes
            .extend((unknown > 0).then(|| format!("labels that the model lacks, and so can't judge: {unknown}")));
        Ok(())
    }
}

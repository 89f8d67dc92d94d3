//! Which of several models is the best beyond doubt, and by how much.

use itertools::Itertools;

use super::comparison::ModelResults;
use super::contrast::method;
use super::sheet::{Cell, Sheet, SheetColumn, Unit};
use super::spread::Spread;
use crate::data::splits::Split;
use crate::metrics::answers::Paired;
use crate::metrics::bootstrap::{Bootstrap, Resampled, Row};

/// The models of one task, if they all answered the same examples with the same labels.
pub struct Entrants<'a> {
    names: Vec<&'a str>,
    paired: Paired,
}

pub struct Contest<'a> {
    entrants: &'a Entrants<'a>,
    bootstrap: Bootstrap<'a>,
}

impl<'a> Entrants<'a> {
    pub fn new(entries: &'a [ModelResults], names: &[&str]) -> Option<Self> {
        let own = entries.iter().filter(|entry| names.contains(&&*entry.name)).collect_vec();
        own.iter().all(|entry| entry.answers.len() == entry.results.len()).then_some(())?;
        let paired = Paired::new(own.iter().map(|entry| entry.answers.clone()).collect()).ok()?;
        paired.notes.is_empty().then(|| Self { names: own.iter().map(|entry| &*entry.name).collect(), paired })
    }

    pub fn contest(&'a self) -> Contest<'a> {
        Contest { entrants: self, bootstrap: Bootstrap::new(&self.paired) }
    }
}

impl<'a> Contest<'a> {
    /// The models that have the row, the best first.
    fn ranking(&self, row: Row<'a>) -> Vec<(&str, Resampled)> {
        let scores = self
            .entrants
            .names
            .iter()
            .zip(0..)
            .filter_map(|(name, model)| Some((*name, self.bootstrap.f1(model, row)?)));
        scores.sorted_by(|one, other| other.1.value.total_cmp(&one.1.value)).collect()
    }

    /// Whether the best model's lead over every other holds, and is not that of having seen more of the examples.
    pub fn is_decided(&self, row: Row<'a>) -> bool {
        self.entrants.paired.also_in_train().iter().all_equal()
            && self
                .ranking(row)
                .split_first()
                .is_some_and(|(best, rest)| rest.iter().all(|it| best.1.minus(&it.1).holds()))
    }

    /// Each model's micro-F1 with its interval, and its distance from the best.
    pub fn sheet(&self, name: &str, split: Split) -> Sheet {
        let levels =
            self.entrants.paired.models.iter().flatten().flat_map(|run| &run.levels).map(String::as_str).unique();
        let levels = levels.pad_using(1, |_| "").collect_vec();
        let figure = |value: f64| Cell::score(Spread::of([value]), Unit::Percent(1));
        let block = |&level: &&'a str| {
            let ranking = self.ranking((level, ""));
            let row = |(place, (name, own)): (usize, &(&str, Resampled))| {
                let behind = own.minus(&ranking[0].1);
                let p = Cell::score(Spread::of([behind.p]), Unit::Loss);
                let behind = [behind.difference].into_iter().chain(behind.interval).map(figure).chain([p]);
                let behind = behind
                    .map(|cell| if place > 0 { cell } else { Cell::Empty })
                    .filter(|_| self.entrants.names.len() > 1);
                let names = [*name, level].into_iter().filter(|it| !it.is_empty()).map(|it| Cell::Text(it.into()));
                names.chain([own.value].into_iter().chain(own.interval()).map(figure)).chain(behind).collect()
            };
            ranking.iter().enumerate().map(row).collect()
        };
        let mut columns = vec![("", "model"), ("", "level"), ("micro", "F1"), ("micro", "from"), ("micro", "to")];
        columns.retain(|column| column.1 != "level" || !levels[0].is_empty());
        let behind = ["by", "from", "to", "p"].map(|title| ("behind the best", title));
        columns.extend(behind.into_iter().filter(|_| self.entrants.names.len() > 1));
        Sheet {
            name: format!("{name}-intervals"),
            caption: format!("Micro-F1 on {split}. {}", method(&self.bootstrap, &self.entrants.paired)),
            columns: columns.into_iter().map(|(group, title)| SheetColumn::new(group, title)).collect(),
            blocks: levels.iter().map(block).collect(),
        }
    }
}

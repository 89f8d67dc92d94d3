//! One report on any mix of runs and sweeps.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Sweep, SweepRecord};
use crate::data::output::{self, Existing};
use crate::data::splits::Split;
use crate::display::printable;
use crate::report::comparison::{Comparison, ModelResults};
use crate::report::document::ReportWriter;
use crate::report::sheet::Sheet;
use crate::run::{History, Run, Sessions, Status};
use crate::text::Progress;

/// What a report is about.
#[derive(Default)]
pub struct Subjects {
    /// Of each subject, in the order given.
    folders: Vec<PathBuf>,
    names: Vec<String>,
    runs: Vec<(Run, History)>,
    sweeps: Vec<SweepRecord>,
    entries: Vec<ModelResults>,
    notes: Vec<String>,
    split: Option<Split>,
}

/// A sweep and its record; none for a name that is no sweep's.
pub(super) type Named = Option<(SweepRecord, Sweep)>;

/// The sweep of each name, and the split to show. Without a `split`, that is test for sweeps that all have test data,
/// and dev for anything else.
pub(super) fn sweeps_and_split(
    sessions: &Sessions,
    names: &[String],
    split: Option<Split>,
) -> Result<(Vec<Named>, Split)> {
    let read = |name: &String| Sweep::find(sessions, name).map(|sweep| Ok((sweep.read()?, sweep))).transpose();
    let sweeps = names.iter().map(read).collect::<Result<Vec<_>>>()?;
    let has_tests = sweeps.iter().all(|sweep| sweep.as_ref().is_some_and(|it| it.0.plan.test.is_some()));
    Ok((sweeps, split.unwrap_or(if has_tests { Split::Test } else { Split::Dev })))
}

impl Subjects {
    /// Runs are tested here if need be.
    pub fn gather(sessions: &Sessions, names: &[String], split: Option<Split>, progress: Progress) -> Result<Self> {
        let (sweeps, split) = sweeps_and_split(sessions, names, split)?;
        let (mut subjects, mut data) = (Self { split: Some(split), ..Self::default() }, HashSet::new());
        let mut scored = HashSet::new();
        for (name, sweep) in names.iter().zip(sweeps) {
            match sweep {
                Some((record, sweep)) if subjects.admit(&sweep.folder) => {
                    ensure!(split == Split::Dev || record.plan.test.is_some(), "sweep `{name}` has no test data");
                    data.insert((record.plan.task.to_string(), record.plan.data.clone()));
                    subjects.add_sweep((record, &sweep), split, names.len() > 1);
                }
                Some(_) => {}
                None => {
                    let run = sessions.run(name)?;
                    let config = run.config()?;
                    data.insert((config.job.kind.to_string(), config.data));
                    if let Some(mut ids) = run.splits_on_record().and_then(|recorded| recorded.ids(split).ok()) {
                        ids.sort_unstable();
                        scored.insert((config.job.kind.to_string(), ids));
                    }
                    if subjects.admit(&run.folder) {
                        subjects.add_run(sessions, run, split, progress)?;
                    }
                }
            }
        }
        if data.len() > data.iter().map(|(task, _)| task).unique().count() {
            subjects.notes.push("These were not all trained and scored on the same data.".into());
        } else if scored.len() > scored.iter().map(|(task, _)| task).unique().count() {
            subjects.notes.push(format!("These runs did not all hold out the same {split} examples."));
        }
        Ok(subjects)
    }

    /// Names a subject, unless it is here already. Those from different folders may share a name, and get a number.
    fn admit(&mut self, folder: &Path) -> bool {
        if self.folders.iter().any(|known| known == folder) {
            return false;
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut names = [name.to_string()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
        self.names.extend(names.find(|name| !self.names.contains(name)));
        self.folders.push(folder.to_owned());
        true
    }

    fn latest_name(&self) -> String {
        self.names.last().cloned().unwrap_or_default()
    }

    fn add_sweep(&mut self, (mut record, sweep): (SweepRecord, &Sweep), split: Split, has_company: bool) {
        record.name = self.latest_name();
        let other = record.plan.test.as_deref().filter(|_| split == Split::Test);
        for mut entry in record.entries(split, |trial| sweep.run(trial)?.kept_answers(split, other)) {
            if has_company && entry.name != record.name {
                entry.name = format!("{}: {}", record.name, entry.name);
            }
            self.entries.push(entry);
        }
        self.notes.extend(record.notes());
        self.sweeps.push(record);
    }

    fn add_run(&mut self, sessions: &Sessions, run: Run, split: Split, progress: Progress) -> Result<()> {
        let ((history, status), name) = (run.history()?, self.latest_name());
        let mut result = history.best().map(|best| best.dev.clone());
        if split == Split::Test && result.is_some() {
            result = Some(sessions.test(&run, None, progress)?);
        }
        if status != Status::Finished {
            let scores = if result.is_none() { ", and has no scores yet" } else { "" };
            self.notes.push(format!("Run {name} is {status} at step {}{scores}.", history.step));
        }
        let answers =
            result.as_ref().and_then(|it| it.answers.as_deref().cloned()).or_else(|| run.kept_answers(split, None));
        self.entries.push(ModelResults {
            name: name.clone(),
            results: Vec::from_iter(result),
            answers: Vec::from_iter(answers),
        });
        self.runs.push((Run { name, ..run }, history));
        Ok(())
    }

    /// Inside the first subject's own folder.
    pub fn usual_folder(&self) -> PathBuf {
        let first = self.folders.first().cloned().unwrap_or_default();
        first.join(if self.folders.len() == 1 { "report" } else { "comparison" })
    }

    /// Writes the report, and returns its main tables as plain text.
    pub fn report(&self, folder: &Path) -> Result<String> {
        // A report of format 1 has no hashes that would show edits, so it is set aside whole.
        if folder == self.usual_folder() && folder.join(".report-files").exists() {
            std::fs::rename(folder, folder.with_extension("old")).context("cannot set the earlier report aside")?;
        }
        let tables = output::write(folder, Existing::Earlier("report"), |new| self.write(new))?;
        Ok(format!("{tables}report: {}", printable(&folder.to_string_lossy())))
    }

    fn write(&self, folder: &Path) -> Result<String> {
        let mut document = ReportWriter::new(folder, &self.names.join(", "))?;
        self.notes.iter().for_each(|note| document.add_note(note));
        let comparison = Comparison::new(&self.entries, self.split.unwrap_or(Split::Dev));
        document.add_comparison(&comparison)?;
        let mut parts = Vec::new();
        for (record, number) in self.sweeps.iter().zip(1..) {
            let numbered = |name: &str| if self.sweeps.len() == 1 { name.into() } else { format!("{name}-{number}") };
            let [winners, trials] =
                [record.winners(), record.all_trials()].map(|it| Sheet { name: numbered(&it.name), ..it });
            let has_search = record.plan.trials > 0;
            if has_search {
                document.add_sheet(&winners)?;
                document.add_plot(&numbered("trials"), &record.plot())?;
            }
            document.add_sheet(&trials)?;
            parts.push(if has_search { winners.plain() } else { trials.plain() });
        }
        document.add_histories(&self.runs)?;
        document.finish()?;
        parts.extend(comparison.sheets.iter().map(Sheet::plain));
        parts.extend(self.notes.iter().map(|note| printable(note).into_owned()));
        Ok(parts.into_iter().map(|part| part + "\n\n").collect())
    }
}

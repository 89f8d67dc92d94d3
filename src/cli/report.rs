//! The `report` command.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use super::{Cli, output};
use crate::data::splits::Split;
use crate::report::comparison::{Comparison, Entry};
use crate::report::document::Document;
use crate::report::measures::distinct;
use crate::report::words::printable;
use crate::run::{WrongUsage, test_data};

#[derive(clap::Args)]
pub struct Report {
    /// Runs or sweeps
    #[arg(required = true, value_name = "RUN")]
    names: Vec<String>,
    /// The folder to write to [default: `report` in the run's folder; for several, `comparison` in the first one's]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Whose scores to show, dev or test [default: dev]
    #[arg(long)]
    split: Option<Split>,
}

impl Cli {
    pub(super) fn report(&self, Report { names, out, split }: Report) -> Result<()> {
        let (mut runs, mut entries) = (Vec::new(), Vec::new());
        let split = split.unwrap_or(Split::Dev);
        if split == Split::Train {
            return Err(WrongUsage(anyhow!("a report shows dev or test scores; for train use `nomolab eval`")).into());
        }
        for name in distinct(&names) {
            let run = self.sessions.run(name)?;
            let (history, config) = (run.history()?.0, run.config()?);
            let result = match split {
                Split::Test => {
                    let data =
                        test_data(&config.data).with_context(|| format!("the data of `{name}` has no test split"))?;
                    Some(self.sessions.test(&run, data, &output::progress("testing"))?)
                }
                _ => history.best().map(|best| best.dev.clone()),
            };
            entries.push(Entry { name: run.name.clone(), results: Vec::from_iter(result) });
            runs.push((run, history));
        }
        let out = out.unwrap_or_else(|| runs[0].0.folder.join(if runs.len() == 1 { "report" } else { "comparison" }));
        let comparison = Comparison::new(&entries, split);
        let mut document = Document::new(&out, &names.join(", "))?;
        document.add_comparison(&comparison)?;
        document.add_histories(&runs)?;
        document.finish()?;
        let folder = out.to_string_lossy();
        self.format.print(&json!({ "report": folder }), || {
            let tables: String = comparison.sheets.iter().map(|sheet| sheet.plain() + "\n\n").collect();
            format!("{tables}report: {}", printable(&folder))
        })
    }
}

//! The `report` command.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{Cli, output};
use crate::data::splits::Split;
use crate::settings::WrongUsage;

#[derive(clap::Args)]
pub struct Report {
    /// Runs or sweeps
    #[arg(required = true, value_name = "RUN")]
    names: Vec<String>,
    /// The folder to write to [default: `report` in the run's folder; for several, `comparison` in the first one's]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Whose scores to show, dev or test [default: test for sweeps alone, else dev]
    #[arg(long)]
    split: Option<Split>,
}

impl Cli {
    pub(super) fn report(&self, Report { names, out, split }: Report) -> Result<()> {
        if split == Some(Split::Train) {
            return Err(WrongUsage(anyhow!("a report shows dev or test scores; for train use `nomolab eval`")).into());
        }
        let (out, text) = self.lab.report(&names, split, out, &output::progress("testing"))?;
        self.format.print(&json!({ "report": out.to_string_lossy() }), || text)
    }
}

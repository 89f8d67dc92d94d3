//! The `report` command.

use anyhow::Result;

use super::Cli;

#[derive(clap::Args)]
pub struct Report {
    run: String,
}

impl Cli {
    pub(super) fn report(&self, report: Report) -> Result<()> {
        self.summarize(&self.sessions.run(&report.run)?)
    }
}

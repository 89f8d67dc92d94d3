//! The `export` command.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Cli;
use crate::model::{Bits, Placement, Stored};
use crate::report::words::printable;
use crate::settings::{DeviceChoice, Precision};

#[derive(clap::Args)]
pub struct Export {
    run: String,
    /// A new or empty folder [default: the run's name with -model]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Store the weights in 16 bits
    #[arg(long)]
    half: bool,
}

impl Cli {
    pub(super) fn export(&self, Export { run, out, half }: Export) -> Result<()> {
        let run = self.sessions.run(&run)?;
        let out = out.unwrap_or_else(|| format!("{}-model", run.name).into());
        let is_free = !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_free, "{} exists; give --out a new or empty folder", out.display());
        let placement = Placement { device: DeviceChoice::Cpu, precision: Precision::F32 };
        let (model, tokenizer) = self.sessions.model(run.folder.to_str())?.load(placement)?;
        Stored::create(&out, &model.config, &tokenizer)?;
        Stored::save_weights(&out, &model, if half { Bits::Sixteen } else { Bits::ThirtyTwo })?;
        let folder = out.to_string_lossy();
        self.format.print(&json!({ "run": run.name, "model": folder }), || format!("wrote {}", printable(&folder)))
    }
}

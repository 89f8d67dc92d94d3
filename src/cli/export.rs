//! The `export` command.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Cli, output};
use crate::Bits;
use crate::data::hub::{Destination, Visibility};
use crate::display::printable;
use crate::lab::ExportOptions;

#[derive(clap::Args)]
pub struct Export {
    run: String,
    /// A new or empty folder [default: the run's name with -model; with --push, none is kept]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Store the weights in 16 bits
    #[arg(long)]
    half: bool,
    /// Upload to this private repository on the Hugging Face Hub, with the token of HF_TOKEN or `hf auth login`
    #[arg(long, value_name = "OWNER/NAME")]
    push: Option<Destination>,
    /// Let everyone see the uploaded model
    #[arg(long, requires = "push")]
    public: bool,
    /// Allow a model that holds its training documents, as one of --kernel rbf does
    #[arg(long)]
    with_documents: bool,
}

impl Cli {
    pub(super) fn export(&self, Export { run, out, half, push, public, with_documents }: Export) -> Result<()> {
        let run = self.lab.sessions.run(&run)?;
        let scratch = (out.is_none() && push.is_some()).then(tempfile::tempdir).transpose()?;
        let out = out.or(scratch.as_ref().map(|scratch| scratch.path().into()));
        let out = out.unwrap_or_else(|| format!("{}-model", run.name).into());
        let bits = if half { Bits::Sixteen } else { Bits::ThirtyTwo };
        let options = ExportOptions { bits, id: push.as_ref().map(Destination::id), with_documents };
        for warning in self.lab.export(&run, &out, options)? {
            output::note(&warning);
        }
        let wanted = if public { Visibility::Public } else { Visibility::Private };
        let pushed = push.map(|destination| destination.upload(&out, wanted)).transpose()?;
        let (url, is_private) = pushed.map(|(url, visibility)| (url, visibility == Visibility::Private)).unzip();
        let folder = scratch.is_none().then(|| out.to_string_lossy());
        self.format.print(&json!({ "run": run.name, "model": folder, "url": url, "private": is_private }), || {
            let wrote = folder.iter().map(|folder| format!("wrote {}", printable(folder)));
            let audience = if is_private == Some(true) { "private" } else { "public" };
            let pushed = url.iter().map(|url| format!("pushed to {}, which is {audience}", printable(url)));
            wrote.chain(pushed).collect::<Vec<_>>().join("\n")
        })
    }
}

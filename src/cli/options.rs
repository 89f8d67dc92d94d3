//! The groups of options that several commands take.

use std::path::PathBuf;

use clap::Args;

use crate::settings::{Encoding, Overrides};

#[derive(Args)]
pub struct TrainingOptions {
    /// The run's name [default: the task and a number]
    #[arg(long)]
    pub name: Option<String>,
    /// A TOML file of settings, or a preset (`thesis`; for entities also `greek-legal-ner`; for topics `glc`, `glc-bag` and `plain-bag`); flags override it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub showing: Showing,
    #[command(flatten)]
    pub settings: Box<Overrides>,
}

#[derive(Args, Clone, Copy)]
pub struct Showing {
    /// Log lines and stay in the foreground, instead of opening the workbench
    #[arg(long)]
    pub plain: bool,
    /// Train in the background and return at once
    #[arg(long, conflicts_with_all = ["plain", "in_process"])]
    pub detach: bool,
    /// Train in the workbench's own process, so that quitting stops the run
    #[arg(long)]
    pub in_process: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Input {
    /// Encoding of text without a byte-order mark
    #[arg(long, default_value_t = Encoding::Utf8, value_name = "NAME")]
    pub encoding: Encoding,
}

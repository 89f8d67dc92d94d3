//! The groups of options that several commands take.

use std::path::PathBuf;

use clap::Args;

use crate::settings::{Count, DeviceChoice, Encoding, Overrides, Precision};

#[derive(Args)]
pub struct TrainingOptions {
    /// The run's name [default: the task and a number]
    #[arg(long)]
    pub name: Option<String>,
    /// Go on with the run of this name if there is one, so that the command is safe to repeat
    #[arg(long, requires = "name")]
    pub resume: bool,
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

/// What may change when a run is resumed.
#[derive(Args, Clone, Copy, Default, PartialEq)]
pub struct Changes {
    /// Move the run to this device
    #[arg(long)]
    device: Option<DeviceChoice>,
    /// Change the number format of matrix products
    #[arg(long, value_name = "FORMAT")]
    precision: Option<Precision>,
    /// Extend the run to this many steps in all
    #[arg(long, value_name = "N", group = "length")]
    steps: Option<u64>,
    /// Extend it to this many passes over the data
    #[arg(long, value_name = "N", group = "length")]
    epochs: Option<f64>,
    /// Extend it to this many tokens
    #[arg(long, value_name = "N", group = "length")]
    tokens: Option<Count>,
}

impl From<Changes> for Overrides {
    fn from(Changes { device, precision, steps, epochs, tokens }: Changes) -> Self {
        Self { device, precision, steps, epochs, tokens, ..Self::default() }
    }
}

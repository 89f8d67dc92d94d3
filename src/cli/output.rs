//! Results to standard output; notes, progress and errors to standard error.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::display::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    Text,
    Json,
}

impl OutputFormat {
    pub fn print(self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        line(&if self == Self::Json { serde_json::to_string(json)? } else { text() })
    }
}

pub fn line(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Says something on standard error. A terminal that has gone is no reason to fail.
pub fn note(message: &str) {
    for line in message.lines() {
        writeln!(io::stderr(), "{}", printable(line)).ok();
    }
}

/// A bar that shows on a terminal only, and goes when it is dropped.
pub fn progress(label: &'static str) -> impl Fn(u64, u64) -> Result<()> + Sync {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent}%").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_message(label).with_finish(ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
        Ok(())
    }
}

//! The bad lines of a file, named all at once.

use anyhow::{Error, Result, bail};
use itertools::Itertools;

/// Past these, a file is of another kind, and reading on would tell nothing.
const MOST: usize = 20;

#[derive(Default)]
pub struct Faults(Vec<Error>);

impl Faults {
    /// Keeps a line's error for later. Fails once there are too many.
    pub fn note(&mut self, line: Result<()>) -> Result<()> {
        self.0.extend(line.err());
        if self.0.len() > MOST { self.finish() } else { Ok(()) }
    }

    pub fn finish(&mut self) -> Result<()> {
        let mut faults = std::mem::take(&mut self.0);
        let listed = || faults.iter().take(MOST).map(|fault| format!("{fault:#}")).join("\n");
        match faults.len() {
            0 | 1 => faults.pop().map_or(Ok(()), Err),
            count @ ..=MOST => bail!("{count} lines cannot be read:\n{}", listed()),
            _ => bail!("more than {MOST} lines cannot be read; the first are:\n{}", listed()),
        }
    }
}

//! Gives a run a process of its own, which outlives the terminal.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Run, Sessions, Status, checkpoints};

/// The hidden subcommand that such a process runs.
pub const BACKGROUND_COMMAND: &str = "work";

/// The interpreter and the script that start this program, where it is no binary of its own.
pub static PROGRAM: OnceLock<(OsString, OsString)> = OnceLock::new();

/// Starts this program again, out of reach of the terminal's Ctrl-C and hang-up, with its errors going to `log`.
pub fn spawn_detached(arguments: &[&OsStr], log: &Path) -> Result<Child> {
    let (interpreter, script) = PROGRAM.get().cloned().unzip();
    Command::new(interpreter.map_or_else(|| std::env::current_exe().map(OsString::from), Ok)?)
        .args(script)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(log)?)
        .process_group(0)
        .spawn()
        .context("cannot start a background process")
}

impl Run {
    /// Has `start` give the run a worker. A new run is waited for until it has read its data, and if that fails, it is
    /// removed.
    pub(crate) fn begin<T>(&self, start: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_new =
            self.journal().metadata().is_ok_and(|file| file.len() == 0) && checkpoints::fingerprint(self).is_none();
        let (worker, has_read) = (start()?, || !is_new || self.splits().exists());
        while self.is_live() && !has_read() {
            thread::sleep(Duration::from_millis(5));
        }
        if let (false, (history, Status::Failed)) = (has_read(), self.recent()?) {
            fs::remove_dir_all(&self.folder).with_context(|| format!("cannot remove {}", self.folder.display()))?;
            bail!(history.reason.unwrap_or_default());
        }
        Ok(worker)
    }

    /// Starts or resumes the run in the background, and returns once its worker has taken it.
    pub(crate) fn start_in_background(&self, sessions: &Sessions) -> Result<()> {
        // Fails here, with the right words, if the run is taken or can't be written.
        drop(self.claim()?);
        let journal_size = || self.journal().metadata().map_or(0, |file| file.len());
        let (before, log) = (journal_size(), self.control().join("stderr.log"));
        let sessions = std::path::absolute(&sessions.folder)?;
        let arguments =
            [BACKGROUND_COMMAND.as_ref(), self.folder.as_os_str(), "--sessions".as_ref(), sessions.as_os_str()];
        let mut process = spawn_detached(&arguments, &log)?;
        loop {
            let has_exited = process.try_wait()?.is_some();
            if journal_size() != before {
                thread::spawn(move || process.wait());
                return Ok(());
            }
            if has_exited {
                bail!("the background process could not take the run: {}", fs::read_to_string(&log)?.trim());
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

//! Waiting for a busy server or for another process, with a note to the user.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// How often a busy server is asked again.
const RETRIES: u32 = 5;
/// The Hub's rate limits start again every five minutes.
const LONGEST_WAIT: u64 = 600;

static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// From now on downloads draw no progress bar and print no notes, for a caller that has taken over the terminal.
pub fn hide_progress() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

pub fn note(message: &str) {
    if !IS_QUIET.load(Ordering::Relaxed) {
        writeln!(io::stderr(), "{message}").ok();
    }
}

pub fn byte_bar(label: String) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = if IS_QUIET.load(Ordering::Relaxed) { ProgressBar::hidden() } else { ProgressBar::no_length() };
    Ok(bar.with_style(style).with_message(label))
}

/// Sleeps for the seconds that a busy server asked for, or else longer at each retry. False if it is time to give up.
pub fn before_retry(retries: u32, asked: Option<u64>) -> bool {
    let seconds = asked.unwrap_or(1 << retries);
    let is_worth_it = retries < RETRIES && seconds <= LONGEST_WAIT;
    if is_worth_it {
        note(&format!("the server is busy; trying again in {seconds} s"));
        std::thread::sleep(Duration::from_secs(seconds));
    }
    is_worth_it
}

/// Takes the lock for `work`, however long another process holds it. Some network file systems have no locks.
pub fn lock(path: &Path, work: &str) -> io::Result<Option<File>> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = File::create(path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            note(&format!("waiting for another process, which is {work}"));
            file.lock()?;
        }
        Err(TryLockError::Error(_)) => return Ok(None),
    }
    Ok(Some(file))
}

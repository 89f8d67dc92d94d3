//! Requests to a worker, and its heartbeat. All go through the run's folder, so no port is opened,
//! and any machine that shares the disk can take part.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::data::lock;
use crate::ranks::this_machine;

const BEAT: Duration = Duration::from_secs(2);
/// Another machine's worker is taken for dead after this long; it allows for caches and for clocks that differ.
const SILENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Running,
    Paused,
    Stopped,
    Finished,
    Failed,
    /// Its worker ended without recording why.
    Dead,
}

impl Status {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Holds until it is withdrawn.
    Pause,
    Stop,
    Save,
    Snapshot,
}

/// The right to write a run. While it is held, the run is live.
pub struct Claim {
    pub(super) run: Run,
    heartbeat: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Run {
    fn request_file(&self, request: Request) -> PathBuf {
        self.control().join(format!("{request:?}").to_lowercase())
    }

    pub(crate) fn request(&self, request: Request) -> Result<()> {
        fs::write(self.request_file(request), "").with_context(|| format!("cannot reach run `{}`", self.name))
    }

    pub(crate) fn withdraw(&self, request: Request) -> Result<()> {
        match fs::remove_file(self.request_file(request)) {
            Err(error) if error.kind() != ErrorKind::NotFound => bail!("cannot reach run `{}`: {error}", self.name),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_requested(&self, request: Request) -> bool {
        self.request_file(request).exists()
    }

    /// Locked by the worker, who keeps writing its machine's name and its process there, and empties it on leaving.
    fn heartbeat(&self) -> PathBuf {
        self.control().join("heartbeat")
    }

    /// Opened afresh, since that is when a network file system shows what another machine wrote.
    fn last_beat(&self) -> Option<SystemTime> {
        File::open(self.heartbeat()).and_then(|file| file.metadata()?.modified()).ok()
    }

    /// Where a lock can't tell, the heartbeat has to: from another machine, and on a disk without locks.
    fn is_beating(&self, has_locks: bool) -> bool {
        let text = fs::read_to_string(self.heartbeat()).unwrap_or_default();
        let (machine, process) = text.split_once('\n').unwrap_or((&text, ""));
        let is_running = || !has_locks && !process.is_empty() && Path::new("/proc").join(process).exists();
        let is_fresh = || self.last_beat().is_some_and(|beat| beat.elapsed().unwrap_or_default() < SILENCE);
        !machine.is_empty() && (machine != this_machine() || is_running()) && is_fresh()
    }

    pub fn is_live(&self) -> bool {
        let is_held = lock::is_held(&self.heartbeat());
        is_held == Some(true) || self.is_beating(is_held.is_some())
    }

    /// Waits until a worker on another machine either beats or is taken for dead.
    pub(super) fn outwait_silence(&self) {
        let beat = self.last_beat();
        while self.is_beating(true) && self.last_beat() == beat {
            thread::sleep(BEAT / 4);
        }
    }

    pub(crate) fn claim(&self) -> Result<Claim> {
        let unwritable = || format!("cannot write to run `{}`", self.name);
        // Copies made by git or an archiver may lack the empty folders.
        for folder in [self.control(), self.checkpoints(), self.model()] {
            fs::create_dir_all(folder).with_context(unwritable)?;
        }
        let file =
            File::options().write(true).create(true).truncate(false).open(self.heartbeat()).with_context(unwritable)?;
        let is_taken = lock::take(&file).with_context(unwritable)?;
        if is_taken == Some(false) || self.is_beating(is_taken.is_some()) {
            bail!("run `{0}` is already training; watch it with `nomolab attach {0}`", self.name);
        }
        [Request::Pause, Request::Stop, Request::Save, Request::Snapshot]
            .into_iter()
            .try_for_each(|stale| self.withdraw(stale))?;

        let (machine, journal) = (format!("{}\n{}", this_machine(), std::process::id()), self.journal());
        file.set_len(0).and_then(|()| file.write_all_at(machine.as_bytes(), 0)).with_context(unwritable)?;
        let (leaving, wait) = mpsc::channel();
        let beat = move || {
            // A missed beat is no reason to stop training; a disk in real trouble shows in the journal.
            while wait.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                file.write_all_at(machine.as_bytes(), 0).and_then(|()| file.sync_data()).ok();
                // NFS would keep both from other machines for half a minute.
                File::open(&journal).and_then(|journal| journal.sync_data()).ok();
            }
            file.set_len(0).ok();
        };
        let thread = thread::Builder::new().name("heartbeat".into()).spawn(beat)?;
        Ok(Claim { run: self.clone(), heartbeat: Some((leaving, thread)) })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((leaving, thread)) = self.heartbeat.take() {
            drop(leaving);
            thread.join().ok();
        }
    }
}

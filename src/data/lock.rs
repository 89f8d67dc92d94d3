//! Locks on files, which show whether a writer is still running.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether the lock could be taken. It lasts while `file` is open.
pub fn take(file: &File) -> io::Result<bool> {
    // A viewer holds the lock for an instant when it looks.
    for _ in 0..20 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            locked => return Ok(locked.map(|()| true)?),
        }
    }
    Ok(false)
}

//! Locks on files, which show whether a writer is still running.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

/// What a call for a lock gave; none on a file system without locks, such as Lustre mounted without `flock`.
fn where_possible(result: io::Result<()>) -> io::Result<Option<()>> {
    match result {
        Err(error) if [libc::ENOSYS, libc::ENOLCK, libc::EOPNOTSUPP].map(Some).contains(&error.raw_os_error()) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// None where there are no locks.
pub fn is_held(path: &Path) -> Option<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => Some(true),
        Ok(Err(TryLockError::Error(_))) => None,
        _ => Some(false),
    }
}

/// Whether the lock could be taken; none where there are no locks. It lasts while `file` is open.
pub fn take(file: &File) -> io::Result<Option<bool>> {
    // A viewer holds the lock for an instant when it looks.
    take_within(file, Duration::from_millis(200))
}

fn take_within(file: &File, patience: Duration) -> io::Result<Option<bool>> {
    const PAUSE: Duration = Duration::from_millis(10);
    for _ in 0..patience.div_duration_f32(PAUSE) as u32 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
            locked => return Ok(where_possible(locked.map_err(Into::into))?.map(|()| true)),
        }
    }
    Ok(Some(false))
}

/// Takes the lock, however long that takes, if there are locks.
pub fn wait_for(file: &File) -> io::Result<()> {
    where_possible(file.lock()).map(drop)
}

/// Waits some seconds for a turn in `folder`, which lasts until the result is dropped. There is none on NFS, or where
/// another program keeps the folder locked.
pub fn turn_in(folder: &Path) -> Option<File> {
    let folder = File::open(folder).ok()?;
    take_within(&folder, Duration::from_secs(10)).ok()??.then_some(folder)
}

//! The workbench.

use crate::run::{Run, Sessions, Worker};

/// Opens the workbench on `run`, or else on the most recent run. `worker` trains that run in this process.
pub fn open(_sessions: Sessions, _run: Option<Run>, worker: Option<Worker>) -> anyhow::Result<()> {
    worker.map_or(Ok(()), Worker::join)
}

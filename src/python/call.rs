//! Work that Python waits for: without the GIL, and open to Ctrl-C.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::display::printable;
use crate::settings::WrongUsage;
use crate::{Lab, ranks};

pyo3::create_exception!(nomolab, Error, PyException, "What makes the command fail, with its message.");
pyo3::create_exception!(nomolab, UsageError, Error, "What makes the command exit with status 2.");

pub fn exception(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    if error.is::<WrongUsage>() { UsageError::new_err(message) } else { Error::new_err(message) }
}

pub fn choice<T: ValueEnum>(keyword: &str, name: &str) -> PyResult<T> {
    T::from_str(name, false).map_err(|_| {
        let names = T::value_variants().iter().filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()));
        UsageError::new_err(format!("{keyword} is {name:?}; it must be one of {}", { names }.join(", ")))
    })
}

/// The folder of runs, which stays the same when Python changes its own.
pub fn lab(sessions: Option<PathBuf>) -> PyResult<Lab> {
    let folder = sessions.or_else(|| std::env::var_os("NOMOLAB_SESSIONS").map(PathBuf::from));
    Ok(Lab::new(std::path::absolute(folder.unwrap_or("sessions".into()))?))
}

enum Message {
    Note(String),
    Done(Result<String>),
}

/// The work's side of a call.
pub struct Call {
    messages: Sender<Message>,
    pub interrupt: Arc<AtomicBool>,
}

impl Call {
    pub fn note(&self, note: &str) {
        self.messages.send(Message::Note(note.into())).ok();
    }

    pub fn proceed(&self) -> Result<()> {
        ensure!(!self.interrupt.load(Ordering::Relaxed), "interrupted");
        Ok(())
    }
}

/// What Ctrl-C does, besides telling the work to stop.
#[derive(PartialEq)]
pub enum OnInterrupt {
    Return,
    /// So that a run is saved. A second one returns.
    Wait,
}

/// A forked process has none of its parent's threads, so it gets a pool of its own.
fn pool() -> Result<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut known, process) = (POOL.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, pool)) = known.filter(|(owner, _)| *owner == process) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().num_threads(ranks::allowed_threads(1).unwrap_or(0)).build()?;
    Ok(known.insert((process, Box::leak(Box::new(pool)))).1)
}

/// Has `work` done with what `lock` guards, and returns its JSON as objects. Its notes go to `sys.stderr`.
pub fn call<'py, T: Send + 'static>(
    py: Python<'py>,
    (lock, on_interrupt): (Arc<Mutex<T>>, OnInterrupt),
    work: impl FnOnce(&mut T, &Call) -> Result<String> + Send + 'static,
) -> PyResult<Bound<'py, PyAny>> {
    let ((messages, mut inbox), interrupt, pool) =
        (channel(), Arc::<AtomicBool>::default(), pool().map_err(exception)?);
    let call = Call { messages, interrupt: interrupt.clone() };
    // A thread of the pool must not wait for the lock: it may have the holder's work on its stack.
    std::thread::Builder::new().spawn(move || {
        let guarded = &mut *lock.lock().unwrap_or_else(PoisonError::into_inner);
        call.messages.send(Message::Done(ranks::caught(|| pool.install(|| work(guarded, &call))))).ok();
    })?;
    let mut raised = None;
    loop {
        let inbox = &mut inbox;
        let said = match py.detach(move || inbox.recv_timeout(Duration::from_millis(20))) {
            Ok(Message::Done(_)) if let Some(raised) = raised => return Err(raised),
            Ok(Message::Done(json)) => return py.import("json")?.call_method1("loads", (json.map_err(exception)?,)),
            Ok(Message::Note(note)) => say(py, &note),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => return Err(exception(anyhow!("the work ended without a word"))),
        };
        if let Err(error) = said.and_then(|()| py.check_signals()) {
            interrupt.store(true, Ordering::Relaxed);
            if on_interrupt == OnInterrupt::Return || raised.is_some() {
                return Err(error);
            }
            raised = Some(error);
        }
    }
}

/// A stream that is closed or missing is no reason to fail.
pub fn say(py: Python, note: &str) -> PyResult<()> {
    let lines = note.lines().map(printable).join("\n") + "\n";
    match py.import("sys")?.getattr("stderr")?.call_method1("write", (lines,)) {
        Err(error) if !error.is_instance_of::<PyException>(py) => Err(error),
        _ => Ok(()),
    }
}

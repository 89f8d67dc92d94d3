//! What signals do to a command.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Instant;

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};

use crate::data::output;

/// Makes a write past `ulimit -f` an error like that of a full disk, where it would kill the process.
pub fn fail_oversized_writes() -> Result<()> {
    Ok(flag::register(SIGXFSZ, Arc::default()).map(drop)?)
}

/// For a command that writes a result: a signal ends it as usual, once what is half written is gone.
pub fn abandon_output_on_signals() -> Result<()> {
    let hang_up = io::stderr().is_terminal().then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in &mut signals {
            output::abandon(|| drop(low_level::emulate_default_handler(signal)));
        }
    })?;
    Ok(())
}

/// A flag that signals set, so that the worker saves first. A second Ctrl-C does not wait for that.
pub fn interrupt_on_signals() -> Result<Arc<AtomicBool>> {
    let interrupt = Arc::new(AtomicBool::new(false));
    let mut presses = Signals::new([SIGINT])?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        let mut first = None;
        // `timeout` and other wrappers send one signal twice.
        if presses.forever().any(|_| first.get_or_insert_with(Instant::now).elapsed().as_millis() > 300) {
            low_level::exit(130);
        }
    })?;
    // Schedulers warn of a time limit with the last two.
    for signal in [SIGINT, SIGTERM, SIGUSR1, SIGXCPU] {
        flag::register(signal, interrupt.clone())?;
    }
    // Under nohup, or in the background, a hang-up must be ignored.
    flag::register(SIGHUP, if io::stderr().is_terminal() { interrupt.clone() } else { Arc::default() })?;
    Ok(interrupt)
}

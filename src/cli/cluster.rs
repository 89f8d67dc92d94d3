//! A command under `mpirun` or a scheduler.

use anyhow::{Result, anyhow, ensure};

use super::{output, signals};
use crate::settings::WrongUsage;
use crate::{ranks, run};

/// Carries out `command` with the threads that the job allows. If it `trains` on several ranks, only the first does,
/// and the others help with its runs.
pub fn on_first_rank(trains: bool, command: impl FnOnce() -> u8) -> Result<u8> {
    if let Some(threads) = ranks::allowed_threads(if trains { ranks::join(output::note)? } else { 1 }) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    }
    let ranks = ranks::world();
    let status = if ranks.rank == 0 {
        let status = command();
        run::dismiss().map(|()| status)?
    } else {
        let interrupt = signals::interrupt_on_signals()?;
        super::in_pool(|| run::assist(&interrupt)).map(|()| 0)?
    };
    ranks.leave();
    Ok(status)
}

/// A background process leaves the terminal, but not the job.
pub fn check_detaching() -> Result<()> {
    ensure!(
        !ranks::world().are_several(),
        WrongUsage(anyhow!("ranks can't --detach; put the launcher in the background"))
    );
    if let Ok(job) = std::env::var("SLURM_JOB_ID") {
        output::note(&format!(
            "training ends when Slurm's job {job} does; in a script, wait for it with `nomolab attach`"
        ));
    }
    Ok(())
}

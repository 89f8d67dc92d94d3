//! One run on several ranks. The first carries out the user's command, and calls on the others for each network that it
//! trains. They read the run's folder once it has prepared that, and write nothing there.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::workspace::OpenRun;
use super::{Run, Sessions};
use crate::metrics::Evaluation;
use crate::model::Trained;
use crate::ranks::{self, Ranks, caught};
use crate::task::Prepared;
use crate::train::{Learner, Observer, Position, Step, train};

#[derive(Serialize, Deserialize)]
struct Call {
    run: PathBuf,
    sessions: PathBuf,
}

/// Calls on the other ranks, and does the first one's `work`.
pub fn lead(ranks: &Ranks, open: &OpenRun, work: impl FnOnce() -> Result<()>) -> Result<()> {
    if !ranks.are_several() {
        return work();
    }
    ranks
        .gather(&Some(Call { run: open.run.folder.clone(), sessions: std::path::absolute(&open.sessions.folder)? }))?;
    let result = caught(work);
    ranks.part(&result);
    result
}

/// Tells the other ranks that there is nothing more to train.
pub fn dismiss() -> Result<()> {
    ranks::world().gather(&None::<Call>).map(drop)
}

/// All that a rank other than the first does. The first reports its failures.
pub fn assist(interrupt: &Arc<AtomicBool>) -> Result<()> {
    let ranks = ranks::world();
    while let Some(Call { run, sessions }) = ranks.gather(&None)?.swap_remove(0) {
        // The device must outlast the others' work with it.
        let mut kept = None;
        let result = caught(|| {
            let run = Run::at(&run)
                .with_context(|| format!("it cannot see {}; all ranks need the same disk", run.display()))?;
            let (config, sessions) = (run.config()?, Sessions { folder: sessions });
            let open =
                OpenRun { run, sessions, journal: None, interrupt: interrupt.clone(), reported: Default::default() };
            let Prepared { learner, position, cadence } = kept.insert(config.job.task.prepare(config.inputs(), &open)?);
            meet(ranks, &mut **learner, position)?;
            train(&mut **learner, *cadence, position, &mut Assistant(&open))
        });
        ranks.part(&result);
    }
    Ok(())
}

/// Makes sure that all ranks start alike, and joins their learners.
pub fn meet(ranks: &'static Ranks, learner: &mut dyn Learner, position: &Position) -> Result<()> {
    if !ranks.are_several() {
        return Ok(());
    }
    let outline = learner.outline();
    let all = ranks.gather(&(outline.device, (learner.fingerprint(), position.clone(), outline.steps)))?;
    // A description starts with the kind of device, and ends with the number format.
    let kind = |device: &str| [device.split(' ').next(), device.rsplit(' ').next()].map(|word| word.map(String::from));
    let (first_device, first_start) = &all[0];
    for (rank, ((device, start), machine)) in all.iter().zip(&ranks.machines).enumerate() {
        ensure!(start == first_start, "rank {rank} on {machine} sees other data or checkpoints than rank 0");
        ensure!(
            kind(device) == kind(first_device),
            "rank {rank} on {machine} has {device}, and rank 0 {first_device}; give --device and --precision"
        );
    }
    learner.join(ranks)
}

/// It records nothing, and heeds only signals.
struct Assistant<'a>(&'a OpenRun);

impl Observer for Assistant<'_> {
    fn proceed(&self) -> Result<()> {
        self.0.proceed()
    }

    fn stepped(&mut self, _: Step, _: &mut dyn Learner) -> Result<()> {
        Ok(())
    }

    fn noted(&mut self, _: String) -> Result<()> {
        Ok(())
    }

    fn evaluated(&mut self, _: u64, _: Evaluation, _: bool, _: &mut dyn Learner) -> Result<()> {
        Ok(())
    }

    fn wants_rest(&self, _: u64) -> bool {
        false
    }

    fn rest(&mut self, _: &Position, _: &dyn Trained) -> Result<()> {
        Ok(())
    }
}

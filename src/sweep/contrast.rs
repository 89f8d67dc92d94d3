//! Two runs or sweeps against each other.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::subjects::{Named, sweeps_and_split};
use super::{Stage, Trial};
use crate::data::splits::Split;
use crate::metrics::answers::{Answers, Paired};
use crate::report::contrast::Contrast;
use crate::run::Sessions;
use crate::text::Progress;

/// A sweep stands for the repeats of its model. Without a `split`, it is chosen as in reports.
pub fn contrast(sessions: &Sessions, names: [&str; 2], split: Option<Split>, progress: Progress) -> Result<Contrast> {
    let (sweeps, split) = sweeps_and_split(sessions, &names.map(String::from), split)?;
    ensure!(split != Split::Train, "models are compared on dev or on test");
    let answers = |(name, sweep): (&str, Named)| -> Result<Vec<Answers>> {
        let Some((record, sweep)) = sweep else {
            return Ok(vec![sessions.answers(&sessions.run(name)?, split, None, progress)?]);
        };
        let models = record.entries(split, |_| None).into_iter().map(|entry| entry.name).collect_vec();
        ensure!(
            models.len() == 1,
            "sweep `{name}` has several models ({}); `nomolab report {name}` compares those",
            models.join(", ")
        );
        let repeats = record.trials.iter().filter(|it| it.stage == Stage::Repeat && it.merit().is_some()).collect_vec();
        ensure!(!repeats.is_empty(), "sweep `{name}` has finished no repeat yet");
        let of_trial = |trial: &Trial| {
            let run = sweep.run(trial).with_context(|| format!("run `{}` of sweep `{name}` is gone", trial.run))?;
            sessions.answers(&run, split, record.plan.test.as_deref(), progress)
        };
        repeats.into_par_iter().map(of_trial).collect()
    };
    let models = names.into_iter().zip(sweeps).map(answers).collect::<Result<_>>()?;
    let paired = Paired::new(models).with_context(|| format!("cannot compare {} with {}", names[0], names[1]))?;
    Contrast::new(names.map(String::from), split, &paired)
}

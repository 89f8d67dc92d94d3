//! Carries a sweep out, one run at a time. Each step is recorded before the next, so a kill loses nothing finished.

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::plan::Sampler;
use super::{Assignment, Plan, Stage, Sweep, SweepRecord, Trial, TrialOutcome};
use crate::data::lock;
use crate::run::{Run, Sessions, Status, check_name, spawn_detached};
use crate::train::Diverged;

/// Trains the run of the record's last trial until it ends. The error is why it failed.
type Train<'a> = &'a dyn Fn(&SweepRecord, &Run) -> Result<()>;

/// Holds the lock that lets one process run a sweep.
pub struct Sweeper {
    pub sessions: Sessions,
    pub sweep: Sweep,
    pub record: SweepRecord,
    _lock: File,
}

fn lock(sweep: &Sweep) -> Result<File> {
    let unwritable = || format!("cannot write to {}", sweep.folder.display());
    let file = fs::create_dir_all(&sweep.folder).and_then(|()| File::create(sweep.lock())).with_context(unwritable)?;
    let is_taken = lock::take(&file).with_context(unwritable)?;
    ensure!(
        is_taken != Some(false),
        "sweep `{0}` is already running; `nomolab report {0}` shows how far it is",
        sweep.name
    );
    Ok(file)
}

impl Sweeper {
    /// Makes the sweep once its plan has passed every check, or takes up the one of that name and plan.
    pub fn start(sessions: &Sessions, name: &str, plan: Plan) -> Result<Self> {
        check_name(name).and_then(|()| check_name(&format!("{name}-trial-00000"))).context("choose another --name")?;
        let sweep = Sweep { name: name.into(), folder: std::path::absolute(sessions.folder.join(name))? };
        if !sweep.has_record() {
            let mut held = fs::read_dir(&sweep.folder).into_iter().flatten().flatten();
            let is_free = held.all(|entry| entry.file_name().as_encoded_bytes().starts_with(b"sweep."));
            ensure!(is_free, "{} exists and is no sweep; choose another --name", sweep.folder.display());
            plan.check(sessions)?;
            let _lock = lock(&sweep)?;
            if !sweep.has_record() {
                sweep.write(&SweepRecord::new(name, plan.clone()))?;
            }
        }
        let sweeper = Self::resume(sweep)?;
        ensure!(
            sweeper.record.plan == plan,
            "a sweep named `{name}` exists with other settings or data; \
             continue that one with `nomolab resume {name}`, or choose another --name"
        );
        Ok(sweeper)
    }

    pub fn resume(sweep: Sweep) -> Result<Self> {
        let (_lock, record) = (lock(&sweep)?, sweep.read_as_written()?);
        if let Some(run) = record.unfinished().and_then(|trial| sweep.run(trial)).filter(Run::is_live) {
            bail!("sweep `{}` is already running: its run `{}` is training", sweep.name, run.name);
        }
        let folder = sweep.folder.parent().context("a sweep lies in the folder of its runs")?.to_owned();
        Ok(Self { sessions: Sessions { folder }, sweep, record, _lock })
    }

    /// Hands the sweep to a process that outlives the terminal, and returns once that has taken it.
    pub fn detach(self) -> Result<Status> {
        let (sweep, log) = (self.sweep.clone(), self.sweep.log());
        drop(self);
        let mut process = spawn_detached(&["resume".as_ref(), sweep.folder.as_os_str()], &log)?;
        loop {
            let (exit, status) = (process.try_wait()?, sweep.read()?.status);
            ensure!(exit.is_none_or(|exit| exit.success()), "the sweep failed: {}", fs::read_to_string(&log)?.trim());
            if exit.is_some() || status == Status::Running {
                thread::spawn(move || process.wait());
                return Ok(status);
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Goes on until the sweep is finished, one of its runs is stopped, or something other than divergence goes wrong.
    /// `concluded` is called each time that the record's last trial gets its outcome.
    pub fn carry_out(&mut self, train: Train, concluded: fn(&SweepRecord)) -> Result<()> {
        self.record.status = Status::Running;
        let result = self.work(train, concluded);
        self.record.status = *result.as_ref().unwrap_or(&Status::Failed);
        result.and(self.sweep.write(&self.record))
    }

    fn work(&mut self, train: Train, concluded: fn(&SweepRecord)) -> Result<Status> {
        loop {
            self.prune()?;
            let trial = match self.record.unfinished() {
                Some(trial) => trial.clone(),
                None => match self.next()? {
                    Some(trial) => self.record.trials.push_mut(trial).clone(),
                    None => return Ok(Status::Finished),
                },
            };
            self.sweep.write(&self.record)?;
            let started = Instant::now();
            let outcome = self.run_trial(&trial, train).with_context(|| {
                format!("run `{}` failed; once that is put right, `nomolab resume {}`", trial.run, self.sweep.name)
            })?;
            let (is_stopped, seconds) =
                (outcome == TrialOutcome::Unfinished, trial.seconds + started.elapsed().as_secs_f64());
            self.record.trials.pop();
            self.record.trials.push(Trial { outcome, seconds, ..trial });
            if is_stopped {
                return Ok(Status::Stopped);
            }
            self.sweep.write(&self.record)?;
            concluded(&self.record);
        }
    }

    fn next(&self) -> Result<Option<Trial>> {
        for contender in 0..self.record.plan.contenders.len() {
            let Some((stage, point)) = self.next_of(contender)? else { continue };
            let word = if stage == Stage::Search { "trial" } else { "repeat" };
            let count = self.record.trials.iter().filter(|trial| trial.stage == stage).count();
            // Never the name of a folder that is there, which could be someone's own run.
            let is_free = |name: &String| {
                !self.sessions.folder.join(name).exists() && self.record.trials.iter().all(|trial| trial.run != *name)
            };
            let mut names = (count + 1..).map(|number| format!("{}-{word}-{number}", self.sweep.name));
            let run = names.find(is_free).context("no name is free")?;
            let outcome = TrialOutcome::Unfinished;
            return Ok(Some(Trial { run, contender, stage, point, outcome, seconds: 0.0, is_pruned: false }));
        }
        Ok(None)
    }

    fn next_of(&self, contender: usize) -> Result<Option<(Stage, Assignment)>> {
        let (record, plan) = (&self.record, &self.record.plan);
        let seed = plan.rough_job(contender, &plan.space.grid_point(0))?.reading.seed;
        let searched = record.trials_of(contender, Stage::Search);
        let earlier: Vec<_> =
            searched.map(|trial| (&trial.point, trial.merit().unwrap_or(f64::NEG_INFINITY))).collect();
        let point = match plan.sampler {
            _ if earlier.len() >= plan.trials => None,
            Sampler::Grid => Some(plan.space.grid_point(earlier.len())),
            Sampler::Tpe => plan.space.propose(&earlier, plan.trials, seed)?,
        };
        if let Some(point) = point {
            return Ok(Some((Stage::Search, point)));
        }
        // The winner's own seed helped it win, so it is not among those that are reported.
        let repeats = record.trials_of(contender, Stage::Repeat).count();
        let winner = if plan.trials == 0 {
            Some(Assignment::new())
        } else {
            record.leader(contender).map(|it| it.point.clone())
        };
        Ok(winner.filter(|_| repeats < plan.seeds).map(|mut point| {
            point.insert("seed".into(), seed.wrapping_add(repeats as u32 + 1).into());
            (Stage::Repeat, point)
        }))
    }

    fn run_trial(&self, trial: &Trial, train: Train) -> Result<TrialOutcome> {
        let run = self.sweep.run(trial).map_or_else(|| self.create(trial), Ok)?;
        if run.standing()?.0 != Status::Finished {
            match train(&self.record, &run) {
                Err(error) if error.is::<Diverged>() => return Ok(TrialOutcome::Diverged),
                result => result?,
            }
        }
        let (history, Status::Finished) = run.history()? else { return Ok(TrialOutcome::Unfinished) };
        let dev = history.best().context("it was never evaluated")?.dev.clone();
        let data = self.record.plan.test.as_ref().filter(|_| trial.stage == Stage::Repeat);
        let test =
            data.map(|data| rayon::scope(|_| self.sessions.test(&run, Some(data), &|_, _| Ok(())))).transpose()?;
        run.discard_checkpoints()?;
        Ok(TrialOutcome::Scored {
            merit: dev.merit(run.config()?.job.task.profile().cadence.select),
            dev: dev.into(),
            test: test.map(Box::new),
            data: run.recorded_splits().and_then(|recorded| recorded.digest()).ok(),
        })
    }

    fn create(&self, trial: &Trial) -> Result<Run> {
        let config = self.record.plan.config(&self.sessions, trial.contender, &trial.point)?;
        // A kill may have left the folder half made. Nothing that training writes is removed here.
        let folder = self.sessions.folder.join(&trial.run);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let is_config = entry.file_name().as_encoded_bytes().starts_with(b"config.toml");
            if is_config { fs::remove_file(entry.path()) } else { fs::remove_dir(entry.path()) }.ok();
        }
        fs::remove_dir(folder).ok();
        self.sessions.create(Some(&trial.run), "", &config)
    }

    /// Removes the weights of every trial that has diverged or been beaten.
    fn prune(&mut self) -> Result<()> {
        for index in 0..self.record.trials.len() {
            let trial = &self.record.trials[index];
            let has_lost = match trial.outcome {
                _ if trial.is_pruned => false,
                TrialOutcome::Unfinished => false,
                TrialOutcome::Diverged => true,
                TrialOutcome::Scored { .. } => {
                    trial.stage == Stage::Search && self.record.leader(trial.contender) != Some(trial)
                }
            };
            if has_lost {
                self.sweep.run(trial).map_or(Ok(()), |run| run.discard_weights())?;
                self.record.trials[index].is_pruned = true;
            }
        }
        Ok(())
    }
}

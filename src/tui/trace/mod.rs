//! A run as the workbench knows it: its history, a summary that makes any part of it quick to plot, and its log.

mod summary;

use std::ops::Range;

use crate::run::{Event, History, PerStep, Run, RunConfig, Status};
use crate::settings::TaskKind;
use summary::Summary;
pub use summary::{Axis, Extremes};

pub struct Trace {
    pub run: Run,
    pub config: Option<RunConfig>,
    pub history: History,
    pub is_live: bool,
    /// Each line with the step at which it was written.
    pub log: Vec<(u64, String)>,
    summary: Summary,
}

impl Trace {
    pub fn new(run: Run, config: Option<RunConfig>) -> Self {
        Self { run, config, history: History::default(), is_live: false, log: Vec::new(), summary: Summary::default() }
    }

    pub fn apply(&mut self, event: Event) {
        let line = self.history.describe(&event);
        self.history.apply(event);
        self.summary.keep_up(&self.history.steps);
        self.log.extend(line.map(|line| (self.history.step, line)));
    }

    pub fn status(&self) -> Status {
        self.history.status(self.is_live)
    }

    pub fn task(&self) -> Option<TaskKind> {
        Some(self.config.as_ref()?.job.kind)
    }

    /// Of the steps at these places in the history.
    pub fn extremes(&self, metric: PerStep, places: Range<usize>) -> Extremes {
        self.summary.extremes(&self.history.steps, metric, places)
    }

    /// Where on the axis the first `count` steps of the history end.
    pub fn reach(&self, axis: Axis, count: usize) -> f64 {
        self.summary.reach(&self.history.steps, axis, count)
    }

    /// How many steps of the history end at or before `x`.
    pub fn count_until(&self, axis: Axis, x: f64) -> usize {
        self.summary.count_until(&self.history.steps, axis, x)
    }

    /// Where the step of this number lies on the axis.
    pub fn place(&self, axis: Axis, step: u64) -> f64 {
        if axis == Axis::Steps { step as f64 } else { self.reach(axis, self.count_until(Axis::Steps, step as f64)) }
    }

    pub fn end(&self, axis: Axis) -> f64 {
        self.reach(axis, self.history.steps.len())
    }
}

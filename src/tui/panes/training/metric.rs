//! What can be plotted, and the curves of each.

use crate::metrics::{Evaluation, Scores};
use crate::run::{PerStep, Usage};
use crate::settings::Selection;
use crate::tui::paint::chart::ChartCurve;
use crate::tui::state::State;
use crate::tui::trace::{Axis, Trace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    Step(PerStep),
    DevLoss,
    DevScore,
    Cpu,
    Memory,
    Gpu,
    GpuMemory,
    Waiting,
}

/// The part of a curve that is wanted, and how finely.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub axis: Axis,
    pub window: (f64, f64),
    pub columns: usize,
    /// The share of the steps in view that each point is the mean of.
    pub smoothing: f64,
}

/// The name and the value, in percent, of the score that tells most.
fn main_score(evaluation: &Evaluation) -> (&'static str, f64) {
    match &evaluation.scores {
        Scores::Masked(scores) => ("dev top-1 %", 100.0 * scores.top1),
        _ => ("dev micro-F1", 100.0 * evaluation.merit(Selection::Score)),
    }
}

impl Metric {
    /// Those that the watched run has, or will have.
    pub fn known(state: &State) -> Vec<Self> {
        let [loss, rate, norm, speed] = PerStep::ALL.map(Self::Step);
        let mut known = vec![loss, Self::DevScore, rate, norm, speed, Self::DevLoss, Self::Cpu, Self::Memory];
        known.retain(|metric| !state.is_bag() || ![rate, norm, speed].contains(metric));
        if state.plotted().any(|trace| trace.history.usage.iter().any(|usage| usage.gpu.is_some())) {
            known.extend([Self::Gpu, Self::GpuMemory]);
        }
        let is_shared = |trace: &Trace| trace.history.start.as_ref().is_some_and(|start| !start.ranks.is_empty());
        known.extend(state.plotted().any(is_shared).then_some(Self::Waiting));
        known
    }

    pub fn title(self, trace: &Trace) -> &'static str {
        match self {
            Self::Step(PerStep::Loss) => "loss",
            Self::Step(PerStep::LearningRate) => "learning rate",
            Self::Step(PerStep::GradientNorm) => "gradient norm",
            Self::Step(PerStep::Throughput) => "tokens/s",
            Self::DevLoss => "dev loss",
            Self::Cpu => "CPU %",
            Self::Memory => "memory, MB",
            Self::Gpu => "GPU %",
            Self::GpuMemory => "GPU memory, MB",
            Self::Waiting => "ranks waiting, %",
            Self::DevScore => trace.history.evaluations.first().map_or("dev score", |first| main_score(&first.dev).0),
        }
    }

    /// The steps at which a metric that not every step has was measured, with its values.
    fn samples(self, trace: &Trace) -> Vec<(u64, f64)> {
        let evaluations = trace.history.evaluations.iter();
        let used = |of: fn(&Usage) -> Option<f64>| {
            trace.history.usage.iter().filter_map(|it| Some((it.step, of(it)?))).collect()
        };
        match self {
            Self::Step(_) => Vec::new(),
            Self::Cpu => used(|usage| Some(100.0 * f64::from(usage.cores))),
            Self::Memory => used(|usage| Some(usage.memory as f64 / 1e6)),
            Self::Gpu => used(|usage| Some(usage.gpu?.percent.into())),
            Self::GpuMemory => used(|usage| Some(usage.gpu?.memory as f64 / 1e6)),
            Self::Waiting => used(|usage| Some(100.0 * usage.waiting()?)),
            Self::DevLoss => evaluations.map(|it| (it.step, it.dev.loss)).collect(),
            Self::DevScore => evaluations.map(|it| (it.step, main_score(&it.dev).1)).collect(),
        }
    }

    /// The latest value that was measured at or before the step at this place in the history.
    pub fn value(self, trace: &Trace, place: usize) -> Option<f64> {
        let step = trace.history.steps.get(place)?;
        match self {
            Self::Step(metric) => metric.of(step).map(f64::from),
            _ => self.samples(trace).into_iter().rfind(|&(at, _)| at <= step.step).map(|(_, value)| value),
        }
    }

    pub fn curve(self, trace: &Trace, sampling: Sampling) -> ChartCurve {
        match self {
            Self::Step(metric) => dense(trace, metric, sampling),
            _ => {
                let points = self.samples(trace).into_iter().map(|(step, y)| (trace.place(sampling.axis, step), y));
                let marker = matches!(self, Self::DevLoss | Self::DevScore).then_some('◆');
                ChartCurve { points: points.collect(), marker, ..ChartCurve::default() }
            }
        }
    }
}

/// A point for each column of dots, and a band that keeps every extreme in sight.
fn dense(
    trace: &Trace,
    metric: PerStep,
    Sampling { axis, window: (from, to), columns, smoothing }: Sampling,
) -> ChartCurve {
    let (total, width) = (trace.history.steps.len(), (to - from) / columns.max(1) as f64);
    let steps_in_view = total as f64 * (to - from) / trace.end(axis).max(f64::MIN_POSITIVE);
    let is_noisy = metric != PerStep::LearningRate;
    let reach = if is_noisy { (steps_in_view * smoothing / 2.0) as usize } else { 0 };
    let (mut curve, mut start) = (ChartCurve::default(), trace.count_until(axis, from));
    for column in 1..=columns {
        let end = trace.count_until(axis, if column == columns { to } else { from + width * column as f64 });
        let (places, x) = (start..end, from + width * (column as f64 - 0.5));
        start = end;
        let own = trace.extremes(metric, places.clone());
        if own.mean().is_none() {
            continue;
        }
        // As far to one side as to the other, or a falling curve would start too low.
        let (before, after) = (reach.min(places.start), reach.min(places.start).min(total - end));
        curve.points.extend(trace.extremes(metric, places.start - before..end + after).mean().map(|mean| (x, mean)));
        if is_noisy {
            curve.band.push((x, own.least.into(), own.most.into()));
        }
    }
    curve
}

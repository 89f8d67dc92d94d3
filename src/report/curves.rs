//! Runs' histories as figures, CSV and TensorBoard events.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::figure::plot::{Curve, Look, Marks, Panel, Plot};
use super::measures;
use super::series::{Point, smoothed, usual_span};
use super::sheet::csv;
use super::tensorboard::Events;
use crate::data::output::fill_file;
use crate::display::printable;
use crate::metrics::Evaluation;
use crate::run::PerStep::{self, GradientNorm, LearningRate, Loss, Throughput};
use crate::run::{History, Step};

const STEPS_FILE: &str = "steps.csv";
const EVALUATIONS_FILE: &str = "evaluations.csv";
const EVENTS_FILE: &str = "events.out.tfevents.nomolab";
const READINGS: [(&str, PerStep); 4] = [
    ("train/loss", Loss),
    ("train/learning_rate", LearningRate),
    ("train/gradient_norm", GradientNorm),
    ("train/tokens_per_second", Throughput),
];

fn of_steps(history: &History, reading: PerStep) -> Vec<Point> {
    history.steps.iter().filter_map(|step| Some((step.step as f64, reading.of(step)?.into()))).collect()
}

fn of_evaluations(history: &History, read: impl Fn(&Evaluation) -> Option<f64>) -> Vec<Point> {
    history.evaluations.iter().filter_map(|it| Some((it.step as f64, read(&it.dev)?))).collect()
}

/// Each leading score's name, and its curve in percent.
fn dev_scores(history: &History) -> Vec<(String, Vec<Point>)> {
    let names = history.evaluations.first().map(|first| measures::leading(&first.dev)).unwrap_or_default();
    let curve = |index: usize| of_evaluations(history, |dev| Some(100.0 * measures::leading(dev).get(index)?.1));
    names.into_iter().enumerate().map(|(index, (name, _))| (name, curve(index))).collect()
}

fn smooth_curve(label: &str, colour: usize, points: &[Point]) -> Curve {
    Curve::new(label, colour, Look::Line, &smoothed(points, usual_span(points.len())))
}

fn noisy(label: &str, points: &[Point]) -> Vec<Curve> {
    vec![Curve::new(label, 0, Look::Faint, points), smooth_curve(label, 0, points)]
}

pub fn of_one(name: &str, history: &History) -> Plot {
    let mut loss = noisy("train", &of_steps(history, Loss));
    loss.push(Curve::new("dev", 1, Look::LineWithDots, &of_evaluations(history, |dev| Some(dev.loss))));
    let score = |(index, (name, points)): (usize, (String, Vec<Point>))| {
        Curve::new(&name, index + 1, Look::LineWithDots, &points)
    };
    let panels = [
        (format!("{name}: loss"), loss),
        ("dev scores, %".into(), dev_scores(history).into_iter().enumerate().map(score).collect()),
        ("learning rate".into(), vec![Curve::new("", 0, Look::Line, &of_steps(history, LearningRate))]),
        ("gradient norm, before clipping".into(), noisy("", &of_steps(history, GradientNorm))),
    ];
    let marks = vec![Marks::restarts(&history.restarts), Marks::best(history.best().map(|best| best.step))];
    let is_bag = history.steps.first().is_some_and(|step| step.tokens.is_none());
    let panels = panels.into_iter().take(if is_bag { 2 } else { 4 }).map(|(title, curves)| Panel { title, curves });
    Plot { across: "step", panels: panels.collect(), marks }
}

pub fn of_several(runs: &[(&str, &History)]) -> Plot {
    let panel = |title: &str, curve: &dyn Fn(&str, usize, &History) -> Curve| Panel {
        title: title.into(),
        curves: runs.iter().enumerate().map(|(index, (name, history))| curve(name, index, history)).collect(),
    };
    let mut panels = vec![
        panel("train loss, smoothed", &|name, index, history| smooth_curve(name, index, &of_steps(history, Loss))),
        panel("dev loss", &|name, index, history| {
            Curve::new(name, index, Look::LineWithDots, &of_evaluations(history, |dev| Some(dev.loss)))
        }),
        panel("learning rate", &|name, index, history| {
            Curve::new(name, index, Look::Line, &of_steps(history, LearningRate))
        }),
    ];
    for score in runs.iter().flat_map(|(_, history)| dev_scores(history).into_iter().take(1)).map(|it| it.0).unique() {
        panels.push(panel(&format!("dev {score}, %"), &|name, index, history| {
            let points = dev_scores(history).into_iter().find(|curve| curve.0 == score).unwrap_or_default().1;
            Curve::new(name, index, Look::LineWithDots, &points)
        }));
    }
    Plot { across: "step", panels, marks: Vec::new() }
}

/// Runs whose steps differ in size compare fairly only by the time that they took. Evaluations and pauses are left out.
pub fn by_time(runs: &[(&str, &History)]) -> Plot {
    let (mut train, mut dev) = (Vec::new(), Vec::new());
    for (index, (name, history)) in runs.iter().enumerate() {
        let ends = history.steps.iter().scan(0.0, |minutes, step| {
            *minutes += f64::from(step.seconds) / 60.0;
            Some((step.step, *minutes))
        });
        let ends: HashMap<_, _> = ends.collect();
        let timed = |points: Vec<Point>| {
            Vec::from_iter(points.iter().filter_map(|it| Some((*ends.get(&(it.0 as u64))?, it.1))))
        };
        train.push(smooth_curve(name, index, &timed(of_steps(history, Loss))));
        dev.push(Curve::new(name, index, Look::LineWithDots, &timed(of_evaluations(history, |dev| Some(dev.loss)))));
    }
    let panels = [("train loss, smoothed", train), ("dev loss", dev)]
        .map(|(title, curves)| Panel { title: title.into(), curves });
    Plot { across: "minutes of training", panels: panels.into(), marks: Vec::new() }
}

/// `steps.csv` with a row for each step, and `evaluations.csv` with one for each evaluation.
pub fn write_csv(folder: &Path, history: &History) -> Result<()> {
    let header = ["step"].into_iter().chain(READINGS.map(|(name, _)| name)).map(String::from).collect();
    let row = |step: &Step| {
        let readings = READINGS.map(|(_, reading)| reading.of(step).map(|value| value.to_string()).unwrap_or_default());
        [step.step.to_string()].into_iter().chain(readings).collect()
    };
    csv::write(&folder.join(STEPS_FILE), [header].into_iter().chain(history.steps.iter().map(row)))?;

    let scores: Vec<_> = history.evaluations.iter().map(|evaluated| measures::all(&evaluated.dev)).collect();
    let names = scores.iter().flatten().map(|(name, _)| name).unique().collect_vec();
    let header =
        ["step".into(), "best".into()].into_iter().chain(names.iter().map(|name| csv::text(&format!("dev/{name}"))));
    let best = history.best().map(|best| best.step);
    let rows = history.evaluations.iter().zip(&scores).map(|(evaluated, scores)| {
        let scores: HashMap<_, _> = scores.iter().map(|(name, score)| (name, score)).collect();
        let cells = names.iter().map(|name| scores.get(name).map(ToString::to_string).unwrap_or_default());
        [evaluated.step.to_string(), (Some(evaluated.step) == best).to_string()].into_iter().chain(cells).collect()
    });
    csv::write(&folder.join(EVALUATIONS_FILE), [header.collect()].into_iter().chain(rows))
}

/// The journal keeps no time of day for a step, so the clock runs in training time and stops at `end`.
pub fn write_events(folder: &Path, history: &History, end: f64) -> Result<()> {
    fill_file(&folder.join(EVENTS_FILE), |file| {
        let mut time = end - history.steps.iter().map(|step| f64::from(step.seconds)).sum::<f64>();

        let (mut events, mut evaluations) = (Events::new(file, time)?, history.evaluations.iter().peekable());
        for step in &history.steps {
            time += f64::from(step.seconds);
            events.scalars(time, step.step, READINGS.iter().filter_map(|(name, it)| Some((*name, it.of(step)?))))?;
            while let Some(evaluated) = evaluations.next_if(|evaluated| evaluated.step <= step.step) {
                let scores = measures::all(&evaluated.dev).into_iter();
                let scores: Vec<_> =
                    scores.map(|(name, score)| (format!("dev/{}", printable(&name)), score as f32)).collect();
                events.scalars(time, evaluated.step, scores.iter().map(|(name, score)| (name.as_str(), *score)))?;
            }
        }
        Ok(())
    })
}

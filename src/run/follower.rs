//! A run as lines of a log, for pipes and job schedulers.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Event, History, Run, Usage, Watcher};
use crate::display::{duration, grouped};

const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Follower {
    name: String,
    watcher: Watcher,
    history: History,
    last_line: Instant,
    /// The steps since the last line about them.
    unlogged: usize,
}

impl Follower {
    /// Follows what a run does from now on.
    pub fn new(run: &Run) -> Result<Self> {
        let (mut watcher, mut history) = (Watcher::new(run), History::default());
        watcher.poll(|event| history.apply(event))?;
        Ok(Self { name: run.name.clone(), watcher, history, last_line: Instant::now(), unlogged: 0 })
    }

    pub fn log_until_end(&mut self, note: &dyn Fn(&str)) -> Result<()> {
        self.log_while(&|| Ok(()), note)
    }

    /// The same, unless `proceed` fails first.
    pub fn log_while(&mut self, proceed: &dyn Fn() -> Result<()>, note: &dyn Fn(&str)) -> Result<()> {
        loop {
            proceed()?;
            let mut events = Vec::new();
            let is_live = self.watcher.poll(|event| events.push(event))?;
            for event in events {
                self.log(event, note);
            }
            if !is_live {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn log(&mut self, event: Event, note: &dyn Fn(&str)) {
        let is_due = self.last_line.elapsed() >= BETWEEN_LINES;
        let usual = self.history.describe(&event);
        let line = match &event {
            Event::Preparing { stage, done } => usual.or(is_due.then(|| format!("{stage}: {:.0}%", 100.0 * done))),
            Event::Started(start) => {
                Some(format!("run `{}`: {start}, from step {} to {}", self.name, start.step, start.steps))
            }
            Event::Evaluated(evaluated) => usual.map(|scores| format!("step {}  {scores}", evaluated.step)),
            Event::Saved { step } => Some(format!("step {step}  saved")),
            Event::Continued => Some("continuing".into()),
            Event::Ended { .. } => None,
            _ => usual,
        };
        let step = if let Event::Step(step) = &event { Some(*step) } else { None };
        self.history.apply(event);
        self.unlogged += usize::from(step.is_some());

        let steps = self.history.start.as_ref().map_or(0, |start| start.steps);
        let line = step.filter(|step| is_due || step.step == 1 || step.step == steps).map_or(line, |step| {
            let (history, count) = (&self.history, std::mem::take(&mut self.unlogged));
            let pace =
                |speed| format!("  lr {:.2e}  {} tokens/s", step.learning_rate.unwrap_or(0.0), grouped(speed as u64));
            Some(format!(
                "step {}/{steps}  loss {}{}{}  {} left",
                step.step,
                history.loss(count).map_or("-".into(), |loss| format!("{loss:.4}")),
                history.tokens_per_second(count).map(pace).unwrap_or_default(),
                history
                    .usage
                    .last()
                    .and_then(Usage::waiting)
                    .map(|lost| format!("  {:.0}% waiting", 100.0 * lost))
                    .unwrap_or_default(),
                duration(history.seconds_left().unwrap_or(0.0))
            ))
        });
        if let Some(line) = line {
            note(&line);
            if step.is_some() || self.history.preparing.is_some() {
                self.last_line = Instant::now();
            }
        }
    }
}

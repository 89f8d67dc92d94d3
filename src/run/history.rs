//! What a journal adds up to. A run in this process, in another, or long finished is seen through the same code.

use anyhow::Result;

use super::{Answered, Evaluated, Event, Run, Start, Status, Step, Usage, Watcher};

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The latest start.
    pub start: Option<Start>,
    /// The stage before training that is under way, and its share that is done.
    pub preparing: Option<(String, f32)>,
    /// The last complete step.
    pub step: u64,
    /// One curve, in order: steps that a restart repeated appear once.
    pub steps: Vec<Step>,
    pub evaluations: Vec<Evaluated>,
    /// The steps after which training was taken up again.
    pub restarts: Vec<u64>,
    pub checkpoints: Vec<u64>,
    pub notes: Vec<String>,
    pub usage: Vec<Usage>,
    /// What the model made of the pinned prompts at each evaluation.
    pub answers: Vec<Answered>,
    /// Why the run failed.
    pub reason: Option<String>,
    paused: bool,
    ended: Option<Status>,
}

impl History {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Opened { .. } => (self.ended, self.reason, self.paused) = (None, None, false),
            Event::Preparing { stage, done } => self.preparing = Some((stage, done)),
            Event::Started(start) => {
                self.step = start.step;
                self.steps.truncate(self.steps.partition_point(|step| step.step <= start.step));
                self.evaluations.retain(|evaluated| evaluated.step <= start.step);
                self.usage.retain(|usage| usage.step <= start.step);
                self.answers.retain(|answered| answered.step <= start.step);
                self.checkpoints.retain(|&step| step <= start.step);
                self.restarts.retain(|&step| step < start.step);
                self.restarts.extend(self.start.is_some().then_some(start.step));
                (self.start, self.preparing) = (Some(start), None);
            }
            Event::Step(step) => {
                self.step = step.step;
                self.steps.push(step);
            }
            Event::Evaluated(evaluated) => {
                self.evaluations.retain(|earlier| earlier.step < evaluated.step);
                self.answers.truncate(self.answers.partition_point(|earlier| earlier.step < evaluated.step));
                self.evaluations.push(evaluated);
            }
            Event::Answered(answered) => self.answers.push(answered),
            Event::Used(usage) => self.usage.push(usage),
            Event::Saved { step } => self.checkpoints.push(step),
            Event::Paused => self.paused = true,
            Event::Continued => self.paused = false,
            Event::Note(note) => self.notes.push(note),
            Event::Ended { status, step, reason } => {
                (self.ended, self.reason, self.preparing) = (Some(status), reason, None);
                self.step = self.step.max(step);
            }
        }
    }

    /// A line of the log for the event that comes next, if it has one.
    pub fn describe(&self, event: &Event) -> Option<String> {
        let is_new = |stage| self.preparing.as_ref().is_none_or(|(current, _)| current != stage);
        Some(match event {
            Event::Preparing { stage, .. } if is_new(stage) => stage.clone(),
            Event::Started(start) => {
                let verb = if self.start.is_some() { "resumed" } else { "started" };
                format!("{verb}: {start}")
            }
            Event::Evaluated(evaluated) => {
                format!("dev {}{}", evaluated.dev.headline(), if evaluated.best { "  (best)" } else { "" })
            }
            Event::Saved { .. } => "saved a checkpoint".into(),
            Event::Paused => "paused".into(),
            Event::Continued => "continued".into(),
            Event::Note(note) => note.clone(),
            Event::Ended { status, reason: Some(reason), .. } => format!("{status}: {reason}"),
            Event::Ended { status, .. } => status.to_string(),
            _ => return None,
        })
    }

    /// `is_live` must have been found before the journal was read, or a run that just ended would seem dead.
    pub fn status(&self, is_live: bool) -> Status {
        match self.ended {
            Some(status) => status,
            None if !is_live => Status::Dead,
            None if self.paused => Status::Paused,
            None => Status::Running,
        }
    }

    /// The evaluation of the run's model.
    pub fn best(&self) -> Option<&Evaluated> {
        self.evaluations.iter().rfind(|evaluated| evaluated.best)
    }

    fn last(&self, count: usize) -> &[Step] {
        &self.steps[self.steps.len().saturating_sub(count)..]
    }

    /// Real tokens a second over the last `count` steps, evaluation and saving aside; none for a bag of n-grams.
    pub fn tokens_per_second(&self, count: usize) -> Option<f64> {
        let total = |of: fn(&Step) -> f64| self.last(count).iter().map(of).sum::<f64>();
        let (tokens, seconds) = (total(|step| step.tokens.unwrap_or(0).into()), total(|step| step.seconds.into()));
        (tokens > 0.0 && seconds > 0.0).then(|| tokens / seconds)
    }

    /// The mean loss of the last `count` steps.
    pub fn loss(&self, count: usize) -> Option<f64> {
        let losses: Vec<_> = self.last(count).iter().filter_map(|step| step.loss).map(f64::from).collect();
        (!losses.is_empty()).then(|| losses.iter().sum::<f64>() / losses.len() as f64)
    }

    /// At the pace of the latest steps.
    pub fn seconds_left(&self) -> Option<f64> {
        let (recent, left) = (self.last(200), self.start.as_ref()?.steps.saturating_sub(self.step));
        let seconds: f64 = recent.iter().map(|step| f64::from(step.seconds)).sum();
        (!recent.is_empty()).then(|| seconds / recent.len() as f64 * left as f64)
    }
}

fn read_all(mut watcher: Watcher) -> Result<(History, Status)> {
    let mut history = History::default();
    let is_live = watcher.poll(|event| history.apply(event))?;
    let status = history.status(is_live);
    Ok((history, status))
}

impl Run {
    pub(crate) fn history(&self) -> Result<(History, Status)> {
        read_all(Watcher::new(self))
    }

    /// What the journal's end alone adds up to: quick, and right about the status and the step.
    pub(crate) fn recent(&self) -> Result<(History, Status)> {
        read_all(Watcher::near_end(self))
    }

    pub fn standing(&self) -> Result<(Status, u64)> {
        self.recent().map(|(history, status)| (status, history.step))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_steps_make_one_curve_with_a_mark() {
        let start = |step| {
            Event::Started(Start {
                step,
                steps: 9,
                steps_per_epoch: 9,
                device: String::new(),
                parameters: None,
                ranks: Vec::new(),
            })
        };
        let step = |step, loss| {
            Event::Step(Step {
                step,
                loss: Some(loss),
                learning_rate: None,
                gradient_norm: None,
                tokens: Some(8),
                seconds: 0.5,
            })
        };
        let mut history = History::default();
        for event in [start(0), step(1, 5.0), step(2, 4.0), step(3, 9.0), step(4, 9.0), start(2), step(3, 3.0)] {
            history.apply(event);
        }
        assert!(history.steps.iter().map(|step| step.loss).eq([5.0, 4.0, 3.0].map(Some)));
        assert_eq!((history.restarts.as_slice(), history.step), (&[2][..], 3));
        assert_eq!((history.tokens_per_second(9), history.seconds_left()), (Some(16.0), Some(3.0)));
        assert_eq!((history.status(true), history.status(false)), (Status::Running, Status::Dead));
    }
}

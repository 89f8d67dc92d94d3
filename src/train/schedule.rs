//! Which examples each step reads, and at what learning rate.

use super::{Length, Optimization};
use crate::ops::random::{Choice, Key};
use crate::ops::{AdamW, Muon};
use crate::settings::Optimizer;

/// Steps count from 1.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub settings: Optimization,
    examples: usize,
    pub steps_per_epoch: u64,
    pub steps: u64,
}

impl Schedule {
    pub fn new(settings: Optimization, examples: usize) -> Self {
        let steps_per_epoch = examples.div_ceil(settings.batch * settings.accumulate) as u64;
        let steps = match settings.length.unwrap_or(Length::Epochs(1.0)) {
            Length::Steps(steps) => steps,
            // In floating point, 1.1 times 100 is just over 110.
            Length::Epochs(epochs) => (epochs * steps_per_epoch as f64 * (1.0 - 1e-12)).ceil() as u64,
        };
        Self { settings, examples, steps_per_epoch, steps }
    }

    /// The examples of a step. Each epoch has an order of its own, and its last step takes what is left.
    pub fn examples(&self, step: u64) -> Vec<usize> {
        let (epoch, size) = ((step - 1) / self.steps_per_epoch, self.settings.batch * self.settings.accumulate);
        let first = ((step - 1) % self.steps_per_epoch) as usize * size;
        let places = first..self.examples.min(first + size);
        let order = Key::new(self.settings.seed, Choice::Shuffle).with(epoch);
        places.map(|place| order.permute(place, self.examples)).collect()
    }

    /// Rises linearly to the peak over the warm-up, holds, and over the cool-down falls linearly to zero just past the end.
    pub fn learning_rate(&self, step: u64) -> f64 {
        let (step, steps) = (step as f64, self.steps as f64);
        let warmup = (self.settings.warmup * steps).round();
        let cooldown = (self.settings.cooldown * steps).round().min(steps - warmup);
        self.settings.lr * if step <= warmup { step / warmup } else { ((steps - step + 1.0) / cooldown).min(1.0) }
    }

    pub fn optimizer(&self, step: u64) -> AdamW {
        let Optimization { beta1, beta2, epsilon, weight_decay, clip, optimizer, muon_scale, momentum, .. } =
            self.settings;
        let learning_rate = self.learning_rate(step);
        let muon = (optimizer == Some(Optimizer::Muon))
            .then_some(Muon { learning_rate: muon_scale * learning_rate, momentum });
        AdamW { step, learning_rate, beta1, beta2, epsilon, weight_decay, clip, muon }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    #[test]
    fn the_rate_warms_up_holds_and_falls() {
        let rates = |cooldown| {
            let settings =
                Optimization { warmup: 0.34, cooldown, ..Optimization::new(16, 1.0, Some(Length::Steps(6))) };
            Vec::from_iter((1..=6).map(|step| Schedule::new(settings, 10).learning_rate(step)))
        };
        assert_eq!(rates(1.0), [0.5, 1.0, 1.0, 0.75, 0.5, 0.25]);
        assert_eq!(rates(0.34), [0.5, 1.0, 1.0, 1.0, 1.0, 0.5]);
        assert_eq!(rates(0.0), [0.5, 1.0, 1.0, 1.0, 1.0, 1.0]);
    }

    #[test]
    fn epochs_are_rounded_up_to_whole_steps_and_no_further() {
        let steps = |epochs| Schedule::new(Optimization::new(1, 1.0, Some(Length::Epochs(epochs))), 100).steps;
        assert_eq!([1.1, 1.101, 0.07, 1e-6, 3.0].map(steps), [110, 111, 7, 1, 300]);
    }

    #[test]
    fn each_epoch_reads_every_example_once_in_a_new_order() {
        let settings = Optimization { accumulate: 2, ..Optimization::new(4, 1.0, Some(Length::Epochs(2.0))) };
        let schedule = Schedule::new(settings, 21);
        let epoch = |steps: Range<u64>| steps.flat_map(|step| schedule.examples(step)).collect::<Vec<_>>();
        let (mut first, mut second) = (epoch(1..4), epoch(4..7));
        assert!(schedule.steps == 6 && first != second);
        first.sort_unstable();
        second.sort_unstable();
        assert!(first == second && first.into_iter().eq(0..21));
    }
}

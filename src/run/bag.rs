//! A run that fits an SVM, boosted trees or both, made ready for the training loop.

use std::time::Instant;

use anyhow::{Context, Result};

use super::checkpoints;
use super::setup::Setup;
use crate::metrics::Evaluation;
use crate::model::bag::{BagConfig, Terms};
use crate::model::{Model, Trained};
use crate::task::topics::{Fitting, Vectorized};
use crate::text::Progress;
use crate::train::{Learner, Observer, Position, Step};

pub struct BagLearner {
    fitting: Fitting,
    last: Option<Step>,
    pub fingerprint: u64,
}

impl BagLearner {
    /// At the run's latest checkpoint, or at its start.
    pub fn prepare(setup: &Setup) -> Result<(Self, Position)> {
        let (run, reporter, settings) = (setup.run, setup.reporter, &setup.config.settings);
        let (train, dev, topics) = setup.topics_data()?;
        let bag = BagConfig::new(settings.method(), Terms::of(settings), settings.kernel, topics);

        reporter.stage("counting n-grams")(0, 1)?;
        let vectorized = Vectorized::new(&train, &dev, &bag, settings)?;
        drop((train, dev));
        let fingerprint = vectorized.fingerprint();
        let checkpoint = checkpoints::to_resume(reporter, fingerprint)?;
        if checkpoint.is_none() {
            // Weights from an attempt that saved no checkpoint may be those of other n-grams.
            run.discard_weights()?;
            bag.create(&run.model(), &vectorized.ngrams)?;
        }

        let (state, preparing) = (checkpoint.as_ref().map(|it| &it.state), reporter.stage("preparing the solver"));
        let fitting = Fitting::new(vectorized, (&bag, settings), state, &|| preparing(0, 1))?;
        Ok((Self { fitting, last: None, fingerprint }, checkpoint.map(|it| it.position).unwrap_or_default()))
    }
}

impl Learner for BagLearner {
    fn steps(&self) -> u64 {
        self.fitting.steps
    }

    fn launch(&mut self, step: u64, observer: &mut dyn Observer) -> Result<bool> {
        let started = Instant::now();
        let loss = Some(self.fitting.step(step, &|| observer.proceed())? as f32);
        let seconds = started.elapsed().as_secs_f32();
        self.last = Some(Step { step, loss, learning_rate: 0.0, gradient_norm: 0.0, tokens: 0, seconds });
        Ok(true)
    }

    fn finish(&mut self) -> Result<Step> {
        self.last.take().context("no step is under way")
    }

    fn evaluate(&mut self, _: u64, progress: Progress) -> Result<Evaluation> {
        self.fitting.evaluate(progress)
    }

    fn model(&self) -> &dyn Trained {
        &self.fitting
    }

    fn network(&mut self) -> Option<&mut Model> {
        None
    }
}

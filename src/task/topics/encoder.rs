//! `--method encoder`: a pretrained transformer, fine-tuned.

use anyhow::Result;

use super::TrainingSet;
use super::fine_tuning::{NetworkBody, WindowedNetwork};
use crate::model::{Blueprint, Model};
use crate::settings::{Resolver, STARTER, Size};
use crate::task::network::NetworkTraining;
use crate::task::{ModelKind, Workspace};
use crate::train::{Length, Optimization};

/// The name of the model to start from.
pub struct FineTunedEncoder(String);

impl FineTunedEncoder {
    pub fn resolve(given: &mut Resolver) -> WindowedNetwork<Self> {
        let (batch, lr, epochs) = match given.parent.size {
            Size::Tiny => (16, 2e-3, 20.0),
            Size::Small => (16, 5e-4, 12.0),
            Size::Base => (8, 5e-5, 12.0),
            Size::Large => (16, 2e-5, 10.0),
        };
        let body = Self(given.model().or(STARTER.into()));
        WindowedNetwork::resolve(
            body,
            Optimization::new(batch, lr * given.parent.rate_factor(), Some(Length::Epochs(epochs))),
            given,
        )
    }
}

impl NetworkBody for FineTunedEncoder {
    const KIND: ModelKind = ModelKind::Encoder;
    type Kept = ();

    fn blueprint(&self, _: &TrainingSet, _: usize, _: &mut (), run: &dyn Workspace) -> Result<Blueprint> {
        run.model(&self.0)?.blueprint()
    }

    fn start(&self, model: &mut Model, training: &NetworkTraining, (): (), run: &dyn Workspace) -> Result<()> {
        training.inherit(run, &self.0, model, true)
    }
}

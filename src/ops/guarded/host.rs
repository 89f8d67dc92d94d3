//! The plain operations at work for another device: everything they need is copied over and back.

use anyhow::Result;
use candle_core::Tensor;

use crate::ops::plain::Plain;
use crate::ops::{Accelerator, AdamW, Buffer, Device, Dropout, Layout, Merge, Outcome, Param, Store};

pub struct Host<'a, D> {
    pub device: &'a mut D,
    pub plain: &'a mut Plain,
}

impl<D: Accelerator> Host<'_, D> {
    pub fn fetch(&mut self, matrix: &D::Matrix) -> Result<Tensor> {
        self.plain.upload_matrix(&self.device.download(matrix)?, D::columns(matrix))
    }

    pub fn send(&mut self, tensor: &Tensor) -> Result<D::Matrix> {
        self.device.upload_matrix(&self.plain.download(tensor)?, Plain::columns(tensor))
    }

    pub fn fetch_stored(&mut self, buffer: Buffer, params: &[Param]) -> Result<()> {
        params.iter().try_for_each(|&param| self.plain.write(buffer, param, &self.device.read(buffer, param)?))
    }

    fn send_stored(&mut self, buffer: Buffer, params: &[Param]) -> Result<()> {
        params.iter().try_for_each(|&param| self.device.write(buffer, param, &self.plain.read(buffer, param)?))
    }

    /// Lets `work` add to the device's gradients of `params`.
    pub fn backward<T>(&mut self, params: &[Param], work: impl FnOnce(&mut Plain) -> Result<T>) -> Result<T> {
        self.fetch_stored(Buffer::Gradients, params)?;
        let result = work(self.plain)?;
        self.send_stored(Buffer::Gradients, params)?;
        Ok(result)
    }

    /// Lets `work`, which is told the device's loss factor, add to the loss and give a gradient.
    pub fn loss(
        &mut self,
        params: &[Param],
        work: impl FnOnce(&mut Plain, f32) -> Result<Tensor>,
    ) -> Result<D::Matrix> {
        let factor = self.device.loss_factor()?;
        self.plain.set_loss(self.device.loss()? * f64::from(factor))?;
        let gradient = self.backward(params, |plain| work(plain, factor))?;
        self.device.set_loss(self.plain.loss()? / f64::from(factor))?;
        self.send(&gradient)
    }

    pub fn merge(&mut self, input: Tensor, merge: Merge<D::Matrix>) -> Result<D::Matrix> {
        let merged = match merge {
            Merge::Nothing => input,
            Merge::Add(other) => self.fetch(other).and_then(|other| self.plain.merge(input, Merge::Add(&other)))?,
            Merge::Multiply(other) => {
                self.fetch(other).and_then(|other| self.plain.merge(input, Merge::Multiply(&other)))?
            }
        };
        self.send(&merged)
    }

    /// `notes` is told of a step that overflows.
    pub fn update(&mut self, layout: &Layout, step: &AdamW, notes: &mut Vec<String>) -> Result<Outcome> {
        const STATE: [Buffer; 3] = [Buffer::Weights, Buffer::FirstMoment, Buffer::SecondMoment];
        let params: Vec<_> = layout.entries().iter().map(|entry| entry.param).collect();
        STATE.into_iter().try_for_each(|buffer| self.fetch_stored(buffer, &params))?;
        let factor = self.device.loss_factor()?;
        for &param in &params {
            let unscaled =
                Vec::from_iter(self.device.read(Buffer::Gradients, param)?.iter().map(|value| value / factor));
            self.plain.write(Buffer::Gradients, param, &unscaled)?;
        }
        self.plain.set_loss(self.device.loss()?)?;
        let mut outcome = self.plain.update(step)?;
        STATE.into_iter().chain([Buffer::Gradients]).try_for_each(|buffer| self.send_stored(buffer, &params))?;
        self.device.set_loss(0.0)?;

        let Some(scale) = self.device.loss_scale()? else { return Ok(outcome) };
        if outcome.is_finite() {
            self.device.set_loss_scale(scale.after_calm())?;
        } else if let Some(lower) = scale.after_overflow().filter(|_| outcome.loss.is_finite()) {
            self.device.set_loss_scale(lower)?;
            notes.push(lower.skip_note(step.step));
            outcome.gradient_norm = 0.0;
        }
        Ok(outcome)
    }
}

/// The same dropout for a device with the same indices.
pub fn for_device<'a, S: Device, D: Device<Indices = S::Indices>>(dropout: Dropout<'a, S>) -> Dropout<'a, D> {
    Dropout { rate: dropout.rate, site: dropout.site, keys: dropout.keys }
}

pub fn for_plain<'a, D: Accelerator>(dropout: Dropout<'a, super::Guarded<D>>) -> Dropout<'a, Plain> {
    Dropout { rate: dropout.rate, site: dropout.site, keys: D::listed(dropout.keys) }
}

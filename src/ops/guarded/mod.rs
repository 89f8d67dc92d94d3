//! A device whose operations that failed their check are done by the plain ones, on the host.

mod host;
mod operations;

use std::borrow::Cow;

use anyhow::Result;

use super::check::{Finding, Operation};
use super::plain::Plain;
use super::{Accelerator, AdamW, Buffer, Layout, LossScale, Outcome, Param, Store};
use host::Host;

pub struct Guarded<D> {
    device: D,
    layout: Layout,
    replaced: Vec<Operation>,
    /// Made only if something is replaced.
    plain: Option<Plain>,
    notes: Vec<String>,
}

impl<D: Accelerator> Guarded<D> {
    pub fn new(device: D, layout: &Layout, findings: &[Finding]) -> Result<Self> {
        let failure = |Finding { operation, failure, .. }: &Finding| {
            let note = "failed its check, so the plain version on the CPU takes its place, which is far slower";
            Some((*operation, format!("the GPU's {operation} {note}: {}", failure.as_ref()?)))
        };
        let (replaced, notes): (Vec<_>, _) = findings.iter().filter_map(failure).unzip();
        let plain = (!replaced.is_empty()).then(|| Plain::new(layout, candle_core::Device::Cpu)).transpose()?;
        Ok(Self { device, layout: layout.clone(), replaced, plain, notes })
    }

    /// If `operation` is replaced, the host, with the current weights of `params`.
    fn host(&mut self, operation: Operation, params: &[Param]) -> Result<Option<Host<'_, D>>> {
        let Some(plain) = self.plain.as_mut().filter(|_| self.replaced.contains(&operation)) else { return Ok(None) };
        let mut host = Host { device: &mut self.device, plain };
        host.fetch_stored(Buffer::Weights, params)?;
        Ok(Some(host))
    }
}

impl<D: Accelerator> Store for Guarded<D> {
    fn description(&self) -> String {
        let replaced = self.replaced.iter().map(|operation| format!(", plain {operation}"));
        self.device.description() + &replaced.collect::<String>()
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        self.device.read(buffer, param)
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        self.device.write(buffer, param, values)
    }

    fn update(&mut self, step: &AdamW) -> Result<Outcome> {
        match self.plain.as_mut().filter(|_| self.replaced.contains(&Operation::Adamw)) {
            Some(plain) => Host { device: &mut self.device, plain }.update(&self.layout, step, &mut self.notes),
            None => self.device.update(step),
        }
    }

    fn submit(&mut self, step: &AdamW) -> Result<Option<Outcome>> {
        if self.replaced.contains(&Operation::Adamw) { self.update(step).map(Some) } else { self.device.submit(step) }
    }

    fn collect(&mut self) -> Result<Outcome> {
        self.device.collect()
    }

    fn discard(&mut self) -> Result<()> {
        self.device.discard()
    }

    fn take_notes(&mut self) -> Vec<String> {
        self.notes.drain(..).chain(self.device.take_notes()).collect()
    }

    fn loss_scale(&self) -> Result<Option<LossScale>> {
        self.device.loss_scale()
    }

    fn set_loss_scale(&mut self, scale: LossScale) -> Result<()> {
        self.device.set_loss_scale(scale)
    }
}

impl<D: Accelerator> Accelerator for Guarded<D> {
    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<D::Matrix> {
        self.device.upload_matrix(values, columns)
    }

    fn columns(matrix: &D::Matrix) -> usize {
        D::columns(matrix)
    }

    fn listed(indices: &D::Indices) -> &Vec<u32> {
        D::listed(indices)
    }

    fn loss(&self) -> Result<f64> {
        self.device.loss()
    }

    fn set_loss(&mut self, loss: f64) -> Result<()> {
        self.device.set_loss(loss)
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::ops::check::{Extent, examine};
    use crate::settings::Precision;

    #[test]
    fn replaced_operations_give_the_same_results_and_say_so() {
        let all = Operation::value_variants();
        let failed =
            |&operation| Finding { operation, precision: Precision::F32, error: 0.0, failure: Some("off".into()) };
        let findings: Vec<_> = all.iter().map(failed).collect();
        let open = |layout: &Layout| {
            let mut device = Guarded::new(Plain::new(layout, candle_core::Device::Cpu)?, layout, &findings)?;
            assert!(device.take_notes()[4].starts_with("the GPU's attention failed") && device.take_notes().is_empty());
            Ok(device)
        };
        for finding in examine(open, Precision::F32, all, Extent::Quick) {
            assert!(finding.failure.is_none() && finding.error == 0.0, "{finding:?}");
        }
    }
}

//! The flat buffers, and the optimiser step. The GPU decides by itself whether to take it; the host hears later.

use std::borrow::Cow;
use std::mem::offset_of;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};

use super::Cuda;
use super::driver::{Address, Block, Pinned};
use super::format::Format;
use super::launch::THREADS;
use super::matrix::View;
use crate::ops::addresses::{PAGE, VECTOR};
use crate::ops::{AdamW, Buffer, LossScale, Outcome, Param, Store};

/// The most blocks that share the gradient's norm.
pub const NORM_BLOCKS: usize = 1024;

/// `Ledger` of numbers.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Ledger {
    pub loss: f32,
    loss_scale: f32,
    calm_steps: u32,
    step_loss: f32,
    gradient_norm: f32,
    multiplier: f32,
    is_taken: u32,
    has_overflowed: u32,
}

impl Ledger {
    pub fn first(format: Format) -> Self {
        Self { loss_scale: if format == Format::Fp16 { LossScale::FIRST.factor } else { 1.0 }, ..Self::zeroed() }
    }

    fn scale(self) -> LossScale {
        LossScale { factor: self.loss_scale, calm_steps: self.calm_steps }
    }
}

impl Cuda {
    fn buffer(&self, buffer: Buffer) -> Result<&Block> {
        self.buffers.get(buffer as usize).context("the model was not loaded for training")
    }

    fn view(&self, block: &Block, param: Param, format: Format) -> Result<View> {
        let address = block.address + (self.addresses.offset(param)? * format.bytes()) as Address;
        Ok(View { address, rows: param.rows, columns: param.columns, format })
    }

    pub(super) fn stored_anywhere(&self, buffer: Buffer, param: Param) -> Result<View> {
        self.view(self.buffer(buffer)?, param, Format::F32)
    }

    /// For a kernel that reads whole vectors.
    pub(super) fn stored(&self, buffer: Buffer, param: Param) -> Result<View> {
        ensure!(self.addresses.offset(param)?.is_multiple_of(VECTOR), "{param:?} is not aligned for a GPU");
        self.stored_anywhere(buffer, param)
    }

    /// The weights as products read them.
    pub(super) fn rounded(&self, param: Param) -> Result<View> {
        let master = self.stored(Buffer::Weights, param)?;
        self.rounded.as_ref().map_or(Ok(master), |block| self.view(block, param, self.format))
    }

    pub(super) fn read_ledger(&self) -> Result<Ledger> {
        Ok(self.stream.download(self.ledger.address, 1)?[0])
    }

    pub(super) fn write_ledger(&mut self, offset: usize, value: impl Pod) -> Result<()> {
        self.staging.upload(self.ledger.address + offset as Address, bytemuck::bytes_of(&value))
    }

    fn launch_update(&mut self, step: &AdamW) -> Result<()> {
        let address = |buffer| self.buffer(buffer).map(|block| block.address);
        let (weights, gradients) = (address(Buffer::Weights)?, address(Buffer::Gradients)?);
        let (firsts, seconds) = (address(Buffer::FirstMoment)?, address(Buffer::SecondMoment)?);
        let Self { launcher, ledger, squares, decays, rounded, .. } = self;

        let count = self.addresses.size();
        let blocks = count.div_ceil(VECTOR * THREADS).min(NORM_BLOCKS);
        launcher.launch("square_gradients", [blocks, 1], THREADS, &[&gradients, squares, ledger, &count])?;

        let most = if self.format == Format::Fp16 { LossScale::MOST } else { 1.0 };
        let (clip, patience) = (step.clip as f32, LossScale::PATIENCE as usize);
        launcher.launch("plan_update", [1, 1], THREADS, &[ledger, squares, &blocks, &clip, &patience, &most])?;

        let [beta1, rest1, beta2, rest2] =
            [step.beta1, 1.0 - step.beta1, step.beta2, 1.0 - step.beta2].map(|x| x as f32);
        let [size, correction, epsilon, decay] =
            [step.step_size(), step.root_correction(), step.epsilon, step.decay()].map(|x| x as f32);
        let rounded = rounded.as_ref();
        launcher.launch_flat(
            "adamw",
            count,
            &[
                &weights,
                &gradients,
                &firsts,
                &seconds,
                &rounded,
                decays,
                ledger,
                &count,
                &PAGE,
                &beta1,
                &rest1,
                &beta2,
                &rest2,
                &size,
                &correction,
                &epsilon,
                &decay,
            ],
        )
    }
}

impl Store for Cuda {
    fn description(&self) -> String {
        self.description.clone()
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        let source = self.stored_anywhere(buffer, param)?;
        Ok(source.unpadded(self.stream.download(source.address, source.span())?).into())
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        assert_eq!(values.len(), param.size());
        let master = self.stored_anywhere(buffer, param)?;
        let rounded = self.rounded.as_ref().filter(|_| buffer == Buffer::Weights);
        let rounded = rounded.map(|block| self.view(block, param, self.format)).transpose()?;
        let values = &master.padded(values);
        [master]
            .into_iter()
            .chain(rounded)
            .try_for_each(|view| self.staging.upload(view.address, &view.format.encode(values)))
    }

    fn update(&mut self, step: &AdamW) -> Result<Outcome> {
        ensure!(self.awaited.is_empty(), "an earlier update has not been collected");
        self.submit(step)?;
        self.collect()
    }

    fn submit(&mut self, step: &AdamW) -> Result<Option<Outcome>> {
        // All that can run out of memory comes first, since an update can't be taken back.
        let mut receipt = self.receipts.pop().map_or_else(|| Pinned::new(&self.stream, size_of::<Ledger>()), Ok)?;
        self.launch_update(step)?;
        receipt.request(self.ledger.address)?;
        self.awaited.push_back((step.step, receipt));
        Ok(None)
    }

    fn collect(&mut self) -> Result<Outcome> {
        let (step, mut receipt) = self.awaited.pop_front().context("no update is under way")?;
        let ledger: Ledger = receipt.receive()?;
        self.receipts.push(receipt);
        let mut outcome = Outcome { loss: ledger.step_loss.into(), gradient_norm: ledger.gradient_norm.into() };
        if ledger.has_overflowed != 0 {
            self.notes.push(ledger.scale().skip_note(step));
            outcome.gradient_norm = 0.0;
        }
        Ok(outcome)
    }

    fn discard(&mut self) -> Result<()> {
        self.buffer(Buffer::Gradients)?.clear()?;
        self.write_ledger(offset_of!(Ledger, loss), 0f32)?;
        self.stream.release_memory()
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    fn loss_scale(&self) -> Result<Option<LossScale>> {
        (self.format == Format::Fp16).then(|| self.read_ledger().map(Ledger::scale)).transpose()
    }

    fn set_loss_scale(&mut self, scale: LossScale) -> Result<()> {
        if self.format != Format::Fp16 {
            return Ok(());
        }
        self.write_ledger(offset_of!(Ledger, loss_scale), scale.factor)?;
        self.write_ledger(offset_of!(Ledger, calm_steps), scale.calm_steps)
    }
}

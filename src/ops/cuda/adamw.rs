//! The optimiser step. The GPU decides whether to take it, and the host reads the result later.

use std::borrow::Cow;
use std::mem::offset_of;

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};

use super::Cuda;
use super::driver::Pinned;
use super::format::NumberFormat;
use super::launch::{KernelArguments, THREADS};
use crate::ops::addresses::{PAGE, PageKind, VECTOR};
use crate::ops::{AdamW, Buffer, DeviceKind, LossScale, Muon, Param, Store, UpdateResult};
use crate::ranks::Ranks;

/// The most blocks that share the gradient's norm.
pub const NORM_BLOCKS: usize = 1024;

/// `StepState` of numbers.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct StepState {
    pub loss: f32,
    loss_scale: f32,
    calm_steps: u32,
    step_loss: f32,
    gradient_norm: f32,
    multiplier: f32,
    is_taken: u32,
    has_overflowed: u32,
}

impl StepState {
    pub fn first(format: NumberFormat) -> Self {
        Self { loss_scale: if format == NumberFormat::Fp16 { LossScale::FIRST } else { 1.0 }, ..Self::zeroed() }
    }
}

impl Cuda {
    pub(super) fn read_step_state(&self) -> Result<StepState> {
        Ok(self.step_state.download(0, 1)?[0])
    }

    pub(super) fn write_step_state(&mut self, offset: usize, value: impl Pod) -> Result<()> {
        self.staging.upload(&self.step_state, offset, bytemuck::bytes_of(&value))
    }

    fn launch_update(&mut self, step: &AdamW) -> Result<()> {
        let address = |buffer| self.buffer(buffer).map(|block| block.address());
        let (weights, gradients) = (address(Buffer::Weights)?, address(Buffer::Gradients)?);
        let (firsts, seconds) = (address(Buffer::FirstMoment)?, address(Buffer::SecondMoment)?);
        let Self { launcher, step_state, squares, page_kinds, rounded, .. } = self;

        let count = self.addresses.size();
        let blocks = count.div_ceil(VECTOR * THREADS).min(NORM_BLOCKS);
        let most = if self.format == NumberFormat::Fp16 { LossScale::MOST } else { 1.0 };
        let (clip, patience, rounded) = (step.clip as f32, LossScale::PATIENCE as usize, rounded.as_deref());
        let [beta1, rest1, beta2, rest2] =
            [step.beta1, 1.0 - step.beta1, step.beta2, 1.0 - step.beta2].map(|x| x as f32);
        let [size, correction, epsilon, decay] =
            [step.step_size(), step.root_correction(), step.epsilon, step.decay()].map(|x| x as f32);
        let skipped = if step.muon.is_some() { PageKind::BlockMatrix as usize } else { usize::MAX };
        let buffers: KernelArguments =
            &[&weights, &gradients, &firsts, &seconds, &rounded, page_kinds, step_state, &count, &PAGE, &skipped];
        let settings: KernelArguments = &[&beta1, &rest1, &beta2, &rest2, &size, &correction, &epsilon, &decay];
        // SAFETY: `Cuda::new` gave each buffer `count` elements, `page_kinds` a byte for each page, and `squares` a value
        // for each of the most blocks.
        unsafe {
            launcher.launch("square_gradients", [blocks, 1], THREADS, &[&gradients, squares, step_state, &count])?;
            launcher.launch(
                "plan_update",
                [1, 1],
                THREADS,
                &[step_state, squares, &blocks, &clip, &patience, &most],
            )?;
            launcher.launch_flat("adamw", count, &[buffers, settings].concat())
        }
    }
}

impl Store for Cuda {
    fn description(&self) -> String {
        self.description.clone()
    }

    fn kind(&self) -> DeviceKind {
        DeviceKind::Gpu
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        Ok(self.stored_anywhere(buffer, param)?.read()?.into())
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        self.stored_anywhere(buffer, param)?.write(&mut self.staging, values)?;
        let Some(rounded) = self.rounded.as_ref().filter(|_| buffer == Buffer::Weights) else { return Ok(()) };
        self.view(rounded, param, self.format)?.write(&mut self.staging, values)
    }

    fn join(&mut self, ranks: &'static Ranks) -> Result<()> {
        self.connect(ranks)
    }

    fn begin_sum(&mut self, _: &mut dyn Iterator<Item = u32>) {
        self.sum.iter_mut().for_each(|sum| sum.buckets.begin());
    }

    fn sum_from(&mut self, offset: usize) -> Result<()> {
        self.send_gradients(offset)
    }

    fn take_waited(&mut self) -> f64 {
        self.sum.as_mut().map_or(0.0, |sum| std::mem::take(&mut sum.waited))
    }

    fn update(&mut self, step: &AdamW) -> Result<UpdateResult> {
        ensure!(self.awaited.is_empty(), "an earlier update has not been collected");
        self.submit(step)?;
        self.collect()
    }

    fn submit(&mut self, step: &AdamW) -> Result<Option<UpdateResult>> {
        // All that can run out of memory comes first, since an update can't be taken back.
        let mut readback =
            self.readbacks.pop().map_or_else(|| Pinned::new(&self.stream, size_of::<StepState>()), Ok)?;
        let room = step.muon.map(|_| self.room_for_muon()).transpose()?;
        self.await_sum()?;
        self.launch_update(step)?;
        if let Some((muon, room)) = step.muon.zip(room) {
            let (matrices, ranks) = (self.block_matrices.clone(), self.ranks());
            let owners = Muon::owners(&matrices, ranks);
            for (&matrix, &owner) in matrices.iter().zip(&owners) {
                self.launch_muon((step, muon), matrix, owner == ranks.rank, &room)?;
            }
            self.share_weights(&matrices, &owners)?;
        }
        readback.request(&self.step_state)?;
        self.awaited.push_back((step.step, readback));
        Ok(None)
    }

    fn collect(&mut self) -> Result<UpdateResult> {
        let (step, mut readback) = self.awaited.pop_front().context("no update is under way")?;
        let step_state: StepState = readback.receive()?;
        self.readbacks.push(readback);
        self.sum.iter_mut().try_for_each(super::Sum::collect)?;
        let mut outcome =
            UpdateResult { loss: step_state.step_loss.into(), gradient_norm: step_state.gradient_norm.into() };
        if step_state.has_overflowed != 0 {
            let scale = step_state.loss_scale;
            self.notes
                .push(format!("step {step} overflowed fp16 and changed no weight; the loss scale is now {scale}"));
            outcome.gradient_norm = 0.0;
        }
        Ok(outcome)
    }

    fn discard(&mut self) -> Result<()> {
        self.follow_sum()?;
        self.buffer(Buffer::Gradients)?.clear()?;
        self.write_step_state(offset_of!(StepState, loss), 0f32)?;
        self.stream.release_memory()
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    fn loss_scale(&self) -> Result<Option<LossScale>> {
        let scale =
            |step_state: StepState| LossScale { factor: step_state.loss_scale, calm_steps: step_state.calm_steps };
        (self.format == NumberFormat::Fp16).then(|| self.read_step_state().map(scale)).transpose()
    }

    fn set_loss_scale(&mut self, scale: LossScale) -> Result<()> {
        if self.format != NumberFormat::Fp16 {
            return Ok(());
        }
        self.write_step_state(offset_of!(StepState, loss_scale), scale.factor)?;
        self.write_step_state(offset_of!(StepState, calm_steps), scale.calm_steps)
    }
}

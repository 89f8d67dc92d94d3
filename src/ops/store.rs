//! A model's parameters and optimiser state on a device.

use std::borrow::Cow;

use anyhow::{Result, bail};
use serde::Serialize;

use super::{AdamW, Buffer, LazyDecay, LossScale, Param, UpdateResult};
use crate::ranks::Ranks;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Cpu,
    Gpu,
}

/// Weights that stay in their owner's memory, such as a mapped file.
pub type BorrowedWeights = Box<dyn AsRef<[f32]> + Send + Sync>;

/// The error of a device that has no room for what it was asked. A smaller batch may still fit.
#[derive(Debug, thiserror::Error)]
#[error("the GPU is out of memory")]
pub struct OutOfMemory;

/// A model's weights, gradients and optimiser state, as flat buffers on some device.
pub trait Store: Send {
    /// The hardware and number format, for people.
    fn description(&self) -> String;

    fn kind(&self) -> DeviceKind {
        DeviceKind::Cpu
    }

    /// Values as stored, without any pending [`LazyDecay`].
    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>>;

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()>;

    /// Writes the word table's weights, or reads them where they are if they will never change: a text
    /// needs few of XLM-R's 250,002 rows, and copying them all would take longer than answering.
    fn borrow_table(&mut self, param: Param, values: BorrowedWeights) -> Result<()> {
        self.write(Buffer::Weights, param, (*values).as_ref())
    }

    /// Makes every later update one of the sum of all ranks' gradients. All ranks call it together.
    fn join(&mut self, _: &'static Ranks) -> Result<()> {
        bail!("this device cannot share a step")
    }

    /// Says that the next backward pass, if any, is the step's last. `ids` are the tokens of all ranks.
    fn begin_sum(&mut self, _ids: &mut dyn Iterator<Item = u32>) {}

    /// After [`Store::begin_sum`], says that the gradients from `offset` on are whole, so that their sum can overlap
    /// the rest of the pass. The last `offset` must be 0.
    fn sum_from(&mut self, _offset: usize) -> Result<()> {
        Ok(())
    }

    /// The seconds that the device has waited for other ranks since the last call.
    fn take_waited(&mut self) -> f64 {
        0.0
    }

    /// Clips the accumulated gradients, takes an optimiser step and clears them.
    /// If the loss or gradient is not finite, the weights and moments stay as they were.
    fn update(&mut self, step: &AdamW) -> Result<UpdateResult>;

    /// Starts a [`Store::update`]. A device that lags behind the host leaves its result to [`Store::collect`].
    fn submit(&mut self, step: &AdamW) -> Result<Option<UpdateResult>> {
        self.update(step).map(Some)
    }

    /// Waits for the earliest result that [`Store::submit`] held back.
    fn collect(&mut self) -> Result<UpdateResult> {
        bail!("no update is under way")
    }

    /// Forgets the gradients and loss since the last update, after [`OutOfMemory`].
    fn discard(&mut self) -> Result<()> {
        bail!("this device cannot take back a part of a step")
    }

    /// A note for each step that overflowed fp16 since the last call.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// None where the number format needs none.
    fn loss_scale(&self) -> Result<Option<LossScale>> {
        Ok(None)
    }

    /// Has no effect where the number format needs none.
    fn set_loss_scale(&mut self, _: LossScale) -> Result<()> {
        Ok(())
    }

    fn lazy_decay(&self) -> Option<&LazyDecay> {
        None
    }

    /// Call it after writing the weights. A device that decays every row at each step applies what is pending now.
    fn restore_lazy_decay(&mut self, lazy: LazyDecay) -> Result<()> {
        let mut table = self.read(Buffer::Weights, lazy.table)?.into_owned();
        lazy.apply(&mut table);
        self.write(Buffer::Weights, lazy.table, &table)
    }
}

/// glibc keeps the room of small strings that were freed, and a model's large buffers cannot use it.
pub fn release_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0)
    };
}

//! The loss of a head that has a softmax for each level of a hierarchy.

use anyhow::{Context, Result};

use crate::ops::{Batch, Device, Linear, Merge};

/// `output` cut into a part of each of these widths.
pub fn level_parts(output: Linear, widths: Vec<usize>) -> Vec<Linear> {
    let ranges = widths.into_iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width)..*end));
    ranges.map(|range| output.outputs(range)).collect()
}

/// Gives `gradient` each level's index and targets, and sums what it returns.
pub fn over_levels<D: Device>(
    device: &mut D,
    levels: usize,
    batch: &Batch,
    mut gradient: impl FnMut(&mut D, usize, &D::Indices) -> Result<D::Matrix>,
) -> Result<D::Matrix> {
    let mut total = None;
    for level in 0..levels {
        let targets = device.upload(&batch.level_targets(level, levels))?;
        let gradient = gradient(device, level, &targets)?;
        total = Some(if let Some(total) = total { device.merge(gradient, Merge::Add(&total))? } else { gradient });
    }
    total.context("a head has a level")
}

/// Up through each level's layer to `scale` times its loss, and back down to the gradient of `features`.
pub fn loss_of_levels<D: Device>(
    device: &mut D,
    levels: &[Linear],
    batch: &Batch,
    features: &D::Matrix,
    scale: f32,
) -> Result<D::Matrix> {
    over_levels(device, levels.len(), batch, |device, level, targets| {
        device.cross_entropy(features, levels[level], targets, scale)
    })
}

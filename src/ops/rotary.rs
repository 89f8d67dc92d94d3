//! The angles of rotary positions.

use anyhow::Result;

use super::Backend;

/// Turns columns `i` and `i + depth / 2` of each head by `position / theta^(2i / depth)`.
pub struct Rotary<D: Backend> {
    pub depth: usize,
    /// The bits of f32 values: for each position its cosines, then its sines.
    pub table: D::Indices,
}

impl<D: Backend> Rotary<D> {
    /// For positions `0..length`. The angles are rounded to f32 where Transformers rounds them.
    pub fn upload(device: &mut D, theta: f32, depth: usize, length: usize) -> Result<Self> {
        let frequency = |pair: usize| theta.powf((2 * pair) as f32 / depth as f32).recip();
        let (frequencies, mut table) = (Vec::from_iter((0..depth / 2).map(frequency)), vec![0f32; length * depth]);
        for (position, row) in table.chunks_mut(depth).enumerate() {
            for (pair, frequency) in frequencies.iter().enumerate() {
                (row[depth / 2 + pair], row[pair]) = (position as f32 * frequency).sin_cos();
            }
        }
        Ok(Self { depth, table: device.upload(bytemuck::cast_slice(&table))? })
    }
}

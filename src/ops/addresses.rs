//! Where parameters lie in a GPU's flat buffers: as in their layout, but with gaps that keep them aligned.

use anyhow::{Result, ensure};

use super::{Layout, Param};

/// Kernels read this many elements at once.
pub const VECTOR: usize = 8;
/// A run of entries with one role starts a new page, so a page decays or does not as a whole.
pub const PAGE: usize = 256;

pub struct Addresses {
    /// Where each run starts in the layout, and on the device. The last stands for the end.
    runs: Vec<(usize, usize)>,
    /// For each page, whether it decays.
    pub decays: Vec<u8>,
}

impl Addresses {
    pub fn new(layout: &Layout) -> Self {
        let (mut runs, mut decays) = (Vec::new(), Vec::new());
        for run in layout.entries().chunk_by(|first, second| first.role == second.role) {
            runs.push((run[0].param.offset, decays.len() * PAGE));
            let pages = run.iter().map(|entry| entry.param.size()).sum::<usize>().div_ceil(PAGE);
            decays.resize(decays.len() + pages, run[0].decays().into());
        }
        runs.push((layout.size(), decays.len() * PAGE));
        Self { runs, decays }
    }

    /// The elements of a buffer, gaps included.
    pub fn size(&self) -> usize {
        self.decays.len() * PAGE
    }

    pub fn offset(&self, param: Param) -> Result<usize> {
        let next = self.runs.partition_point(|&(start, _)| start <= param.offset);
        let is_within = self.runs.get(next).is_some_and(|&(end, _)| param.range().end <= end);
        ensure!(is_within, "{param:?} spans parameters of several kinds");
        let (in_layout, on_device) = self.runs[next - 1];
        Ok(on_device + param.offset - in_layout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_layers_stay_whole_and_what_follows_an_odd_bias_is_aligned() {
        let mut layout = Layout::default();
        let (joined, next) = (layout.linear(&["a".into(), "b".into()], 40, 5), layout.linear(&["c".into()], 8, 3));
        let addresses = Addresses::new(&layout);
        let offsets = [joined.weight, joined.weight.row(7), joined.bias, next.weight, next.bias];
        assert_eq!(offsets.map(|param| addresses.offset(param).unwrap()), [0, 280, 512, 768, 1024]);
        assert_eq!(addresses.decays, [1, 1, 0, 1, 0]);
        assert!(addresses.offset(Param { rows: 11, ..joined.weight }).is_err());
    }
}

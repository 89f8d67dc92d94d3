//! The shapes and random values that operations are tried on.

use super::Extent;
use crate::ops::random::Key;
use crate::ops::{Embeddings, Layout, Linear, Norm, Param, Role};

struct Shape {
    heads: usize,
    depth: usize,
    outputs: usize,
    classes: usize,
    units: usize,
    lengths: &'static [u32],
}

/// Each kind of attention, with lengths on both sides of a tile's edge, and rows for one warp and for two.
const QUICK: [Shape; 3] = [
    Shape { heads: 2, depth: 64, outputs: 264, classes: 301, units: 132, lengths: &[131, 1, 20] },
    Shape { heads: 2, depth: 32, outputs: 24, classes: 17, units: 13, lengths: &[3, 65] },
    Shape { heads: 14, depth: 20, outputs: 5, classes: 3, units: 3, lengths: &[9, 34] },
];

const LONG: [Shape; 3] = [
    Shape { heads: 12, depth: 64, outputs: 520, classes: 4203, units: 516, lengths: &[32, 17] },
    Shape { heads: 2, depth: 64, outputs: 64, classes: 40, units: 64, lengths: &[512, 257, 128, 64, 63, 96] },
    Shape { heads: 1, depth: 32, outputs: 8, classes: 8, units: 24, lengths: &[97, 511, 1100] },
];

pub struct Fixture {
    pub layout: Layout,
    pub heads: usize,
    pub bounds: Vec<u32>,
    pub tables: Embeddings,
    /// A bias of odd length puts the later parameters at odd places of the layout.
    pub head: Linear,
    pub layer: Linear,
    pub square: Linear,
    pub norm: Norm,
    /// ModernBERT's feed-forward layers and norm, which have no biases. They are the block that Muon updates.
    pub block: (Linear, Linear, Norm),
    /// These two may have any width.
    pub vectors: Param,
    pub recurrent: Linear,
}

impl Fixture {
    pub fn all(extent: Extent) -> impl Iterator<Item = Self> {
        QUICK.iter().chain(LONG.iter().filter(move |_| extent == Extent::Long)).map(Self::new)
    }

    fn new(&Shape { heads, depth, outputs, classes, units, lengths }: &Shape) -> Self {
        let (width, mut layout) = (heads * depth, Layout::default());
        let mut table = |name: &str, rows| layout.add(name.into(), Role::Matrix, rows, width);
        let tables =
            Embeddings { words: table("words", 50), positions: table("positions", 9), types: table("types", 2) };
        let head = layout.linear(&["head".into()], width, classes);
        let layer = layout.linear(&["layer".into()], width, outputs);
        let (square, norm) = (layout.linear(&["square".into()], width, width), layout.norm("norm", width, 1e-5, true));
        let vectors = layout.add("vectors".into(), Role::Matrix, 11, units);
        let recurrent = layout.linear(&["recurrent".into()], units, 6 * units);
        let inner = outputs.next_multiple_of(8);
        let block = layout.add_blocks(1, |_, layout| {
            let (up, down) =
                (layout.linear_with("up", width, 2 * inner, false), layout.linear_with("down", inner, width, false));
            (up, down, layout.norm("plain_norm", width, 1e-5, false))
        })[0];
        let bounds = (0..=lengths.len()).map(|count| lengths[..count].iter().sum()).collect();
        Self { layout, heads, bounds, tables, head, layer, square, norm, block, vectors, recurrent }
    }

    pub fn width(&self) -> usize {
        self.norm.gain.columns
    }

    pub fn rows(&self) -> usize {
        self.bounds[self.bounds.len() - 1] as usize
    }
}

/// Uniform in `-most..most`, and exact in every format if `most` is a power of two.
pub fn random_values(seed: usize, count: usize, most: f32) -> Vec<f32> {
    random_indices(seed, count, 256).into_iter().map(|index| (index as f32 - 128.0) * most / 128.0).collect()
}

pub fn random_indices(seed: usize, count: usize, limit: usize) -> Vec<u32> {
    let key = Key::default().with(seed as u64);
    (0..count as u64).map(|index| key.with(index).below(limit) as u32).collect()
}

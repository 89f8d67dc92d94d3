//! How alike documents are, for sixteen at a time: one cache line, and one pass over a sparse row, serves them all.

use crate::model::bag::sparse::Sparse;
use crate::settings::Kernel;

pub const LANES: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

/// `row · dense`
pub fn gather((columns, values): (&[u32], &[f32]), dense: &[Lanes]) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (&column, value) in columns.iter().zip(values) {
        sums.iter_mut().zip(&dense[column as usize].0).for_each(|(sum, other)| *sum += value * other);
    }
    sums
}

/// Compares rows with the `known` ones.
pub struct Comparer<'a> {
    known: &'a Sparse,
    kernel: Kernel,
    /// For each column its line in `lines`. Few columns have one, so those stay in the cache; the rest share zeros.
    places: Vec<u32>,
    lines: Vec<Lanes>,
}

impl<'a> Comparer<'a> {
    pub fn new(known: &'a Sparse, kernel: Kernel) -> Self {
        Self { known, kernel, places: vec![0; known.columns()], lines: vec![Lanes::default()] }
    }

    /// Gives `each` the first `count` known rows, each with its similarity to the sixteen of `asked` from `first` on.
    pub fn compare(
        &mut self,
        count: usize,
        (asked, first): (&Sparse, usize),
        mut each: impl FnMut(usize, [f32; LANES]),
    ) {
        let rows = || (first..asked.rows()).take(LANES).map(|row| asked.row(row));
        for (lane, (columns, values)) in rows().enumerate() {
            for (&column, &value) in columns.iter().zip(values) {
                let place = &mut self.places[column as usize];
                if *place == 0 {
                    *place = self.lines.len() as u32;
                    self.lines.push(Lanes::default());
                }
                self.lines[*place as usize].0[lane] = value;
            }
        }
        let mut places = Vec::new();
        for row in 0..count {
            let (columns, values) = self.known.row(row);
            places.clear();
            places.extend(columns.iter().map(|&column| self.places[column as usize]));
            let products = gather((&places, values), &self.lines);
            // For rows of length one this is exp(-distance²), and 1 is what scikit-learn's `scale` makes of gamma.
            each(row, if self.kernel == Kernel::Rbf { products.map(|dot| (2.0 * dot - 2.0).exp()) } else { products });
        }
        rows().flat_map(|(columns, _)| columns).for_each(|&column| self.places[column as usize] = 0);
        self.lines.truncate(1);
    }
}

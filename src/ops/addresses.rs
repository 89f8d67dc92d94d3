//! Where parameters lie in a GPU's flat buffers: as in their layout, but with gaps that keep them aligned.

use anyhow::{Result, ensure};

use super::{Layout, NamedParam, Param, Role};

/// Kernels read this many elements at once.
pub const VECTOR: usize = 8;
/// A segment of entries with one role starts a new page, so a page decays or does not as a whole.
pub const PAGE: usize = 256;

/// Entries that lie together on the device.
struct Segment {
    in_layout: usize,
    on_device: usize,
    /// The width of a matrix's rows, each of which is padded with zeros to whole vectors.
    columns: usize,
}

pub struct Addresses {
    /// The last stands for the end.
    segments: Vec<Segment>,
    /// For each page, whether it decays.
    pub decays: Vec<u8>,
}

impl Segment {
    /// How far from the segment's start on the device an element lies that is `distance` from it in the layout.
    fn stretched(&self, distance: usize) -> usize {
        distance / self.columns * self.columns.next_multiple_of(VECTOR) + distance % self.columns
    }
}

impl Addresses {
    pub fn new(layout: &Layout) -> Self {
        let (mut segments, mut decays) = (Vec::new(), Vec::new());
        // Joined biases are read as one, so they have no gaps.
        let columns = |entry: &NamedParam| if entry.role == Role::Matrix { entry.param.columns } else { VECTOR };
        for entries in layout.entries().chunk_by(|a, b| a.role == b.role && columns(a) == columns(b)) {
            let first = &entries[0];
            let segment =
                Segment { in_layout: first.param.offset, on_device: decays.len() * PAGE, columns: columns(first) };
            let pages = segment.stretched(entries.iter().map(|entry| entry.param.size()).sum()).div_ceil(PAGE);
            decays.resize(decays.len() + pages, first.decays().into());
            segments.push(segment);
        }
        segments.push(Segment { in_layout: layout.size(), on_device: decays.len() * PAGE, columns: VECTOR });
        Self { segments, decays }
    }

    /// The elements of a buffer, gaps included.
    #[cfg(feature = "cuda")]
    pub fn size(&self) -> usize {
        self.decays.len() * PAGE
    }

    pub fn offset(&self, param: Param) -> Result<usize> {
        let next = self.segments.partition_point(|segment| segment.in_layout <= param.offset);
        let is_within = self.segments.get(next).is_some_and(|segment| param.range().end <= segment.in_layout);
        ensure!(is_within, "{param:?} spans parameters of several kinds");
        let segment = &self.segments[next - 1];
        ensure!(param.rows == 1 || param.columns == segment.columns, "{param:?} has rows of another width");
        Ok(segment.on_device + segment.stretched(param.offset - segment.in_layout))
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
        assert!(addresses.offset(Param { rows: 400, columns: 1, ..joined.weight }).is_err());
    }

    #[test]
    fn every_row_of_a_matrix_of_odd_width_is_aligned() {
        let mut layout = Layout::default();
        let (table, next) = (layout.add("table".into(), Role::Matrix, 17, 13), layout.linear(&["a".into()], 5, 3));
        let offsets = [table.row(1), table.row(16), next.weight, next.weight.row(2), next.bias];
        assert_eq!(offsets.map(|param| Addresses::new(&layout).offset(param).unwrap()), [16, 256, 512, 528, 768]);
    }
}

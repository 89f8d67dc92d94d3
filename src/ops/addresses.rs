//! Where parameters lie in a GPU's flat buffers: as in their layout, but with gaps that keep them aligned.

use anyhow::{Result, ensure};

use super::{Layout, NamedParam, Param, Role};

/// Kernels read this many elements at once.
pub const VECTOR: usize = 8;
/// A segment of entries of one kind starts a new page, so a page is of one kind.
pub const PAGE: usize = 256;

/// How the optimiser treats a page. The kernel takes any but the first to decay.
#[derive(Clone, Copy, PartialEq)]
pub enum PageKind {
    Undecayed,
    Decayed,
    /// Muon's, in a run with Muon.
    BlockMatrix,
}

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
    /// A [`PageKind`] for each page.
    pub kinds: Vec<u8>,
}

impl Segment {
    /// How far from the segment's start on the device an element lies that is `distance` from it in the layout.
    fn stretched(&self, distance: usize) -> usize {
        distance / self.columns * self.columns.next_multiple_of(VECTOR) + distance % self.columns
    }
}

impl Addresses {
    pub fn new(layout: &Layout) -> Self {
        let (mut segments, mut kinds) = (Vec::new(), Vec::new());
        // Joined biases are read as one, so they have no gaps.
        let columns = |entry: &NamedParam| if entry.role == Role::Matrix { entry.param.columns } else { VECTOR };
        let kind = |entry: &NamedParam| match (layout.is_block_matrix(entry), entry.decays()) {
            (true, _) => PageKind::BlockMatrix,
            (false, true) => PageKind::Decayed,
            (false, false) => PageKind::Undecayed,
        };
        for entries in
            layout.entries().chunk_by(|a, b| a.role == b.role && kind(a) == kind(b) && columns(a) == columns(b))
        {
            let first = &entries[0];
            let segment =
                Segment { in_layout: first.param.offset, on_device: kinds.len() * PAGE, columns: columns(first) };
            let pages = segment.stretched(entries.iter().map(|entry| entry.param.size()).sum()).div_ceil(PAGE);
            kinds.resize(kinds.len() + pages, kind(first) as u8);
            segments.push(segment);
        }
        segments.push(Segment { in_layout: layout.size(), on_device: kinds.len() * PAGE, columns: VECTOR });
        Self { segments, kinds }
    }

    /// The elements of a buffer, gaps included.
    #[cfg(feature = "cuda")]
    pub fn size(&self) -> usize {
        self.kinds.len() * PAGE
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
        let offsets = [joined.weight, joined.weight.row(7), joined.bias.unwrap(), next.weight, next.bias.unwrap()];
        assert_eq!(offsets.map(|param| addresses.offset(param).unwrap()), [0, 280, 512, 768, 1024]);
        assert_eq!(addresses.kinds, [1, 1, 0, 1, 0]);
        assert!(addresses.offset(Param { rows: 11, ..joined.weight }).is_err());
        assert!(addresses.offset(Param { rows: 400, columns: 1, ..joined.weight }).is_err());
    }

    #[test]
    fn every_row_of_a_matrix_of_odd_width_is_aligned() {
        let mut layout = Layout::default();
        let (table, next) = (layout.add("table".into(), Role::Matrix, 17, 13), layout.linear(&["a".into()], 5, 3));
        let offsets = [table.row(1), table.row(16), next.weight, next.weight.row(2), next.bias.unwrap()];
        assert_eq!(offsets.map(|param| Addresses::new(&layout).offset(param).unwrap()), [16, 256, 512, 528, 768]);
    }
}

//! Copies to the GPU that the host does not wait for.

use std::sync::Arc;

use anyhow::Result;

use super::driver::{Address, Allocation, Pinned, Stream};

/// Room for the indices of several large batches.
const HALF: usize = 4 << 20;

/// One half is filled while the GPU still reads the other.
pub struct Staging {
    halves: [Pinned; 2],
    used: usize,
}

impl Staging {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        Ok(Self { halves: [Pinned::new(stream, HALF)?, Pinned::new(stream, HALF)?], used: 0 })
    }

    pub fn upload(&mut self, block: &Allocation, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut target = block.part(offset, bytes.len())?;
        for piece in bytes.chunks(HALF) {
            if self.used + piece.len() > HALF {
                self.halves[0].mark()?;
                self.halves[1].wait()?;
                self.halves.swap(0, 1);
                self.used = 0;
            }
            // SAFETY: nothing past `used` has been written since this half was waited for, and the block has room.
            unsafe { self.halves[0].upload(self.used, piece, target)? };
            self.used += piece.len().next_multiple_of(256);
            target += piece.len() as Address;
        }
        Ok(())
    }
}

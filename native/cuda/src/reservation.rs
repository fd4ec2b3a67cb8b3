//! Device memory that is taken from the driver early, and handed out in parts.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use emberwood_data::counters::DEVICE_RESERVED_BYTES;
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use crate::block::Block;

/// What the driver aligns its own allocations to.
const ALIGNMENT: u64 = 256;
/// What aligning the arrays of the smallest plan can cost. Larger plans leave a margin.
const PADDING_BYTES: u64 = 64 * ALIGNMENT;

/// The memory goes back to the driver once this is dropped and nothing that was allocated from it is left.
pub struct Reservation {
    pub(crate) _arena: Arc<Arena>,
}

pub struct Arena {
    block: Block,
    bytes: u64,
    parts: Mutex<RangeAllocator<u64>>,
}

pub struct Part {
    arena: Arc<Arena>,
    offsets: Range<u64>,
}

impl Arena {
    pub fn new(block: Block, bytes: u64) -> Arena {
        DEVICE_RESERVED_BYTES.fetch_add(bytes, Relaxed);
        Arena { block, bytes, parts: Mutex::new(RangeAllocator::new(0..bytes)) }
    }

    /// What a plan's arrays can add up to, however large the largest is.
    pub fn room(&self) -> u64 {
        let (parts, mut start, mut widest) = (self.parts.lock(), 0, 0);
        for taken in parts.allocated_ranges().chain(std::iter::once(self.bytes..self.bytes)) {
            (widest, start) = (widest.max(taken.start - start), taken.end);
        }
        widest.saturating_sub(PADDING_BYTES)
    }

    pub fn take(self: Arc<Arena>, bytes: u64) -> Option<Part> {
        let padded = bytes.checked_next_multiple_of(ALIGNMENT).filter(|&padded| padded > 0)?;
        let offsets = self.parts.lock().allocate_range(padded).ok()?;
        Some(Part { arena: self, offsets })
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        DEVICE_RESERVED_BYTES.fetch_sub(self.bytes, Relaxed);
    }
}

impl Part {
    pub fn address(&self) -> u64 {
        self.arena.block.address() + self.offsets.start
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.arena.parts.lock().free_range(self.offsets.clone());
    }
}

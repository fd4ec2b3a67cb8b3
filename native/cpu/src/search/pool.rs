//! The histograms that are kept for subtraction.

use std::marker::PhantomData;

use emberwood_data::{Budget, Buffer, Phase, Result, Tile};
use emberwood_train::{Choices, Job};

use crate::histogram::Bin;

/// Holds `slots` copies of the first tile's bins, then of the next tile's.
pub struct Pool {
    bins: Buffer<Bin>,
    slots: usize,
}

impl Pool {
    pub fn new(&Choices { ref layout, slots, .. }: &Choices, budget: &Budget) -> Result<Pool> {
        Ok(Pool {
            bins: budget.zeroed(slots * layout.histogram_bins(), Phase::Setup, "kept histograms")?,
            slots,
        })
    }

    /// Lends the pool to a level, once it is sure that no two of its jobs share a slot.
    pub fn share(&mut self, jobs: &[Job]) -> SharedPool<'_> {
        let mut is_taken = vec![false; self.slots];
        let mut used =
            jobs.iter().flat_map(|job| [job.keep_in, job.sibling.map(|sibling| sibling.slot)]).flatten();
        assert!(used.all(|slot| !std::mem::replace(&mut is_taken[slot], true)), "two jobs share a slot");
        SharedPool {
            len: self.bins.len(),
            bins: self.bins.as_mut_ptr(),
            slots: self.slots,
            _borrow: PhantomData,
        }
    }
}

/// The pool while tasks write to it at the same time, but never in the same place.
pub struct SharedPool<'a> {
    bins: *mut Bin,
    len: usize,
    slots: usize,
    _borrow: PhantomData<&'a mut [Bin]>,
}

// SAFETY: the only access is through `tile`, whose callers keep to their own parts.
unsafe impl Sync for SharedPool<'_> {}

impl SharedPool<'_> {
    /// # Safety
    /// No other reference to this tile of this slot may be in use.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn tile(&self, slot: usize, tile: &Tile) -> &mut [Bin] {
        assert!(slot < self.slots && tile.bins.end * self.slots <= self.len);
        let start = tile.bins.start * self.slots + slot * tile.bins.len();
        // SAFETY: the range is inside the pool, and apart from every other slot's and tile's.
        unsafe { std::slice::from_raw_parts_mut(self.bins.add(start), tile.bins.len()) }
    }
}

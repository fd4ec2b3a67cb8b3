//! A row of histograms that tasks write to at the same time, but never in the same place.

use std::marker::PhantomData;
use std::ops::Range;

use super::Bin;

pub struct SharedHistograms<'a> {
    bins: *mut Bin,
    len: usize,
    histogram_bins: usize,
    _borrow: PhantomData<&'a mut [Bin]>,
}

// SAFETY: the only access is through `part`, whose callers keep to their own parts.
unsafe impl Sync for SharedHistograms<'_> {}

impl<'a> SharedHistograms<'a> {
    pub fn new(bins: &'a mut [Bin], histogram_bins: usize) -> Self {
        SharedHistograms { len: bins.len(), bins: bins.as_mut_ptr(), histogram_bins, _borrow: PhantomData }
    }

    /// # Safety
    /// No other reference to these bins of this histogram may be in use.
    #[allow(clippy::mut_from_ref)]
    #[inline(always)]
    pub unsafe fn part(&self, histogram: usize, bins: Range<usize>) -> &mut [Bin] {
        assert!(
            bins.start <= bins.end
                && bins.end <= self.histogram_bins
                && (histogram + 1) * self.histogram_bins <= self.len
        );
        // SAFETY: the range is inside one histogram, and the caller has it to itself.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.bins.add(histogram * self.histogram_bins + bins.start),
                bins.len(),
            )
        }
    }
}

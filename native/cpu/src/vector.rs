//! Chooses vector instructions at run time.
//!
//! Hot loops are plain Rust over fixed-size arrays. [`Instructions::run`] compiles each a second time
//! for the wider instruction set, so there is one source and the results are the same.

#[derive(Clone, Copy, Debug)]
pub struct Instructions(pulp::Arch);

impl Instructions {
    /// The widest that this processor has.
    pub fn detect() -> Self {
        Instructions(pulp::Arch::new())
    }

    /// Only what every processor of this architecture has.
    pub fn portable() -> Self {
        Instructions(pulp::Arch::Scalar)
    }

    /// Only code that is inlined into `work` gains, so mark it and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.dispatch(work)
    }
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

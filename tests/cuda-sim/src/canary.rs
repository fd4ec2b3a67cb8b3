//! Byte patterns that expose stray writes and unwritten reads without instrumentation.

use std::ops::Range;

const GUARD: [u8; 256] = [0xA5; 256];
/// Far from zero as an integer and as a float, so that a result that depends on it looks wrong.
const POISON: u8 = 0xCD;

/// Memory with guard bytes on both sides.
#[derive(Clone)]
pub struct Guarded(Range<usize>);

impl Guarded {
    /// # Safety
    /// The addresses, and 256 bytes on either side, must be writable for as long as the result is used,
    /// and no Rust reference may cover them.
    pub unsafe fn new(addresses: Range<usize>) -> Self {
        Self(addresses)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    pub fn poison(&self) {
        // SAFETY: writable, by the contract of `new`.
        unsafe { (self.0.start as *mut u8).write_bytes(POISON, self.0.len()) };
    }

    pub fn set_guards(&self) {
        for (_, guard) in self.guards() {
            // SAFETY: writable, by the contract of `new`.
            unsafe { guard.write(GUARD) };
        }
    }

    /// "before" or "after", if the guard on that side has been overwritten.
    pub fn damaged_side(&self) -> Option<&'static str> {
        // SAFETY: readable, by the contract of `new`.
        self.guards().into_iter().find(|&(_, guard)| unsafe { *guard != GUARD }).map(|(side, _)| side)
    }

    fn guards(&self) -> [(&'static str, *mut [u8; GUARD.len()]); 2] {
        [("before", (self.0.start - GUARD.len()) as _), ("after", self.0.end as _)]
    }
}

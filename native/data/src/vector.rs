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
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.dispatch(work)
    }
}

//! The CUDA source and the argument layouts that it shares with the host.

/// The name of every kernel in [`source`].
pub const KERNEL_NAMES: &[&str] = &[];

/// All kernels as one translation unit that includes no other file.
pub fn source() -> String {
    include_str!("../prelude.cuh").to_owned()
}

//! Compiles the product's kernels for the CPU and gives the cdylib the driver's name.

#[path = "src/compile.rs"]
mod compile;

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-env-changed=CXX");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so");
    // cudarc opens and closes the library to see whether it exists, which must not discard its state.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");

    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    if let Err(error) = compile::build(&emberwood_kernels::source(), emberwood_kernels::KERNEL_NAMES, &folder)
    {
        panic!("cannot compile the kernels for the simulator: {error}");
    }
}

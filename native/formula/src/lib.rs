//! Arithmetic that the CPU and the GPU must agree on, written once.

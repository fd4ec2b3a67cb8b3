//! A test-only CUDA driver that runs kernels on the CPU.

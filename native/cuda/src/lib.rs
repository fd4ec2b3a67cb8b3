//! The Device on a CUDA GPU.

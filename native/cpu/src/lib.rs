//! The Device on threads and vector instructions.

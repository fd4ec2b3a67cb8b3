//! Budgets, and the host buffers that count against them.

mod budget;
mod buffer;

pub use budget::{Budget, Lease};
pub use buffer::{Buffer, HUGE_PAGE_BYTES};

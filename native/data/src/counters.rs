//! Totals over every fit and predictor in this process, for monitoring.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Budgeted memory of one kind.
pub struct Level {
    pub bytes: AtomicU64,
    pub peak_bytes: AtomicU64,
}

pub static HOST_MEMORY: Level = Level { bytes: AtomicU64::new(0), peak_bytes: AtomicU64::new(0) };
pub static DEVICE_MEMORY: Level = Level { bytes: AtomicU64::new(0), peak_bytes: AtomicU64::new(0) };
pub static DEVICE_RESERVED_BYTES: AtomicU64 = AtomicU64::new(0);
/// Pages of bin codes that were copied to a GPU during the rounds.
pub static DEVICE_PAGED_BYTES: AtomicU64 = AtomicU64::new(0);
pub static SPILL_WRITTEN_BYTES: AtomicU64 = AtomicU64::new(0);
pub static SPILL_READ_BYTES: AtomicU64 = AtomicU64::new(0);
pub static ROUNDS: AtomicU64 = AtomicU64::new(0);
pub static ROUND_NANOS: AtomicU64 = AtomicU64::new(0);

pub fn count_round(time: Duration) {
    ROUNDS.fetch_add(1, Relaxed);
    ROUND_NANOS.fetch_add(time.as_nanos() as u64, Relaxed);
}

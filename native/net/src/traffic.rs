//! The limit on messages, and counts of what was sent.

use std::sync::atomic::{AtomicU64, Ordering};

pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// A team of one has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub exchanges: u64,
    /// The bytes of messages to other workers, without framing.
    pub bytes_sent: u64,
}

static PROCESS: Meter = Meter::new();

/// The totals of every worker that this process has run.
pub fn process_traffic() -> Traffic {
    PROCESS.read()
}

pub struct Meter {
    exchanges: AtomicU64,
    bytes_sent: AtomicU64,
}

impl Meter {
    pub const fn new() -> Meter {
        Meter { exchanges: AtomicU64::new(0), bytes_sent: AtomicU64::new(0) }
    }

    /// Counts an exchange that worker `rank` of `size` is starting, or says why it cannot be made.
    pub fn admit(&self, rank: usize, size: usize, outgoing: &[&[u8]]) -> Result<(), String> {
        if outgoing.len() != size {
            return Err(format!("it has {} messages for {size} workers", outgoing.len()));
        }
        let lengths = outgoing.iter().map(|message| message.len());
        if let Some(length) = lengths.clone().find(|&length| length > MAX_MESSAGE_BYTES) {
            return Err(format!("a message of {length} bytes is over the limit of {MAX_MESSAGE_BYTES}"));
        }
        if size > 1 {
            let bytes = lengths.sum::<usize>() - outgoing[rank].len();
            for meter in [self, &PROCESS] {
                meter.exchanges.fetch_add(1, Ordering::Relaxed);
                meter.bytes_sent.fetch_add(bytes as u64, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    pub fn read(&self) -> Traffic {
        Traffic {
            exchanges: self.exchanges.load(Ordering::Relaxed),
            bytes_sent: self.bytes_sent.load(Ordering::Relaxed),
        }
    }
}

//! The intervals that follow from the one timeout.

use std::time::Duration;

const LONGEST_HEARTBEAT: Duration = Duration::from_secs(1);
/// Also how late a busy worker may learn of a failure, or let a peer finish closing.
const LONGEST_TICK: Duration = Duration::from_millis(50);
/// The cause may be queued behind megabytes of a message, for a peer that is short of cores.
const LONGEST_FAREWELL_AFTER_FAILURE: Duration = Duration::from_secs(5);
/// How long a worker that has failed stays for peers that have yet to connect, to tell them why.
pub const WAIT_FOR_LATECOMERS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Timing {
    /// For a peer to connect, and for its silence afterwards.
    pub timeout: Duration,
    pub heartbeat: Duration,
    /// How often the connections are looked at when nothing else causes it.
    pub tick: Duration,
}

impl Timing {
    pub fn new(timeout: Duration) -> Timing {
        Timing { timeout, heartbeat: LONGEST_HEARTBEAT.min(timeout / 8), tick: LONGEST_TICK.min(timeout / 8) }
    }

    /// How long a closing worker waits for a peer that does not hang up. After a failure only the cause
    /// is at stake; otherwise the last message is.
    pub fn farewell(&self, has_failed: bool) -> Duration {
        if has_failed { self.timeout.min(LONGEST_FAREWELL_AFTER_FAILURE) } else { self.timeout }
    }
}

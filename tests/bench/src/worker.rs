//! One worker's part of a fit, with its clocks and counts.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use emberwood::{Model, Sharing};
use emberwood_net::Traffic;

use crate::custom::SquaredError;
use crate::source::Filled;
use crate::team::Member;

pub struct Outcome {
    pub model: Model,
    pub device: String,
    pub sharing: Sharing,
    pub bin_time: Duration,
    pub train_time: Duration,
    pub first_round: Instant,
    /// Host bytes after the last batch.
    pub ingested_bytes: u64,
    pub peak_bytes: u64,
    pub peak_device_bytes: u64,
    pub bin_traffic: Traffic,
    pub train_traffic: Traffic,
    /// By the whole process, during the rounds.
    pub train_reads: Reads,
}

#[derive(Clone, Copy)]
pub struct Reads {
    /// What was asked of files.
    pub file_bytes: u64,
    /// What the page cache did not supply.
    pub disk_bytes: u64,
}

impl Reads {
    /// Zeros where the kernel does not count.
    fn so_far() -> Reads {
        let counts = std::fs::read_to_string("/proc/self/io").unwrap_or_default();
        let count = |name| counts.lines().find_map(|line| line.strip_prefix(name)?.parse().ok()).unwrap_or(0);
        Reads { file_bytes: count("rchar: "), disk_bytes: count("read_bytes: ") }
    }

    fn since(earlier: Reads) -> Reads {
        let Reads { file_bytes, disk_bytes } = Reads::so_far();
        Reads { file_bytes: file_bytes - earlier.file_bytes, disk_bytes: disk_bytes - earlier.disk_bytes }
    }
}

pub fn timed<T>(clock: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = work();
    *clock += start.elapsed();
    outcome
}

pub fn work(member: Arc<dyn Member>, Filled { fit, time: mut bin_time }: Filled) -> Result<Outcome> {
    let (ingested_bytes, mut train_time) = (fit.host_bytes(), Duration::ZERO);
    let mut training = timed(&mut bin_time, || fit.prepare_with(member.clone(), None))?;
    let (first_round, prepared, reads) = (Instant::now(), member.traffic(), Reads::so_far());
    while !training.is_done() {
        timed(&mut train_time, || training.boost_round_with(&mut SquaredError))?;
    }
    Ok(Outcome {
        device: training.device_name().to_owned(),
        sharing: training.sharing(),
        bin_time,
        train_time,
        first_round,
        ingested_bytes,
        peak_bytes: training.peak_host_bytes(),
        peak_device_bytes: training.peak_device_bytes(),
        bin_traffic: prepared,
        train_traffic: between(prepared, member.traffic()),
        train_reads: Reads::since(reads),
        model: training.into_model(),
    })
}

fn between(earlier: Traffic, later: Traffic) -> Traffic {
    Traffic {
        exchanges: later.exchanges - earlier.exchanges,
        bytes_sent: later.bytes_sent - earlier.bytes_sent,
    }
}

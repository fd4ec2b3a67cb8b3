//! Workers that are threads of one process, for tests and benchmarks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use emberwood_data::{Collective, Error, Result};
use parking_lot::{Condvar, Mutex};

use crate::ending::{Ending, aborted, left_early};
use crate::traffic::{Meter, Traffic};

/// One worker's end of a team. Dropping it fails the exchanges that it has not taken part in.
pub struct InProcess {
    rank: usize,
    latency: Duration,
    shared: Arc<Shared>,
    meter: Meter,
}

struct Shared {
    workers: Mutex<Vec<Worker>>,
    changed: Condvar,
    ending: Ending,
}

struct Worker {
    /// By sender.
    inbox: Vec<VecDeque<Letter>>,
    has_left: bool,
}

struct Letter {
    due: Instant,
    message: Vec<u8>,
}

impl InProcess {
    /// Returns the workers by rank. A message to another worker arrives `latency` after it was sent.
    pub fn team(size: usize, latency: Duration) -> Vec<InProcess> {
        let worker = |_| Worker { inbox: (0..size).map(|_| VecDeque::new()).collect(), has_left: false };
        let workers = Mutex::new((0..size).map(worker).collect());
        let shared = Arc::new(Shared { workers, changed: Condvar::new(), ending: Ending::default() });
        (0..size)
            .map(|rank| InProcess { rank, latency, shared: shared.clone(), meter: Meter::new() })
            .collect()
    }

    /// Fails every worker's waiting and later exchanges, with this reason unless there was an earlier one.
    pub fn abort(&self, reason: &str) {
        self.fail(aborted(self.rank, reason));
    }

    pub fn traffic(&self) -> Traffic {
        self.meter.read()
    }

    fn fail(&self, cause: String) -> Error {
        // Under the lock, so that no worker is between its check and its wait.
        let _workers = self.shared.workers.lock();
        self.shared.changed.notify_all();
        self.shared.ending.fail(cause)
    }

    fn post(&self, outgoing: &[&[u8]]) {
        let now = Instant::now();
        let letter = |(to, message): (usize, &&[u8])| Letter {
            due: if to == self.rank { now } else { now + self.latency },
            message: message.to_vec(),
        };
        let letters: Vec<Letter> = outgoing.iter().enumerate().map(letter).collect();
        let mut workers = self.shared.workers.lock();
        for (worker, letter) in workers.iter_mut().zip(letters) {
            worker.inbox[self.rank].push_back(letter);
        }
        // Only the last worker to arrive has anyone to wake.
        if workers[self.rank].inbox.iter().all(|queue| !queue.is_empty()) {
            self.shared.changed.notify_all();
        }
    }

    fn collect(&self) -> Result<Vec<Letter>> {
        let mut workers = self.shared.workers.lock();
        loop {
            let mut awaited =
                (0..workers.len()).filter(|&from| workers[self.rank].inbox[from].is_empty()).peekable();
            if awaited.peek().is_none() {
                return Ok(workers[self.rank].inbox.iter_mut().filter_map(VecDeque::pop_front).collect());
            }
            self.check()?;
            if let Some(from) = awaited.find(|&from| workers[from].has_left) {
                drop(workers);
                return Err(self.fail(left_early(from)));
            }
            self.shared.changed.wait(&mut workers);
        }
    }
}

impl Collective for InProcess {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.shared.workers.lock().len()
    }

    fn exchange(&self, outgoing: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        self.check()?;
        let admitted = self.meter.admit(self.rank, self.size(), outgoing);
        admitted.map_err(|reason| self.fail(aborted(self.rank, &reason)))?;
        self.post(outgoing);
        let letters = self.collect()?;
        if let Some(due) = letters.iter().map(|letter| letter.due).max() {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        Ok(letters.into_iter().map(|letter| letter.message).collect())
    }

    fn check(&self) -> Result<()> {
        self.shared.ending.check()
    }
}

impl Drop for InProcess {
    fn drop(&mut self) {
        self.shared.workers.lock()[self.rank].has_left = true;
        self.shared.changed.notify_all();
    }
}

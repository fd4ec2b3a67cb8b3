//! The budget that every large allocation is counted against.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::counters::{DEVICE_MEMORY, HOST_MEMORY, Level};
use crate::error::{OutOfMemory, Phase, Result};

const HOST: &str = "host";

/// An automatic budget leaves a fifth of the free memory to the JVM, to small allocations and to neighbours.
const HEADROOM_SHARE: f64 = 0.8;

const MIN_WORKING_BYTES: u64 = 32 << 20;

/// A limit on the bytes held in one kind of memory. Clones share the count.
#[derive(Clone)]
pub struct Budget(Arc<Account>);

struct Account {
    device: String,
    limit: u64,
    /// What spilling and paging aim to stay within. Only `limit` refuses a lease.
    target: u64,
    /// The count that the limit applies to, if it is shared with others.
    shared: Option<&'static AtomicU64>,
    used: AtomicU64,
    peak: AtomicU64,
}

impl Account {
    fn limited(&self) -> &AtomicU64 {
        self.shared.unwrap_or(&self.used)
    }

    /// The ledger: what all fits and predictors in this process have leased of this kind of memory.
    fn ledger(&self) -> &'static Level {
        if self.device == HOST { &HOST_MEMORY } else { &DEVICE_MEMORY }
    }

    /// The count that a lease is part of besides the limited one.
    fn other(&self) -> &AtomicU64 {
        if self.shared.is_some() { &self.used } else { &self.ledger().bytes }
    }
}

impl Budget {
    pub fn new(device: &str, limit: u64) -> Budget {
        Budget::with_account(device, limit, limit, None)
    }

    fn with_account(device: &str, limit: u64, target: u64, shared: Option<&'static AtomicU64>) -> Budget {
        Budget(Arc::new(Account {
            device: device.to_owned(),
            limit,
            target,
            shared,
            used: 0.into(),
            peak: 0.into(),
        }))
    }

    /// A host budget for one fit or predictor alone.
    pub fn host(limit: u64) -> Budget {
        Budget::new(HOST, limit)
    }

    /// A host budget that everything in this process draws on, so concurrent fits cannot each claim it all.
    /// It is most of what the machine and the container have free, and it aims to stay within `allowance`.
    pub fn shared_host(allowance: Option<u64>) -> Budget {
        let headroom = ((host_headroom() + HOST_MEMORY.bytes.load(Relaxed)) as f64 * HEADROOM_SHARE) as u64;
        Budget::with_account(
            HOST,
            headroom,
            headroom.min(allowance.unwrap_or(u64::MAX)),
            Some(&HOST_MEMORY.bytes),
        )
    }

    /// Whether the two share their count.
    pub fn is(&self, other: &Budget) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn limit(&self) -> u64 {
        self.0.limit
    }

    pub fn target(&self) -> u64 {
        self.0.target
    }

    /// What is left of the target.
    pub fn free(&self) -> u64 {
        self.0.target.saturating_sub(self.0.limited().load(Relaxed))
    }

    /// What can still be leased.
    pub fn available(&self) -> u64 {
        self.0.limit.saturating_sub(self.0.limited().load(Relaxed))
    }

    /// What to size short-lived buffers by. A target that is used up must not shrink them to nothing.
    pub fn working_room(&self) -> usize {
        self.free().max(self.available().min(MIN_WORKING_BYTES)) as usize
    }

    /// What this budget's own leases hold.
    pub fn used(&self) -> u64 {
        self.0.used.load(Relaxed)
    }

    pub fn peak(&self) -> u64 {
        self.0.peak.load(Relaxed)
    }

    /// Counts `bytes` as held until the lease is dropped.
    pub fn lease(&self, bytes: usize, phase: Phase, purpose: &'static str) -> Result<Lease> {
        let (account, requested) = (&self.0, bytes as u64);
        let grown =
            |used: u64| used.checked_add(requested).filter(|&total| total <= account.limit || requested == 0);
        if let Err(used) = account.limited().fetch_update(Relaxed, Relaxed, grown) {
            let (device, free, total) =
                (account.device.clone(), account.limit.saturating_sub(used), account.limit);
            return Err(OutOfMemory {
                device,
                phase,
                purpose,
                requested,
                free,
                total,
                details: String::new(),
            }
            .into());
        }
        account.other().fetch_add(requested, Relaxed);
        account.ledger().peak_bytes.fetch_max(account.ledger().bytes.load(Relaxed), Relaxed);
        account.peak.fetch_max(self.used(), Relaxed);
        Ok(Lease { budget: self.clone(), bytes: requested })
    }
}

impl OutOfMemory {
    /// For an allocation that the operating system refused.
    pub fn from_system(phase: Phase, purpose: &'static str, requested: u64) -> OutOfMemory {
        let system = system_memory();
        let (free, total) = (system.available_memory(), system.total_memory());
        OutOfMemory {
            device: HOST.to_owned(),
            phase,
            purpose,
            requested,
            free,
            total,
            details: String::new(),
        }
    }
}

fn system_memory() -> sysinfo::System {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    system
}

fn host_headroom() -> u64 {
    let system = system_memory();
    // The container's own "free" figure counts the page cache as used, though it can be reclaimed.
    let container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(container.unwrap_or(u64::MAX))
}

pub struct Lease {
    budget: Budget,
    bytes: u64,
}

impl Lease {
    /// Raises the lease to `bytes`, unless it is there already.
    pub fn grow_to(&mut self, bytes: usize, phase: Phase, purpose: &'static str) -> Result<()> {
        let mut more = self.budget.lease(bytes.saturating_sub(self.bytes as usize), phase, purpose)?;
        self.bytes += std::mem::take(&mut more.bytes);
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let account = &self.budget.0;
        account.other().fetch_sub(self.bytes, Relaxed);
        account.limited().fetch_sub(self.bytes, Relaxed);
    }
}

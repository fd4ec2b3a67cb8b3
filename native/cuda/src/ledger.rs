//! Shares one GPU's memory among the fits and predictors of a process.
//!
//! The driver knows only what has been allocated. The ledger also knows what has been reserved for them all,
//! and what a fit has planned on but not yet allocated.

use std::sync::{Arc, Weak};

use emberwood_data::{Budget, Lease, OutOfMemory, Phase, Result};

use crate::CudaDevice;
use crate::block::Block;
use crate::gpu::Gpu;
use crate::reservation::{Arena, Part, Reservation};

#[derive(Default)]
pub struct Ledger {
    arenas: Vec<Weak<Arena>>,
    claims: Vec<Weak<Claim>>,
}

/// Until it is dropped, no one else in the process gets what its budget's owner needs to reach `bytes`.
pub struct Claim {
    budget: Budget,
    bytes: u64,
}

pub enum Allocation {
    Own(Block),
    Reserved(Part),
}

impl Allocation {
    pub fn address(&self) -> u64 {
        match self {
            Allocation::Own(block) => block.address(),
            Allocation::Reserved(part) => part.address(),
        }
    }
}

impl Ledger {
    fn arenas(&self) -> impl Iterator<Item = Arc<Arena>> {
        self.arenas.iter().filter_map(Weak::upgrade)
    }

    /// What others than `asker` have claimed and not yet allocated.
    fn promised(&self, asker: &Budget) -> u64 {
        let claims = self.claims.iter().filter_map(Weak::upgrade).filter(|claim| !claim.budget.is(asker));
        claims.map(|claim| claim.bytes.saturating_sub(claim.budget.used())).sum()
    }

    /// What `asker` can count on, and the GPU's total. An array cannot span a reservation and the rest of
    /// the GPU, so their room does not add up.
    fn room(&self, gpu: &Gpu, asker: &Budget) -> Result<(u64, u64)> {
        let (free, total) = gpu.memory()?;
        let largest = self.arenas().map(|arena| arena.room()).fold(free, u64::max);
        Ok((largest.saturating_sub(self.promised(asker)), total))
    }

    fn require(
        &self,
        gpu: &Gpu,
        asker: &Budget,
        bytes: u64,
        phase: Phase,
        purpose: &'static str,
    ) -> Result<()> {
        let room = self.room(gpu, asker)?;
        if bytes <= room.0 { Ok(()) } else { Err(refusal(gpu, room, bytes, phase, purpose).into()) }
    }
}

fn refusal(
    gpu: &Gpu,
    (free, total): (u64, u64),
    requested: u64,
    phase: Phase,
    purpose: &'static str,
) -> OutOfMemory {
    let device = gpu.name().to_owned();
    OutOfMemory { device, phase, purpose, requested, free, total, details: String::new() }
}

impl Gpu {
    /// Takes memory from the driver now, for later fits and predictors to allocate from.
    pub fn reserve(self: &Arc<Gpu>, bytes: usize) -> Result<Reservation> {
        let mut ledger = self.ledger.lock();
        let Some(block) = Block::allocate(self, bytes)? else {
            return Err(refusal(self, self.memory()?, bytes as u64, Phase::Setup, "a reservation").into());
        };
        let arena = Arc::new(Arena::new(block, bytes as u64));
        ledger.arenas.retain(|arena| arena.strong_count() > 0);
        ledger.arenas.push(Arc::downgrade(&arena));
        Ok(Reservation { _arena: arena })
    }
}

impl CudaDevice {
    /// What the ledger leaves to this device, and the GPU's total.
    pub(crate) fn room(&self) -> Result<(u64, u64)> {
        let gpu = self.stream.gpu();
        gpu.ledger.lock().room(gpu, &self.budget)
    }

    /// Sets `bytes` aside for allocations to come.
    pub(crate) fn claim(&self, bytes: u64) -> Result<Arc<Claim>> {
        let gpu = self.stream.gpu();
        let mut ledger = gpu.ledger.lock();
        ledger.require(gpu, &self.budget, bytes, Phase::Planning, "the plan")?;
        let claim = Arc::new(Claim { budget: self.budget.clone(), bytes: self.budget.used() + bytes });
        ledger.claims.retain(|claim| claim.strong_count() > 0);
        ledger.claims.push(Arc::downgrade(&claim));
        Ok(claim)
    }

    /// Takes from a reservation if one has room, and otherwise from the driver.
    pub(crate) fn take(
        &self,
        bytes: usize,
        phase: Phase,
        purpose: &'static str,
    ) -> Result<(Allocation, Lease)> {
        let gpu = self.stream.gpu();
        // Claims are measured by their leases, so a lease and its memory are taken in one step.
        let ledger = gpu.ledger.lock();
        let lease = self.budget.lease(bytes, phase, purpose)?;
        if ledger.promised(&self.budget) > 0 {
            ledger.require(gpu, &self.budget, bytes as u64, phase, purpose)?;
        }
        if let Some(part) = ledger.arenas().find_map(|arena| arena.take(bytes as u64)) {
            return Ok((Allocation::Reserved(part), lease));
        }
        match Block::allocate(gpu, bytes)? {
            Some(block) => Ok((Allocation::Own(block), lease)),
            None => Err(refusal(gpu, ledger.room(gpu, &self.budget)?, bytes as u64, phase, purpose).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use emberwood_data::Error;

    use super::*;

    #[test]
    fn claimed_bytes_are_kept_from_others_until_they_are_allocated_or_given_up() {
        let sim = emberwood_cuda_sim::install();
        sim.set_capacity(1000);
        let gpu = Arc::new(Gpu::open(0).unwrap());
        let [fit, other] = [(); 2].map(|()| CudaDevice::new(gpu.clone(), None, Budget::host(0)).unwrap());
        let take = |device: &CudaDevice, bytes| device.take(bytes, Phase::Setup, "a test");
        let free = || [&fit, &other].map(|device| device.room().unwrap().0);

        let claim = fit.claim(700).unwrap();
        assert_eq!(free(), [1000, 300]);
        assert!(other.claim(301).is_err());
        let Err(Error::OutOfMemory(refusal)) = take(&other, 301) else { panic!("the bytes are claimed") };
        assert_eq!([refusal.requested, refusal.free, refusal.total], [301, 300, 1000]);

        let _held = [take(&fit, 500).unwrap(), take(&other, 100).unwrap()];
        assert_eq!(free(), [400, 200]);
        drop(claim);
        assert_eq!(free(), [400, 400]);
    }
}

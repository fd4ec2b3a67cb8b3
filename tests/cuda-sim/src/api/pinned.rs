//! Pinning host memory, which lets a copy outlast the call that queued it.

use cudarc::driver::sys::CUresult;

use super::{Result, Status, in_context, releasing};
use crate::driver::Driver;
use crate::fault::{Fault, FaultKind};
use crate::order::overlap;

/// Pinning takes whole pages of the system's.
const PAGE_BYTES: usize = 4096;

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemHostRegister_v2(address: usize, size: usize, flags: u32) -> Status {
    in_context(|driver| {
        if address == 0 || size == 0 || driver.memory.is_device_address(address) {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        if flags != 0 {
            return Err(Fault::new(FaultKind::Unsupported, "pinning with flags").into());
        }
        let pages = address / PAGE_BYTES * PAGE_BYTES..(address + size).next_multiple_of(PAGE_BYTES);
        if driver.pinned.iter().any(|pinned| overlap(pinned, &pages)) {
            return Err(CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED.into());
        }
        if driver.pinned.iter().map(|pinned| pinned.len()).sum::<usize>() + size > driver.settings.pinnable {
            return Err(CUresult::CUDA_ERROR_OUT_OF_MEMORY.into());
        }
        driver.pinned.push(address..address + size);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostUnregister(address: usize) -> Status {
    releasing(|driver| {
        let place = driver.pinned.iter().position(|pinned| pinned.start == address);
        let memory = driver.pinned.swap_remove(place.ok_or(CUresult::CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)?);
        // After a kernel's fault the host can no longer wait for anything.
        if driver.order.unpin(&memory) && driver.sticky_fault.is_none() {
            let detail = format!("the host memory at {address:#x} is unpinned during a copy");
            return Err(Fault::new(FaultKind::Unordered, detail).into());
        }
        Ok(())
    })
}

/// Whether the host side of a copy is pinned. It must be wholly so or not at all.
pub fn is_pinned(driver: &Driver, address: usize, size: usize) -> Result<bool> {
    match driver.pinned.iter().find(|pinned| overlap(pinned, &(address..address + size))) {
        Some(pinned) if address < pinned.start || pinned.end < address + size => {
            let detail = format!("only some of the {size} bytes at {address:#x} are pinned");
            Err(Fault::new(FaultKind::InvalidPointer, detail).into())
        }
        pinned => Ok(pinned.is_some()),
    }
}

//! The entry points of the CUDA driver API.
//!
//! Each is as safe as NVIDIA's: host pointers must be valid for what the documentation says the call does.
//! Statuses and enums cross as plain integers, since callers may use values that cudarc does not list.

mod context;
mod device;
mod launch;
mod memory;
mod module;
mod pinned;
mod status;
mod stream;

use cudarc::driver::sys::CUresult;

use crate::driver::{DRIVER, Driver, Handle};
use crate::fault::{Fault, FaultKind};

type Status = u32;
type Result<T = ()> = std::result::Result<T, Error>;

enum Error {
    /// Something that correct host code can meet, such as a full device.
    Status(CUresult),
    /// A bug in the host code, which is also reported.
    Refused(Box<Fault>),
}

impl From<CUresult> for Error {
    fn from(status: CUresult) -> Self {
        Self::Status(status)
    }
}

impl From<Box<Fault>> for Error {
    fn from(fault: Box<Fault>) -> Self {
        Self::Refused(fault)
    }
}

/// Runs a call that needs only `cuInit` before it.
fn initialised(call: impl FnOnce(&mut Driver) -> Result) -> Status {
    let mut driver = DRIVER.lock();
    if !driver.initialised || driver.settings.init_error != 0 {
        return CUresult::CUDA_ERROR_NOT_INITIALIZED as Status;
    }
    let status = match call(&mut driver) {
        Ok(()) => CUresult::CUDA_SUCCESS,
        Err(Error::Status(status)) => status,
        Err(Error::Refused(fault)) => {
            report(&fault);
            driver.last_refusal.insert(fault).refusal_status()
        }
    };
    status as Status
}

/// Runs a call that needs a current context in which no kernel has faulted.
fn in_context(call: impl FnOnce(&mut Driver) -> Result) -> Status {
    initialised(|driver| {
        context::require_current(driver)?;
        require_healthy(driver)?;
        call(driver)
    })
}

/// Runs a call that releases something. After a kernel fault it fails like any other, but still releases,
/// so that one test's fault does not leak memory into the next.
fn releasing(call: impl FnOnce(&mut Driver) -> Result) -> Status {
    initialised(|driver| {
        context::require_current(driver)?;
        call(driver)?;
        require_healthy(driver)
    })
}

fn require_healthy(driver: &Driver) -> Result {
    driver.sticky_fault.as_ref().map_or(Ok(()), |fault| Err(fault.sticky_status().into()))
}

fn report(fault: &Fault) {
    // Formatted first, so that it is one write and other output cannot land inside it.
    let line = format!("cuda-sim: {fault}\n");
    eprint!("{line}");
}

fn unknown(what: &str, handle: Handle) -> Error {
    Fault::new(FaultKind::InvalidHandle, format!("there is no {what} {handle:#x}")).into()
}

/// Where a call puts a result: a C pointer that may be null, and whose target may be uninitialised.
type Out<'a, T> = Option<&'a mut std::mem::MaybeUninit<T>>;

fn put<T>(out: Out<T>, value: T) -> Result {
    out.ok_or(CUresult::CUDA_ERROR_INVALID_VALUE)?.write(value);
    Ok(())
}

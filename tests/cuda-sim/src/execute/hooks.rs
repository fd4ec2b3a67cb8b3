//! The calls between a kernel library and the driver. They all run on a CUDA thread's fiber.
//!
//! Each takes the pointer that [`bound_to`] stored, and is safe to call only while that launch runs.

use std::ffi::{c_char, c_void};

use super::Running;
use super::fiber::{Site, Stop, Yielder};
use crate::abi::{Access, Hooks, Trap, WARP_SIZE};
use crate::fault::{Fault, FaultKind};

pub fn bound_to(running: &Running) -> Hooks {
    Hooks { launch: std::ptr::from_ref(running).cast(), barrier, exchange, access, trap }
}

#[inline]
pub unsafe fn run_thread(running: *const c_void, yielder: &Yielder) {
    // SAFETY: the launch is running.
    let running = unsafe { &*running.cast::<Running>() };
    running.yielder.set(yielder);
    // SAFETY: the arguments fit the kernel. Like a real driver, we take its pointers on trust in fast mode.
    unsafe { (running.launch.code.enter)(running.launch.arguments.as_ptr().cast()) };
}

unsafe extern "C" fn barrier(running: *const c_void, site: *const c_char) {
    // SAFETY: the launch is running.
    suspend(unsafe { &*running.cast() }, Stop::Barrier(Site(site)));
}

unsafe extern "C" fn exchange(
    running: *const c_void,
    site: *const c_char,
    mask: u32,
    value: u64,
    orders_memory: bool,
) -> *const u64 {
    // SAFETY: the launch is running.
    let running = unsafe { &*running.cast::<Running>() };
    // SAFETY: only the scheduler writes the indices, and it is suspended.
    let [x, y, z] = unsafe { (*running.launch.code.library.indices).thread };
    let [width, height, depth] = running.launch.block;
    let thread = (x + width * (y + height * z)) as usize;
    let lanes = ((width * height * depth) as usize - thread / WARP_SIZE * WARP_SIZE).min(WARP_SIZE);
    if (mask.trailing_ones() as usize) < lanes {
        let detail = format!("a warp operation with the partial mask {mask:#010x}");
        abandon(running, Fault::new(FaultKind::Unsupported, detail), None);
    }
    running.offered[thread % WARP_SIZE].set(value);
    suspend(
        running,
        if orders_memory { Stop::WarpBarrier(Site(site)) } else { Stop::WarpExchange(Site(site)) },
    );
    running.exchanged.as_ptr().cast()
}

unsafe extern "C" fn access(
    running: *const c_void,
    address: usize,
    size: usize,
    access: Access,
    caller: usize,
) {
    // SAFETY: the launch is running.
    let running = unsafe { &*running.cast::<Running>() };
    let checker = running.checker.as_ref().expect("only the checked build reports accesses");
    let outcome = checker.borrow_mut().access(address, size, access, caller);
    if let Err(fault) = outcome {
        abandon(running, fault, Some(caller));
    }
}

unsafe extern "C" fn trap(running: *const c_void, trap: Trap, caller: usize) {
    let (kind, detail) = match trap {
        Trap::Misaligned => (FaultKind::Misaligned, "a pointer is not aligned for its type"),
        Trap::ArrayIndex => (FaultKind::OutOfBounds, "an index is outside its shared, local or member array"),
        Trap::Division => (FaultKind::UndefinedArithmetic, "an integer is divided by zero"),
        Trap::Shift => (FaultKind::UndefinedArithmetic, "a shift is negative or as wide as its type"),
        Trap::FloatToInteger => {
            (FaultKind::UndefinedArithmetic, "a float does not fit the integer it is cast to")
        }
    };
    // SAFETY: the launch is running.
    abandon(unsafe { &*running.cast() }, Fault::new(kind, detail), Some(caller));
}

#[inline]
fn suspend(running: &Running, stop: Stop) {
    let yielder = running.yielder.get();
    // SAFETY: a thread sets this to its own fiber's yielder whenever it starts or resumes.
    unsafe { &*yielder }.suspend(stop);
    running.yielder.set(yielder);
}

/// Stops the thread before it does the damage.
#[cold]
fn abandon(running: &Running, mut fault: Box<Fault>, caller: Option<usize>) -> ! {
    fault.source = caller.and_then(|caller| running.launch.code.library.source_of(caller));
    running.fault.set(Some(fault));
    suspend(running, Stop::Faulted);
    unreachable!("a faulted thread is not resumed")
}

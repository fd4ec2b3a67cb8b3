//! The stacks on which CUDA threads run and wait.

use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::ops::Range;

use corosensei::Coroutine;
use corosensei::stack::{DefaultStack, Stack, StackPointer};

use super::{Running, hooks};

/// CUDA allows a thread 512 KiB of local memory, and reporting a fault needs some too.
const STACK_BYTES: usize = 640 << 10;

/// A `file:line` literal in a kernel library.
#[derive(Clone, Copy, PartialEq)]
pub struct Site(pub *const c_char);

/// Why a thread gave up the CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Returned,
    Barrier(Site),
    WarpBarrier(Site),
    WarpExchange(Site),
    Faulted,
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (what, site) = match self {
            Self::Returned => return out.write_str("has returned"),
            Self::Faulted => return out.write_str("has faulted"),
            Self::Barrier(site) => ("__syncthreads", site),
            Self::WarpBarrier(site) => ("__syncwarp", site),
            Self::WarpExchange(site) => ("warp operation", site),
        };
        // SAFETY: the shim passes string literals, and libraries are never unloaded.
        write!(out, "waits for the {what} at {}", unsafe { CStr::from_ptr(site.0) }.to_string_lossy())
    }
}

pub type Yielder = corosensei::Yielder<*const c_void, Stop>;

/// Starts each stack at another offset in its page. Otherwise all their tops compete for a few cache sets.
struct StaggeredStack {
    memory: DefaultStack,
    offset: usize,
}

// SAFETY: this is the inner stack, guard page included, less an aligned amount that is smaller than a page.
unsafe impl Stack for StaggeredStack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.memory.base().get() - self.offset)
            .expect("the stack is larger than the offset")
    }

    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }
}

/// Runs one CUDA thread after another.
pub struct Fiber {
    coroutine: Coroutine<*const c_void, Stop, (), StaggeredStack>,
    pub stack: Range<usize>,
}

// SAFETY: a fiber that outlives a launch is parked in its own loop, where it holds nothing of a host thread's.
unsafe impl Send for Fiber {}

impl Fiber {
    fn new(number: usize) -> Self {
        let memory = DefaultStack::new(STACK_BYTES).expect("there is address space for a stack");
        let stack = StaggeredStack { memory, offset: number * 320 % 4096 };
        let addresses = stack.limit().get()..stack.base().get();
        let coroutine = Coroutine::with_stack(stack, |yielder: &Yielder, mut running| {
            loop {
                // SAFETY: `resume` passes a `Running` that lives until its threads have stopped for good.
                unsafe { hooks::run_thread(running, yielder) };
                running = yielder.suspend(Stop::Returned);
            }
        });
        Self { coroutine, stack: addresses }
    }

    /// Continues the fiber's thread, or starts a new one if the last has returned.
    #[inline]
    pub fn resume(&mut self, running: &Running) -> Stop {
        self.coroutine.resume(std::ptr::from_ref(running).cast()).as_yield().expect("a fiber never ends")
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: a suspended fiber's frames own nothing. Unwinding could not pass through the kernel's.
        unsafe { self.coroutine.force_reset() };
    }
}

/// Idle fibers. The last one in is the first out, so a kernel without barriers stays on one warm stack.
#[derive(Default)]
pub struct FiberPool {
    #[expect(
        clippy::vec_box,
        reason = "fibers change hands once a thread, and a pointer is cheaper to move"
    )]
    idle: Vec<Box<Fiber>>,
    created: usize,
}

impl FiberPool {
    #[inline]
    pub fn take(&mut self) -> Box<Fiber> {
        self.idle.pop().unwrap_or_else(|| {
            self.created += 1;
            Box::new(Fiber::new(self.created))
        })
    }

    #[inline]
    pub fn put_back(&mut self, fiber: Box<Fiber>) {
        self.idle.push(fiber);
    }
}

//! Reports of what a kernel or its host code did wrong.

use std::fmt;

use cudarc::driver::sys::CUresult;

/// The sorts of bug that the simulator tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An access outside an allocation, a shared variable or an array.
    OutOfBounds,
    /// An access to freed memory, or a second free.
    UseAfterFree,
    /// A null or host pointer where a device pointer belongs, or the reverse.
    InvalidPointer,
    /// An access through a pointer that is not aligned for its type.
    Misaligned,
    /// Two threads reach the same byte with no barrier between them, and one of them writes it.
    Race,
    /// Two streams, or a stream and the host, reach the same bytes with nothing to order them, and one writes.
    Unordered,
    /// A read or download of memory that nothing has written.
    UnwrittenRead,
    /// The threads of a block or warp do not all reach the same barrier or warp operation.
    DivergentBarrier,
    /// A division, shift or conversion whose result differs between the CPU and a GPU.
    UndefinedArithmetic,
    /// Arguments that do not fit the kernel's signature.
    LaunchArguments,
    /// A grid, block or amount of shared memory that the device or the kernel does not allow.
    LaunchLimit,
    /// A call from a thread that has no current context.
    NoContext,
    /// A stream, event, module or function that does not exist or no longer does.
    InvalidHandle,
    /// Valid CUDA that the simulator does not model.
    Unsupported,
}

/// One bug, with as much of its position as is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub kernel: Option<String>,
    pub block: Option<[u32; 3]>,
    pub thread: Option<[u32; 3]>,
    /// `file:line`, followed by those of the callers.
    pub source: Option<String>,
    pub detail: String,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, detail: impl Into<String>) -> Box<Self> {
        Box::new(Self { kind, kernel: None, block: None, thread: None, source: None, detail: detail.into() })
    }

    /// What every later call returns once a running kernel has done this.
    pub(crate) fn sticky_status(&self) -> CUresult {
        match self.kind {
            FaultKind::OutOfBounds | FaultKind::UseAfterFree | FaultKind::InvalidPointer => {
                CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
            }
            FaultKind::Misaligned => CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
            _ => CUresult::CUDA_ERROR_LAUNCH_FAILED,
        }
    }

    /// What a driver call returns when it is refused for this.
    pub(crate) fn refusal_status(&self) -> CUresult {
        match self.kind {
            FaultKind::NoContext => CUresult::CUDA_ERROR_INVALID_CONTEXT,
            FaultKind::InvalidHandle => CUresult::CUDA_ERROR_INVALID_HANDLE,
            FaultKind::Unsupported => CUresult::CUDA_ERROR_NOT_SUPPORTED,
            _ => CUresult::CUDA_ERROR_INVALID_VALUE,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}", self.kind)?;
        if let Some(kernel) = &self.kernel {
            write!(out, " in kernel {kernel}")?;
        }
        if let Some(block) = self.block {
            write!(out, ", block {block:?}")?;
        }
        if let Some(thread) = self.thread {
            write!(out, ", thread {thread:?}")?;
        }
        if let Some(source) = &self.source {
            write!(out, ", at {source}")?;
        }
        write!(out, ": {}", self.detail)
    }
}

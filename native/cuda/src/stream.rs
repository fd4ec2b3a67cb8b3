//! The queues that copies and kernels go through in order, and the events that order one after another.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::{DriverError, result, sys};
use emberwood_data::Result;
use emberwood_kernels::abi::{BLOCK, KernelArgs};

use crate::gpu::Gpu;

/// Enough blocks to keep a multiprocessor full.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
// The markers of cuLaunchKernel's `extra` list, from cuda.h.
const LAUNCH_BUFFER_POINTER: usize = 1;
const LAUNCH_BUFFER_SIZE: usize = 2;

pub struct Stream {
    gpu: Arc<Gpu>,
    handle: sys::CUstream,
}

// SAFETY: the driver API is thread-safe, and every use of the handle enters the context first.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(gpu: Arc<Gpu>) -> Result<Stream> {
        let handle = gpu.call("make a stream", || result::stream::create(StreamKind::NonBlocking))?;
        Ok(Stream { gpu, handle })
    }

    pub fn gpu(&self) -> &Arc<Gpu> {
        &self.gpu
    }

    /// As many blocks as the GPU runs at one time.
    pub fn full_grid(&self) -> usize {
        BLOCKS_PER_MULTIPROCESSOR * self.gpu.multiprocessors()
    }

    /// Queues `work` and waits for the stream to finish, so that host memory in it may be let go.
    pub fn wait_for(
        &self,
        action: &str,
        work: impl FnOnce(sys::CUstream) -> Result<(), DriverError>,
    ) -> Result<()> {
        self.gpu.call(action, || {
            work(self.handle)?;
            // SAFETY: the stream lives as long as `self`.
            unsafe { result::stream::synchronize(self.handle) }
        })
    }

    pub fn queue(
        &self,
        action: &str,
        work: impl FnOnce(sys::CUstream) -> Result<(), DriverError>,
    ) -> Result<()> {
        self.gpu.call(action, || work(self.handle))
    }

    /// Makes `event` stand for all that has been queued so far.
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: the event is alive.
        self.queue("record an event", |stream| unsafe { result::event::record(event.handle, stream) })
    }

    /// Holds later work back until what `event` now stands for has finished. The host does not wait.
    pub fn follow(&self, event: &Event) -> Result<()> {
        // SAFETY: the event is alive. One that was never recorded stands for nothing.
        self.queue("wait for an event", |stream| unsafe {
            result::stream::wait_event(stream, event.handle, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
        })
    }

    /// Queues a kernel whose threads stride over `rows`.
    pub fn launch_over_rows<Args: KernelArgs>(&self, rows: usize, args: Args) -> Result<()> {
        self.launch([rows.div_ceil(BLOCK as usize).min(self.full_grid()), 1], args)
    }

    /// Queues the kernel that takes `Args`. A wrong address in them harms only the device's context.
    pub fn launch<Args: KernelArgs>(&self, grid: [usize; 2], mut args: Args) -> Result<()> {
        // The driver refuses a grid that is too large.
        let [columns, rows] = grid.map(|blocks| u32::try_from(blocks).unwrap_or(u32::MAX));
        let mut size = size_of::<Args>();
        let mut extra: [*mut c_void; 5] = [
            ptr::without_provenance_mut(LAUNCH_BUFFER_POINTER),
            (&raw mut args).cast(),
            ptr::without_provenance_mut(LAUNCH_BUFFER_SIZE),
            (&raw mut size).cast(),
            ptr::null_mut(),
        ];
        let kernel = self.gpu.kernel(Args::KERNEL);
        self.queue(&format!("launch {}", Args::KERNEL), |stream| {
            // SAFETY: the driver copies the arguments before it returns, and the kernel's parameter is `Args`.
            unsafe {
                sys::cuLaunchKernel(
                    kernel,
                    columns,
                    rows,
                    1,
                    BLOCK,
                    1,
                    1,
                    0,
                    stream,
                    ptr::null_mut(),
                    extra.as_mut_ptr(),
                )
            }
            .result()
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again. A failure means that the context is already lost.
        let _ = self.gpu.call("close a stream", || unsafe { result::stream::destroy(self.handle) });
    }
}

pub struct Event {
    gpu: Arc<Gpu>,
    handle: sys::CUevent,
}

// SAFETY: the driver API is thread-safe, and every use of the handle enters the context first.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    pub fn new(gpu: Arc<Gpu>) -> Result<Event> {
        let handle =
            gpu.call("make an event", || result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING))?;
        Ok(Event { gpu, handle })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again. A failure means that the context is already lost.
        let _ = self.gpu.call("close an event", || unsafe { result::event::destroy(self.handle) });
    }
}

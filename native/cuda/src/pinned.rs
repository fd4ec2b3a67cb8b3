//! Pins a page store's memory, so that the GPU copies from it without the host's help.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys;
use emberwood_data::{PageStore, Result};

use crate::gpu::Gpu;

/// The memory is the store's own, so the host budget already counts it.
pub struct PinnedStore {
    store: PageStore,
    /// None if the driver refused.
    pinned_by: Option<Arc<Gpu>>,
}

fn start(store: &PageStore) -> *mut c_void {
    store.memory().as_ptr().cast_mut().cast()
}

impl PinnedStore {
    /// Copies from memory that could not be pinned are slower and otherwise the same.
    pub fn new(gpu: Arc<Gpu>, store: PageStore) -> PinnedStore {
        let pinned = gpu.call("pin host memory", || {
            // SAFETY: the memory neither moves nor goes until `Drop` has unregistered it.
            unsafe { sys::cuMemHostRegister_v2(start(&store), size_of_val(store.memory()), 0) }.result()
        });
        if let Err(error) = &pinned {
            log::warn!("copies of pages will not overlap the GPU's work: {error}");
        }
        PinnedStore { store, pinned_by: pinned.is_ok().then_some(gpu) }
    }

    pub fn push(&mut self, words: usize, fill: impl FnOnce(&mut [u32]) -> Result<()>) -> Result<()> {
        self.store.push(words, fill)
    }

    pub fn visit(&mut self, wanted: &[usize], visit: impl FnMut(usize, &[u32]) -> Result<()>) -> Result<()> {
        self.store.visit(wanted, visit)
    }
}

impl Drop for PinnedStore {
    fn drop(&mut self) {
        let Some(gpu) = &self.pinned_by else { return };
        // SAFETY: `new` registered this address, and no copy outlives the borrow of its words.
        // A failure means that the context is already lost.
        let _ = gpu
            .call("unpin host memory", || unsafe { sys::cuMemHostUnregister(start(&self.store)) }.result());
    }
}

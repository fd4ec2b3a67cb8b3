//! One allocation of the driver's.

use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{DriverError, result};
use emberwood_data::Result;

use crate::gpu::Gpu;

/// Its owner must have waited for all work that uses it before dropping it.
pub struct Block {
    gpu: Arc<Gpu>,
    /// Null if the block is empty.
    address: u64,
}

impl Block {
    /// None if the GPU has no room.
    pub fn allocate(gpu: &Arc<Gpu>, bytes: usize) -> Result<Option<Block>> {
        let address = gpu.call("allocate memory", || {
            // SAFETY: `Drop` frees it. The driver refuses an empty allocation, so none is made.
            match if bytes == 0 { Ok(0) } else { unsafe { result::malloc_sync(bytes) } } {
                Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
                other => other.map(Some),
            }
        })?;
        Ok(address.map(|address| Block { gpu: gpu.clone(), address }))
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.address != 0 {
            // SAFETY: nothing uses it any more. A failure means that the context is lost, and its memory with it.
            let _ = self.gpu.call("free memory", || unsafe { result::free_sync(self.address) });
        }
    }
}

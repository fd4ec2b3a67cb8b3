//! The [`Device`] on a CUDA GPU. It needs a driver and nothing else.

mod bin;
mod count_keys;
mod gpu;
mod images;
mod memory;
mod predict;
mod rows;
mod search;
mod stream;
mod window;

use std::sync::Arc;

use emberwood_data::sketch::{KeyCounter, SketchInput};
use emberwood_data::{Budget, Result};
use emberwood_train::{Device, Rows, RowsInput};

pub use gpu::{Gpu, has_driver};
pub use predict::CudaForest;

use crate::stream::Stream;

/// Large enough that a launch hides its overhead, and small enough for any card.
const DEFAULT_WINDOW_BYTES: usize = 64 << 20;

/// One fit's or one predictor's use of a GPU, with its own stream and budget.
#[derive(Clone)]
pub struct CudaDevice {
    stream: Arc<Stream>,
    budget: Budget,
    host: Budget,
    max_window_bytes: usize,
}

impl CudaDevice {
    /// Without a `limit` in bytes, it may use whatever the GPU has free.
    pub fn new(gpu: Arc<Gpu>, limit: Option<u64>, host: Budget) -> Result<CudaDevice> {
        let budget = Budget::new(gpu.name(), limit.unwrap_or(u64::MAX));
        Ok(CudaDevice {
            stream: Arc::new(Stream::new(gpu)?),
            budget,
            host,
            max_window_bytes: DEFAULT_WINDOW_BYTES,
        })
    }

    /// Caps the raw values that are on the device at one time. The model does not depend on it.
    pub fn with_window(self, max_window_bytes: usize) -> CudaDevice {
        CudaDevice { max_window_bytes, ..self }
    }

    pub fn name(&self) -> &str {
        self.stream.gpu().name()
    }

    /// The most device memory held at one time, without the context.
    pub fn peak_bytes(&self) -> u64 {
        self.budget.peak()
    }
}

impl Device for CudaDevice {
    fn key_counter<'a>(&'a self, input: SketchInput<'a>) -> Result<Box<dyn KeyCounter + 'a>> {
        Ok(Box::new(count_keys::CudaKeyCounter::new(self, input)?))
    }

    fn load(&self, input: RowsInput) -> Result<Box<dyn Rows>> {
        Ok(Box::new(rows::CudaRows::load(self, input)?))
    }
}

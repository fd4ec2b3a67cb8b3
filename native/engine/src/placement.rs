//! The cores and the GPU that a caller was given.

use emberwood_data::{Error, Result};
use emberwood_train::Params;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// How many threads to use unless `numThreads` says otherwise.
    pub cores: usize,
    /// The GPU that `device=auto` may use. `device=cuda` takes GPU 0 if there is none.
    pub gpu: Option<usize>,
}

impl Placement {
    pub(crate) fn threads(self, params: &Params) -> usize {
        params.num_threads.unwrap_or(self.cores).max(1)
    }
}

/// Each fit has its own threads, which end when it is dropped.
pub(crate) fn thread_pool(threads: usize) -> Result<ThreadPool> {
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("emberwood-{index}"));
    builder
        .build()
        .map_err(|error| Error::Device(format!("cannot start {threads} threads: {error}; lower numThreads")))
}

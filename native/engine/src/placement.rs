//! The cores and the GPU that a caller was given.

use emberwood_data::{Budget, Error, Result, Scratch};
use emberwood_train::Params;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[derive(Clone, Debug)]
pub struct Placement {
    /// How many threads to use unless `numThreads` says otherwise.
    pub cores: usize,
    /// The GPU that `device=auto` may use. `device=cuda` takes GPU 0 if there is none.
    pub gpu: Option<usize>,
    /// The native memory that the whole process should stay within, unless `memoryBudget` says otherwise.
    pub memory: Option<u64>,
    pub scratch: Scratch,
}

impl Placement {
    /// Some cores and GPU 0, with whatever memory is free and the system's temporary folder.
    pub fn with_cores(cores: usize) -> Placement {
        Placement { cores, gpu: Some(0), memory: None, scratch: Scratch::default() }
    }

    pub(crate) fn host_budget(&self, params: &Params) -> Budget {
        params.memory_budget.map_or_else(|| Budget::shared_host(self.memory), Budget::host)
    }

    pub(crate) fn threads(&self, params: &Params) -> usize {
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

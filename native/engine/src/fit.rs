//! A fit, from its first batch to its model.

use std::time::Instant;

use arrow_array::RecordBatch;
use emberwood_cpu::{CpuDevice, Instructions};
use emberwood_cuda::CudaDevice;
use emberwood_data::{Budget, Columns, Ingest, Result, Task, counters};
use emberwood_model::Model;
use emberwood_train::{Booster, Device, Params, Plan, Setup};
use rayon::ThreadPool;

use crate::gpu::try_gpu;
use crate::placement::{Placement, thread_pool};

/// A fit that is taking in its rows.
pub struct Fit {
    params: Params,
    placement: Placement,
    budget: Budget,
    threads: ThreadPool,
    ingest: Ingest,
}

impl Fit {
    pub fn new(params: Params, task: Task, columns: Columns, placement: Placement) -> Result<Fit> {
        Setup::check_task(&params, task)?;
        let budget = placement.host_budget(&params);
        let ingest = Ingest::new(task, columns, params.missing, budget.clone(), placement.scratch.clone());
        Ok(Fit { threads: thread_pool(placement.threads(&params))?, params, placement, budget, ingest })
    }

    /// Copies a batch, so its buffers can be reused.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        self.threads.install(|| self.ingest.push(batch))
    }

    /// The host memory that the fit holds now.
    pub fn host_bytes(&self) -> u64 {
        self.budget.used()
    }

    /// Picks the device, sketches and bins the rows, and reserves what the rounds need.
    pub fn prepare(self) -> Result<Training> {
        let Fit { params, placement, budget, threads, ingest } = self;
        let mut data = ingest.finish()?;
        let (rows, features, thread_count) =
            (data.raw.rows(), data.features.count(), threads.current_num_threads());
        let mut start = |device: &(dyn Device + Sync)| {
            threads.install(|| Booster::new(device, &mut data, &params, &budget, &placement.scratch))
        };
        let (booster, gpu) = match try_gpu(&params, &placement, &budget, |device| {
            Ok((start(&device)?, Some(device)))
        })? {
            Some(on_gpu) => on_gpu,
            None => {
                (start(&CpuDevice { budget: budget.clone(), instructions: Instructions::detect() })?, None)
            }
        };
        let training = Training { booster, gpu, budget, threads };
        log::info!(
            "training on {}: {rows} rows, {features} features, {thread_count} threads",
            training.device_name()
        );
        log::info!("{}", training.plan());
        if data.raw.disk_bytes() > 0 {
            let mebibytes = data.raw.disk_bytes().div_ceil(1 << 20);
            log::info!(
                "{mebibytes} MiB of raw values waited on disk; a larger memoryBudget would avoid that"
            );
        }
        let allowance = training.budget.target();
        if training.host_bytes() > allowance {
            log::warn!(
                "the fit needs {} bytes, more than the {allowance} that Spark's settings leave outside the heap; \
                 raise spark.executor.memoryOverhead or spark.memory.offHeap.size",
                training.host_bytes()
            );
        }
        Ok(training)
    }
}

/// A fit that is boosting. The caller drives it, so it can report progress or stop between rounds.
pub struct Training {
    booster: Booster,
    gpu: Option<CudaDevice>,
    budget: Budget,
    threads: ThreadPool,
}

impl Training {
    pub fn boost_round(&mut self) -> Result<()> {
        let start = Instant::now();
        self.threads.install(|| self.booster.boost_round())?;
        counters::count_round(start.elapsed());
        Ok(())
    }

    pub fn is_done(&self) -> bool {
        self.booster.is_done()
    }

    /// `cpu`, or the GPU's number and name.
    pub fn device_name(&self) -> &str {
        self.gpu.as_ref().map_or("cpu", CudaDevice::name)
    }

    pub fn plan(&self) -> &Plan {
        self.booster.plan()
    }

    /// The host memory that the fit holds now.
    pub fn host_bytes(&self) -> u64 {
        self.budget.used()
    }

    /// The most host memory that the fit has held at one time.
    pub fn peak_host_bytes(&self) -> u64 {
        self.budget.peak()
    }

    /// The same for GPU memory, without the context.
    pub fn peak_device_bytes(&self) -> u64 {
        self.gpu.as_ref().map_or(0, CudaDevice::peak_bytes)
    }

    pub fn into_model(self) -> Model {
        self.booster.into_model()
    }
}

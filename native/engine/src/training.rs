//! A fit, from its first round to its model.

use std::time::Instant;

use emberwood_cuda::CudaDevice;
use emberwood_data::{Budget, Result, Team, counters};
use emberwood_model::{Model, Series};
use emberwood_train::{Booster, Custom, LossTotal, NoCustom, Plan, Sharing};
use rayon::ThreadPool;

/// A fit that is boosting. The caller drives it, so it can report progress or stop between rounds.
pub struct Training {
    pub(crate) booster: Booster,
    pub(crate) gpu: Option<CudaDevice>,
    pub(crate) budget: Budget,
    pub(crate) threads: ThreadPool,
}

impl Training {
    /// Every worker of the team must call it.
    pub fn boost_round(&mut self) -> Result<()> {
        self.boost_round_with(&mut NoCustom)
    }

    /// The same for a custom objective or metric, which is called on this thread.
    pub fn boost_round_with(&mut self, custom: &mut dyn Custom) -> Result<()> {
        let start = Instant::now();
        self.booster.boost_round_on(&self.threads, custom)?;
        counters::count_round(start.elapsed());
        Ok(())
    }

    pub fn is_done(&self) -> bool {
        self.booster.is_done()
    }

    /// The rounds of this fit, with those from a checkpoint and without those of a starting model.
    pub fn rounds_done(&self) -> usize {
        self.booster.rounds_done()
    }

    /// The training loss of this worker's rows. It takes a pass over them, and no other worker.
    pub fn loss(&mut self) -> Result<LossTotal> {
        self.threads.install(|| self.booster.loss())
    }

    /// The metrics after each of this fit's rounds, over all workers.
    pub fn series(&self) -> &[Series] {
        self.booster.series()
    }

    /// What another fit can resume from. Every worker has the same after the same round.
    pub fn checkpoint(&self) -> Vec<u8> {
        self.booster.checkpoint()
    }

    pub fn sharing(&self) -> Sharing {
        self.booster.shape().sharing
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

    pub(crate) fn log_start(&self, team: &Team) {
        let (shape, threads) = (self.booster.shape(), self.threads.current_num_threads());
        let share = match shape.sharing {
            Sharing::Alone => String::new(),
            Sharing::ByRows { .. } => {
                format!("; worker {} of {}, sharded by rows", team.rank() + 1, team.size())
            }
            Sharing::ByFeatures => {
                format!("; worker {} of {}, sharded by features", team.rank() + 1, team.size())
            }
        };
        let (device, rows, features) = (self.device_name(), shape.rows, shape.columns.len());
        log::info!("training on {device}: {rows} rows, {features} features, {threads} threads{share}");
        log::info!("{}", self.plan());
        let allowance = self.budget.target();
        if self.host_bytes() > allowance {
            log::warn!(
                "the fit needs {} bytes, more than the {allowance} that Spark's settings leave outside the heap; \
                 raise spark.executor.memoryOverhead or spark.memory.offHeap.size",
                self.host_bytes()
            );
        }
    }

    pub fn into_model(self) -> Model {
        self.booster.into_model()
    }
}

//! Scores Arrow batches.

use std::sync::Arc;

use arrow_array::RecordBatch;
use emberwood_cuda::CudaForest;
use emberwood_data::{Budget, FeatureSource, OutOfMemory, Phase, Result};
use emberwood_model::{Forest, Model};
use emberwood_train::Params;
use parking_lot::Mutex;
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::gpu::try_gpu;
use crate::placement::{Placement, thread_pool};

/// Fewer rows than this are not worth handing to another thread.
const MIN_SHARE_ROWS: usize = 256;

pub struct Predictor {
    model: Arc<Model>,
    forest: Forest,
    on_gpu: Option<Mutex<CudaForest>>,
    budget: Budget,
    /// None when the calling thread does the work.
    threads: Option<ThreadPool>,
}

impl Predictor {
    /// Of the parameters it uses the device, the threads and the budgets.
    pub fn new(model: Arc<Model>, params: &Params, placement: Placement) -> Result<Predictor> {
        let (forest, budget) = (Forest::new(&model), placement.host_budget(params));
        let on_gpu =
            try_gpu(params, &placement, &budget, |device| CudaForest::new(device, &forest))?.map(Mutex::new);
        let threads =
            Some(placement.threads(params)).filter(|&threads| threads > 1).map(thread_pool).transpose()?;
        Ok(Predictor { model, forest, on_gpu, budget, threads })
    }

    /// Row-major margins. The batch holds the model's features in order, or one array or vector of them.
    pub fn margins(&self, batch: &RecordBatch) -> Result<Vec<f64>> {
        let source = FeatureSource::new(batch, &(0..batch.num_columns()).collect::<Vec<_>>())?;
        source.check_against(&self.model.header().features)?;
        let (rows, outputs) = (batch.num_rows(), self.model.outputs());
        let bytes = rows * outputs * size_of::<f64>();
        let _lease = self.budget.lease(bytes, Phase::Prediction, "margins")?;
        let mut margins = bytemuck::try_zeroed_vec(rows * outputs)
            .map_err(|()| OutOfMemory::from_system(Phase::Prediction, "margins", bytes as u64))?;
        match &self.threads {
            Some(threads) if rows > MIN_SHARE_ROWS => threads.install(|| {
                let (_, affordable) = FeatureSource::chunking(self.forest.features().len(), &self.budget);
                let share = rows.div_ceil(threads.current_num_threads().min(affordable)).max(MIN_SHARE_ROWS);
                let shares = margins.par_chunks_mut(share * outputs).enumerate();
                shares.try_for_each(|(index, margins)| self.score(&source, index * share, margins))
            })?,
            _ => self.score(&source, 0, &mut margins)?,
        }
        Ok(margins)
    }

    fn score(&self, source: &FeatureSource, first_row: usize, margins: &mut [f64]) -> Result<()> {
        let (header, outputs, wanted) = (self.model.header(), self.model.outputs(), self.forest.features());
        let chunk_rows =
            FeatureSource::chunking(wanted.len(), &self.budget).0.min(margins.len() / outputs).max(1);
        let mut decoder = source.decoder(
            wanted,
            header.features.count(),
            header.missing,
            chunk_rows,
            &self.budget,
            Phase::Prediction,
        )?;
        for (index, margins) in margins.chunks_mut(chunk_rows * outputs).enumerate() {
            let start = first_row + index * chunk_rows;
            let chunk = decoder.decode(start..start + margins.len() / outputs)?;
            match &self.on_gpu {
                Some(forest) => forest.lock().predict(&chunk, margins)?,
                None => emberwood_cpu::predict(&self.forest, &chunk, margins),
            }
        }
        Ok(())
    }
}

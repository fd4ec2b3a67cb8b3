//! A worker's rows in host memory, divided into shards that threads take whole.

use emberwood_data::{BinLayout, Buffer, Phase, RawTable, Result};
use emberwood_formula::{Loss, Penalties};
use emberwood_train::{ExponentCounts, Found, Job, PackedRoute, Rows, RowsInput, Scales, Sums};

use crate::CpuDevice;
use crate::bin::Binner;
use crate::codes::Codes;
use crate::route::INDEX_BITS;
use crate::search::Searcher;
use crate::vector::Instructions;

/// Smaller shards cost more to hand out than they save. Larger ones outgrow the second-level cache.
const SHARD_ROWS: std::ops::RangeInclusive<usize> = 4096..=1 << INDEX_BITS;

pub struct CpuRows {
    pub(crate) instructions: Instructions,
    pub(crate) shard_rows: usize,
    pub(crate) layout: BinLayout,
    pub(crate) codes: Codes,
    pub(crate) loss: Loss,
    pub(crate) labels: Buffer<f32>,
    pub(crate) weights: Option<Buffer<f32>>,
    /// All rows of one output, then the next.
    pub(crate) scores: Buffer<f32>,
    /// Empty unless the loss is softmax.
    pub(crate) normalisers: Buffer<f32>,
    pub(crate) derivatives: [Buffer<f32>; 2],
    pub(crate) scales: Scales,
    /// Each row's derivatives in coarse steps, packed by [`crate::gradients::pack`].
    pub(crate) packed: Buffer<u32>,
    pub(crate) nodes: Buffer<u32>,
    pub(crate) searcher: Searcher,
}

pub fn shard_rows(rows: usize) -> usize {
    let shards = rows.div_ceil(*SHARD_ROWS.end()).next_multiple_of(2 * rayon::current_num_threads());
    rows.div_ceil(shards).next_multiple_of(64).max(*SHARD_ROWS.start())
}

impl CpuRows {
    pub fn load(raw: &mut RawTable, input: RowsInput, device: &CpuDevice) -> Result<CpuRows> {
        let (budget, layout, rows) = (&device.budget, &input.choices.layout, input.shape.rows);
        raw.make_room(Codes::bytes(input.choices) as u64 + raw.min_scan_bytes(input.cuts.len()), budget)?;
        let codes = Codes::from_raw(Binner { raw, input, budget, instructions: device.instructions })?;
        raw.release();

        let softmax_rows = if input.shape.has_normalisers { rows } else { 0 };
        let mut loaded = CpuRows {
            instructions: device.instructions,
            shard_rows: shard_rows(rows),
            layout: layout.clone(),
            codes,
            loss: input.loss,
            labels: budget.copy_of(input.labels, Phase::Setup, "labels")?,
            weights: input
                .weights
                .map(|weights| budget.copy_of(weights, Phase::Setup, "weights"))
                .transpose()?,
            scores: budget.zeroed(rows * input.initial_scores.len(), Phase::Setup, "scores")?,
            normalisers: budget.zeroed(softmax_rows, Phase::Setup, "softmax normalisers")?,
            derivatives: [
                budget.zeroed(rows, Phase::Setup, "gradients")?,
                budget.zeroed(rows, Phase::Setup, "hessians")?,
            ],
            scales: Scales::default(),
            packed: budget.zeroed(rows, Phase::Setup, "integer gradients")?,
            nodes: budget.zeroed(rows, Phase::Setup, "row positions")?,
            searcher: Searcher::new(input.shape, input.choices, budget)?,
        };
        loaded
            .scores
            .chunks_mut(rows)
            .zip(input.initial_scores)
            .for_each(|(scores, &score)| scores.fill(score));
        Ok(loaded)
    }
}

impl Rows for CpuRows {
    fn normalise(&mut self) -> Result<()> {
        self.fix_normalisers();
        Ok(())
    }

    fn gradients(&mut self, output: usize) -> Result<ExponentCounts> {
        Ok(self.compute_derivatives(output))
    }

    fn quantise(&mut self, scales: &Scales) -> Result<Sums> {
        self.scales = *scales;
        Ok(self.pack_derivatives())
    }

    fn find_splits(
        &mut self,
        routes: &[PackedRoute],
        jobs: &[Job],
        penalties: Penalties<f64>,
    ) -> Result<Vec<Found>> {
        self.search(routes, jobs, penalties)
    }

    fn leaf_sums(&mut self, routes: &[PackedRoute], nodes: usize) -> Result<Vec<Sums>> {
        self.route_and_sum(routes, nodes)
    }

    fn add_leaves(&mut self, output: usize, values: &[f32]) -> Result<()> {
        self.add_to_scores(output, values);
        Ok(())
    }
}

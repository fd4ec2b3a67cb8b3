//! A worker's rows, resident on the device, and the steps that pass over them one by one.

use std::sync::Arc;

use emberwood_data::{Phase, RawTable, Result};
use emberwood_formula::{Loss, Penalties};
use emberwood_kernels::abi::{
    AddLeavesArgs, CoarseScales, Derivatives, FillScoresArgs, GradientsArgs, LeafSumsArgs, NormaliseArgs,
    PackArgs, RouteArgs, Routing,
};
use emberwood_train::{ExponentCounts, Found, Job, PackedRoute, Rows, RowsInput, Scales, Shape, Sums};

use crate::CudaDevice;
use crate::bin::Bins;
use crate::memory::DeviceArray;
use crate::search::{Level, Searcher};
use crate::stream::Stream;

pub struct CudaRows {
    stream: Arc<Stream>,
    rows: usize,
    loss: Loss,
    scales: Scales,
    labels: DeviceArray<f32>,
    /// Empty if every row weighs one.
    weights: DeviceArray<f32>,
    /// All rows of one output, then the next.
    scores: DeviceArray<f32>,
    /// Empty unless the loss is softmax.
    normalisers: DeviceArray<f32>,
    gradients: DeviceArray<f32>,
    hessians: DeviceArray<f32>,
    packed: DeviceArray<u32>,
    nodes: DeviceArray<u32>,
    exponent_counts: DeviceArray<ExponentCounts>,
    routes: DeviceArray<PackedRoute>,
    node_sums: DeviceArray<Sums>,
    node_values: DeviceArray<f32>,
    searcher: Searcher,
    bins: Bins,
}

impl CudaRows {
    /// What goes by a tree's nodes, here and in the searcher, and the exponent counts.
    pub fn node_bytes(shape: &Shape) -> usize {
        let per_node = size_of::<PackedRoute>() + size_of::<Sums>() + size_of::<f32>() + size_of::<u32>();
        shape.bounds.nodes * per_node + size_of::<ExponentCounts>()
    }

    pub fn load(device: &CudaDevice, raw: &RawTable, input: RowsInput) -> Result<CudaRows> {
        let (rows, nodes, phase) = (input.shape.rows, input.shape.bounds.nodes, Phase::Setup);
        // Binning comes first, so that the rounds can have the memory of its window.
        let bins = Bins::from_raw(device, raw, input)?;
        let loaded = CudaRows {
            stream: device.stream.clone(),
            rows,
            loss: input.loss,
            scales: Scales::default(),
            labels: device.copy_of(input.labels, phase, "labels")?,
            weights: device.copy_of(input.weights.unwrap_or(&[]), phase, "weights")?,
            scores: device.allocate(rows * input.initial_scores.len(), phase, "scores")?,
            normalisers: device.allocate(
                if input.shape.has_normalisers { rows } else { 0 },
                phase,
                "softmax normalisers",
            )?,
            gradients: device.allocate(rows, phase, "gradients")?,
            hessians: device.allocate(rows, phase, "hessians")?,
            packed: device.allocate(rows, phase, "integer gradients")?,
            nodes: device.allocate(rows, phase, "row positions")?,
            exponent_counts: device.allocate(1, phase, "gradient statistics")?,
            routes: device.allocate(nodes, phase, "a tree's nodes")?,
            node_sums: device.allocate(nodes, phase, "a tree's nodes")?,
            node_values: device.allocate(nodes, phase, "a tree's nodes")?,
            searcher: Searcher::new(device, input.shape, input.choices)?,
            bins,
        };
        for (output, &score) in input.initial_scores.iter().enumerate() {
            let scores = loaded.scores.output_from(output * rows);
            loaded.stream.launch_over_rows(rows, FillScoresArgs { scores, rows: rows as u32, score })?;
        }
        Ok(loaded)
    }

    fn derivatives(&self) -> Derivatives {
        Derivatives { gradients: self.gradients.output(), hessians: self.hessians.output() }
    }

    fn coarse_scales(&self) -> CoarseScales {
        let [gradient, hessian] = self.scales.coarse;
        CoarseScales { gradient, hessian, salt: self.scales.salt, padding: 0 }
    }

    /// With resident codes the next kernel routes the rows on its own way through them. Paged codes are
    /// routed here, with a pass for each page that a split reads.
    fn routing(&mut self, routes: &[PackedRoute]) -> Result<Routing> {
        let nodes = self.nodes.output();
        if let Some(codes) = self.bins.resident_codes() {
            self.routes.upload(routes)?;
            return Ok(Routing { codes, routes: self.routes.input(), nodes });
        }
        self.bins.visit(&PackedRoute::pages(routes), |loaded| {
            self.routes.upload(&PackedRoute::within_page(routes, loaded.index))?;
            let routing = Routing { codes: loaded.codes, routes: self.routes.input(), nodes };
            self.stream.launch_over_rows(
                self.rows,
                RouteArgs { routing, rows: self.rows as u32, ..RouteArgs::default() },
            )
        })?;
        Ok(Routing { nodes, ..Routing::default() })
    }
}

impl Rows for CudaRows {
    fn normalise(&mut self) -> Result<()> {
        let args = NormaliseArgs {
            scores: self.scores.input(),
            normalisers: self.normalisers.output(),
            rows: self.rows as u32,
            outputs: (self.scores.len() / self.rows) as u32,
        };
        self.stream.launch_over_rows(self.rows, args)
    }

    fn gradients(&mut self, output: usize) -> Result<ExponentCounts> {
        self.exponent_counts.clear(1)?;
        let args = GradientsArgs {
            scores: self.scores.input_from(output * self.rows),
            labels: self.labels.input(),
            weights: self.weights.input(),
            normalisers: self.normalisers.input(),
            derivatives: self.derivatives(),
            exponent_counts: self.exponent_counts.output(),
            rows: self.rows as u32,
            loss: self.loss as u32,
            output: output as u32,
            padding: 0,
        };
        self.stream.launch_over_rows(self.rows, args)?;
        Ok(self.exponent_counts.to_vec(1)?[0])
    }

    fn quantise(&mut self, scales: &Scales) -> Result<Sums> {
        self.scales = *scales;
        self.node_sums.clear(1)?;
        let args = PackArgs {
            derivatives: self.derivatives(),
            scales: self.coarse_scales(),
            packed: self.packed.output(),
            nodes: self.nodes.output(),
            total: self.node_sums.output(),
            rows: self.rows as u64,
        };
        self.stream.launch_over_rows(self.rows, args)?;
        Ok(self.node_sums.to_vec(1)?[0])
    }

    fn find_splits(
        &mut self,
        routes: &[PackedRoute],
        jobs: &[Job],
        penalties: Penalties<f64>,
    ) -> Result<Vec<Found>> {
        let level = Level {
            routing: self.routing(routes)?,
            node_count: PackedRoute::nodes_reached(routes),
            packed: self.packed.input(),
            derivatives: self.derivatives(),
            scales: self.coarse_scales(),
            penalties,
        };
        self.searcher.search(level, &mut self.bins, jobs)
    }

    fn leaf_sums(&mut self, routes: &[PackedRoute], nodes: usize) -> Result<Vec<Sums>> {
        self.node_sums.clear(nodes)?;
        let args = LeafSumsArgs {
            routing: self.routing(routes)?,
            derivatives: self.derivatives(),
            sums: self.node_sums.output(),
            gradient_scale: self.scales.fine[0],
            hessian_scale: self.scales.fine[1],
            rows: self.rows as u32,
            node_count: nodes as u32,
        };
        self.stream.launch_over_rows(self.rows, args)?;
        self.node_sums.to_vec(nodes)
    }

    fn add_leaves(&mut self, output: usize, values: &[f32]) -> Result<()> {
        self.node_values.upload(values)?;
        let args = AddLeavesArgs {
            nodes: self.nodes.input(),
            values: self.node_values.input(),
            scores: self.scores.output_from(output * self.rows),
            rows: self.rows as u64,
        };
        self.stream.launch_over_rows(self.rows, args)
    }
}

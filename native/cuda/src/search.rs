//! Finds a level's splits: lists the rows, builds the histograms and scans them, a batch of jobs at a time.

use std::sync::Arc;

use emberwood_data::{LANES, Phase, Result};
use emberwood_formula::Penalties;
use emberwood_kernels::abi::{
    Candidate, CoarseScales, Derivatives, Entry, HistogramArgs, In, LIST_BLOCK_ROWS, ListRowsArgs,
    MAX_BATCH_JOBS, MAX_SPAN_ROWS, MIN_SPAN_ROWS, NO_JOB, PickSplitsArgs, PlanListsArgs, RouteArgs, Routing,
    ScanArgs, ScanJob,
};
use emberwood_train::{Job, Split, Sums, TreeBounds};

use crate::CudaDevice;
use crate::bin::Bins;
use crate::memory::DeviceArray;
use crate::stream::Stream;

/// Larger batches would save little more than launches.
const MAX_BATCH_BYTES: usize = 256 << 20;
const MAX_POOL_BYTES: usize = 4 << 30;

/// Gradient sums, then hessian sums.
type Bin = [[i64; LANES]; 2];

pub struct Searcher {
    stream: Arc<Stream>,
    entries: DeviceArray<Entry>,
    job_of_node: DeviceArray<u32>,
    cursors: DeviceArray<u32>,
    starts: DeviceArray<u32>,
    scan_jobs: DeviceArray<ScanJob>,
    candidates: DeviceArray<Candidate>,
    splits: DeviceArray<Candidate>,
    /// One histogram for each job of a batch.
    built: DeviceArray<Bin>,
    pool: DeviceArray<Bin>,
    slots: usize,
}

#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub routing: Routing,
    pub node_count: usize,
    pub bins: &'a Bins,
    pub packed: In,
    pub derivatives: Derivatives,
    pub scales: CoarseScales,
    pub penalties: Penalties<f64>,
}

impl Searcher {
    pub fn new(device: &CudaDevice, bins: &Bins, rows: usize, bounds: TreeBounds) -> Result<Searcher> {
        let phase = Phase::Setup;
        let entries = device.allocate(rows, phase, "row lists")?;
        let job_of_node = device.allocate(bounds.nodes, phase, "a tree's nodes")?;

        // Each optional share is half of what is free, which leaves room for the driver's rounding.
        let histogram_bytes = bins.histogram_bins * size_of::<Bin>();
        let job_bytes = histogram_bytes + 2 * bins.groups.len() * size_of::<Candidate>();
        let batch = (MAX_BATCH_BYTES.min(device.free_bytes()? / 2) / job_bytes)
            .clamp(1, bounds.jobs.min(MAX_BATCH_JOBS as usize));
        let built = device.allocate(batch * bins.histogram_bins, phase, "histograms")?;
        let candidates = device.allocate(2 * batch * bins.groups.len(), phase, "split candidates")?;
        let splits = device.allocate(2 * batch, phase, "split candidates")?;
        let scan_jobs = device.allocate(batch, phase, "split candidates")?;
        let (cursors, starts) =
            (device.allocate(batch, phase, "row lists")?, device.allocate(batch + 1, phase, "row lists")?);

        let slots = bounds.histograms.min(MAX_POOL_BYTES.min(device.free_bytes()? / 2) / histogram_bytes);
        let pool = device.allocate(slots * bins.histogram_bins, phase, "kept histograms")?;
        let stream = device.stream.clone();
        Ok(Searcher {
            stream,
            entries,
            job_of_node,
            cursors,
            starts,
            scan_jobs,
            candidates,
            splits,
            built,
            pool,
            slots,
        })
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn search(&mut self, mut level: Level, jobs: &[Job]) -> Result<Vec<[Option<Split>; 2]>> {
        let mut found = Vec::with_capacity(jobs.len());
        for batch in jobs.chunks(self.scan_jobs.len()) {
            self.upload_jobs(level, batch)?;
            self.list_rows(level, batch.len())?;
            self.build(level, batch.len())?;
            let splits = self.scan(level, batch.len())?;
            found.extend(splits.as_chunks::<2>().0.iter().map(|pair| pair.map(split_of)));
            // The first batch has moved the rows.
            level.routing.routes = In::default();
        }
        Ok(found)
    }

    fn upload_jobs(&mut self, level: Level, jobs: &[Job]) -> Result<()> {
        let mut job_of_node = vec![NO_JOB; level.node_count];
        jobs.iter().zip(0..).for_each(|(job, index)| job_of_node[job.built.node as usize] = index);
        self.job_of_node.upload(&job_of_node)?;

        let slot = |slot: usize| self.pool.output_from(slot * level.bins.histogram_bins);
        let scan_jobs = jobs.iter().map(|job| {
            let sibling = job.sibling.map(|sibling| sibling.target.sums).unwrap_or_default();
            ScanJob {
                keep: job.keep_in.map(slot).unwrap_or_default(),
                parent: job.sibling.map(|sibling| slot(sibling.slot)).unwrap_or_default(),
                built_gradient: job.built.sums.gradient,
                built_hessian: job.built.sums.hessian,
                sibling_gradient: sibling.gradient,
                sibling_hessian: sibling.hessian,
                keep_sibling: job.sibling.is_some_and(|sibling| sibling.keep).into(),
            }
        });
        self.scan_jobs.upload(&scan_jobs.collect::<Vec<_>>())
    }

    fn list_rows(&mut self, level: Level, jobs: usize) -> Result<()> {
        self.cursors.clear(jobs)?;
        let (rows, jobs) = (self.entries.len() as u32, jobs as u32);
        let (job_of_node, cursors) = (self.job_of_node.input(), self.cursors.output());
        self.stream.launch_over_rows(
            rows as usize,
            RouteArgs { routing: level.routing, job_of_node, counts: cursors, rows, jobs },
        )?;
        self.stream
            .launch([1, 1], PlanListsArgs { cursors, starts: self.starts.output(), jobs: jobs.into() })?;
        let (nodes, entries) = (In(level.routing.nodes.0), self.entries.output());
        let args = ListRowsArgs { nodes, packed: level.packed, job_of_node, cursors, entries, rows, jobs };
        self.stream.launch([rows.div_ceil(LIST_BLOCK_ROWS) as usize, 1], args)
    }

    fn build(&mut self, level: Level, jobs: usize) -> Result<()> {
        let Level { bins, derivatives, scales, .. } = level;
        self.built.clear(jobs * bins.histogram_bins)?;
        let (rows, pairs) = (self.entries.len(), bins.groups.len().div_ceil(2));
        // The kernel divides the listed rows evenly among the spans, however few those rows turn out to be.
        let spans = self.stream.full_grid().div_ceil(pairs);
        let spans = spans.clamp(rows.div_ceil(MAX_SPAN_ROWS as usize), rows.div_ceil(MIN_SPAN_ROWS as usize));
        let args = HistogramArgs {
            codes: bins.codes.input(),
            groups: bins.groups.input(),
            entries: self.entries.input(),
            starts: self.starts.input(),
            derivatives,
            scales,
            histograms: self.built.output(),
            histogram_bins: bins.histogram_bins as u64,
            group_count: bins.groups.len() as u32,
            jobs: jobs as u32,
        };
        self.stream.launch([spans * pairs, 1], args)
    }

    fn scan(&mut self, level: Level, jobs: usize) -> Result<Vec<Candidate>> {
        let (bins, Penalties { l1, l2, min_child_hessian }) = (level.bins, level.penalties);
        let args = ScanArgs {
            histograms: self.built.input(),
            groups: bins.groups.input(),
            lane_features: bins.lane_features.input(),
            jobs: self.scan_jobs.input(),
            candidates: self.candidates.output(),
            histogram_bins: bins.histogram_bins as u64,
            l1,
            l2,
            min_child_hessian,
        };
        self.stream.launch([bins.groups.len(), jobs], args)?;
        let (candidates, splits) = (self.candidates.input(), self.splits.output());
        self.stream.launch(
            [2 * jobs, 1],
            PickSplitsArgs { candidates, splits, group_count: bins.groups.len() as u64 },
        )?;
        self.splits.to_vec(2 * jobs)
    }
}

fn split_of(candidate: Candidate) -> Option<Split> {
    (candidate.score > 0.0).then_some(Split {
        score: candidate.score,
        feature: candidate.feature,
        bin: candidate.bin,
        missing_goes_left: candidate.missing_goes_left != 0,
        saw_missing: candidate.saw_missing != 0,
        left: Sums { gradient: candidate.left_gradient, hessian: candidate.left_hessian },
    })
}

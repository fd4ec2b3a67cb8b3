//! Finds a level's splits: lists the rows, builds the histograms and scans them, a batch of jobs at a time.

use std::sync::Arc;

use emberwood_data::{BinLayout, LANES, Phase, Result};
use emberwood_formula::Penalties;
use emberwood_kernels::abi::{
    Candidate, CoarseScales, Derivatives, Entry, HistogramArgs, In, LIST_BLOCK_ROWS, ListRowsArgs,
    MAX_BATCH_JOBS, MAX_SPAN_ROWS, MIN_SPAN_ROWS, NO_JOB, PickSplitsArgs, PlanListsArgs, RouteArgs, Routing,
    ScanArgs, ScanJob,
};
use emberwood_train::{Choices, Found, Job, Residence, Shape, Split, Sums};

use crate::CudaDevice;
use crate::bin::{Bins, LoadedPage};
use crate::memory::DeviceArray;
use crate::stream::Stream;

/// Larger batches would save little more than launches.
const MAX_BATCH_BYTES: usize = 256 << 20;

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
    /// One page's histogram for each job of a batch.
    built: DeviceArray<Bin>,
    pool: DeviceArray<Bin>,
    histogram_bins: usize,
}

#[derive(Clone, Copy)]
pub struct Level {
    pub routing: Routing,
    pub node_count: usize,
    pub packed: In,
    pub derivatives: Derivatives,
    pub scales: CoarseScales,
    pub penalties: Penalties<f64>,
}

impl Searcher {
    pub fn new(device: &CudaDevice, shape: &Shape, choices: &Choices) -> Result<Searcher> {
        let (layout, batch, phase) = (&choices.layout, 1 + choices.extra_builds, Phase::Setup);
        Ok(Searcher {
            stream: device.stream.clone(),
            entries: device.allocate(shape.rows, phase, "row lists")?,
            job_of_node: device.allocate(shape.bounds.nodes, phase, "a tree's nodes")?,
            cursors: device.allocate(batch, phase, "row lists")?,
            starts: device.allocate(batch + 1, phase, "row lists")?,
            scan_jobs: device.allocate(batch, phase, "split candidates")?,
            candidates: device.allocate(
                2 * batch * layout.max_of_pages(|page| page.groups.len()),
                phase,
                "split candidates",
            )?,
            splits: device.allocate(2 * batch, phase, "split candidates")?,
            built: device.allocate(
                batch * layout.max_of_pages(|page| page.bins.len()),
                phase,
                "histograms",
            )?,
            pool: device.allocate(choices.slots * layout.histogram_bins(), phase, "kept histograms")?,
            histogram_bins: layout.histogram_bins(),
        })
    }

    fn bytes_per_job(layout: &BinLayout) -> usize {
        layout.max_of_pages(|page| page.bins.len()) * size_of::<Bin>()
            + 2 * (layout.max_of_pages(|page| page.groups.len()) + 1) * size_of::<Candidate>()
            + size_of::<ScanJob>()
            + 2 * size_of::<u32>()
    }

    /// What [`Searcher::new`] allocates, apart from the pool and what goes by rows or nodes.
    pub fn working_bytes(choices: &Choices) -> usize {
        (1 + choices.extra_builds) * Searcher::bytes_per_job(&choices.layout) + size_of::<u32>()
    }

    pub fn useful_batch(shape: &Shape, choices: &Choices) -> usize {
        // Every batch reads every page, so with paging a batch is worth any memory.
        let bytes = if choices.residence == Residence::Resident { MAX_BATCH_BYTES } else { usize::MAX };
        (bytes / Searcher::bytes_per_job(&choices.layout))
            .clamp(1, shape.bounds.jobs.min(MAX_BATCH_JOBS as usize))
    }

    pub fn search(&mut self, mut level: Level, bins: &mut Bins, jobs: &[Job]) -> Result<Vec<Found>> {
        let pages: Vec<usize> = (0..bins.layout().pages().len()).collect();
        let (mut best, batch_jobs) = (vec![[None; 2]; jobs.len()], self.scan_jobs.len());
        for (batch, best) in jobs.chunks(batch_jobs).zip(best.chunks_mut(batch_jobs)) {
            self.list_rows(level, batch)?;
            bins.visit(&pages, |page| {
                self.upload_jobs(&page, batch)?;
                self.build(level, &page, batch.len())?;
                let splits: Vec<_> =
                    self.scan(level, &page, batch.len())?.into_iter().map(split_of).collect();
                Split::keep_better(best, splits.as_chunks().0);
                Ok(())
            })?;
            // The first batch has moved the rows.
            level.routing.routes = In::default();
        }
        Ok(best)
    }

    fn upload_jobs(&mut self, loaded: &LoadedPage, jobs: &[Job]) -> Result<()> {
        let slot = |slot: usize| self.pool.output_from(slot * self.histogram_bins + loaded.page.bins.start);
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

    fn list_rows(&mut self, level: Level, jobs: &[Job]) -> Result<()> {
        const { assert!(NO_JOB == Job::NONE) };
        self.job_of_node.upload(&Job::of_each_node(jobs, level.node_count))?;
        self.cursors.clear(jobs.len())?;
        let (rows, jobs) = (self.entries.len() as u32, jobs.len() as u32);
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

    fn build(&mut self, level: Level, loaded: &LoadedPage, jobs: usize) -> Result<()> {
        let (Level { derivatives, scales, .. }, page) = (level, loaded.page);
        self.built.clear(jobs * page.bins.len())?;
        let (rows, pairs) = (self.entries.len(), page.groups.len().div_ceil(2));
        // The kernel divides the listed rows evenly among the spans, however few those rows turn out to be.
        let spans = self.stream.full_grid().div_ceil(pairs);
        let spans = spans.clamp(rows.div_ceil(MAX_SPAN_ROWS as usize), rows.div_ceil(MIN_SPAN_ROWS as usize));
        let args = HistogramArgs {
            codes: loaded.codes,
            groups: loaded.groups,
            entries: self.entries.input(),
            starts: self.starts.input(),
            derivatives,
            scales,
            histograms: self.built.output(),
            histogram_bins: page.bins.len() as u64,
            group_count: page.groups.len() as u32,
            jobs: jobs as u32,
        };
        self.stream.launch([spans * pairs, 1], args)
    }

    fn scan(&mut self, level: Level, loaded: &LoadedPage, jobs: usize) -> Result<Vec<Candidate>> {
        let (page, Penalties { l1, l2, min_child_hessian }) = (loaded.page, level.penalties);
        let args = ScanArgs {
            histograms: self.built.input(),
            groups: loaded.groups,
            lane_features: loaded.lane_features,
            jobs: self.scan_jobs.input(),
            candidates: self.candidates.output(),
            histogram_bins: page.bins.len() as u64,
            l1,
            l2,
            min_child_hessian,
        };
        self.stream.launch([page.groups.len(), jobs], args)?;
        let (candidates, splits) = (self.candidates.input(), self.splits.output());
        self.stream.launch(
            [2 * jobs, 1],
            PickSplitsArgs { candidates, splits, group_count: page.groups.len() as u64 },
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

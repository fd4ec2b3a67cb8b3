//! Adds up the workers' histograms. Each worker owns every n-th column: it gets the others' sums for those,
//! and alone keeps, subtracts and scans them. So a worker sends about one histogram, however many there are.

use std::sync::Arc;

use bytemuck::Zeroable;
use emberwood_data::{
    BinLayout, Budget, Buffer, ColumnShape, Error, Instructions, LANES, Lease, Phase, Result, TILE_WORDS,
    Team,
};
use rayon::prelude::*;
use serde_bytes::ByteBuf;

use super::packing::{add_packed, pack};
use crate::constraints::ColumnRule;
use crate::device::{Found, Job, Rows, Scoring};
use crate::histogram::{Bin, Scanner};
use crate::plan::{Choices, Shape};
use crate::route::Routes;

/// Larger batches would save only a few round trips.
const MAX_BATCH_BYTES: usize = 32 << 20;

pub(crate) struct Reducer {
    team: Team,
    instructions: Instructions,
    column_bins: Vec<usize>,
    local: Arc<BinLayout>,
    owned: BinLayout,
    rules: Vec<ColumnRule>,
    /// The jobs in one exchange.
    batch: usize,
    /// This worker's histograms of a batch and, once they are sent, the team's sums of its own columns.
    histograms: Buffer<Bin>,
    pool: Buffer<Bin>,
    _messages: Lease,
}

/// Where the histogram cells of a worker's own columns lie.
pub(crate) fn owned_layout(columns: &[ColumnShape], team: &Team) -> BinLayout {
    let owned: Vec<_> = columns.iter().copied().skip(team.rank()).step_by(team.size()).collect();
    BinLayout::new(&owned, 0, TILE_WORDS, usize::MAX)
}

impl Reducer {
    pub fn new(shape: &Shape, choices: &Choices, team: &Team, budget: &Budget) -> Result<Reducer> {
        let (owned, batch) = (owned_layout(&shape.columns, team), 1 + choices.extra_exchanged);
        let (bins, purpose) =
            (batch * Reducer::job_bins(choices, owned.histogram_bins()), "exchanged histograms");
        Ok(Reducer {
            team: team.clone(),
            instructions: Instructions::detect(),
            column_bins: shape.columns.iter().map(|column| column.bins).collect(),
            local: choices.layout.clone(),
            rules: shape.rules.iter().copied().skip(team.rank()).step_by(team.size()).collect(),
            batch,
            histograms: budget.zeroed(bins, Phase::Setup, purpose)?,
            pool: budget.zeroed(
                choices.owned_slots * owned.histogram_bins(),
                Phase::Setup,
                "kept histograms",
            )?,
            _messages: budget.lease(
                batch * Reducer::message_bytes(choices, owned.histogram_bins(), team.size()),
                Phase::Setup,
                purpose,
            )?,
            owned,
        })
    }

    fn job_bins(choices: &Choices, owned_bins: usize) -> usize {
        choices.layout.histogram_bins().max(owned_bins)
    }

    /// One job's sums on their way out, and every worker's on their way in.
    fn message_bytes(choices: &Choices, owned_bins: usize, workers: usize) -> usize {
        let bins = choices.layout.histogram_bins();
        // A worker that owns one column of a group gets only that lane from each of the others.
        (bins + bins.max(workers * owned_bins / LANES)) * size_of::<Bin>()
    }

    /// What [`Reducer::new`] takes, apart from the pool.
    pub fn working_bytes(choices: &Choices, owned_bins: usize, workers: usize) -> usize {
        let job_bytes = Reducer::job_bins(choices, owned_bins) * size_of::<Bin>();
        (1 + choices.extra_exchanged) * (job_bytes + Reducer::message_bytes(choices, owned_bins, workers))
    }

    pub fn useful_batch(shape: &Shape, choices: &Choices) -> usize {
        // Every batch reads every page, so with paging a batch is worth any memory.
        let bytes = if choices.layout.pages().len() == 1 { MAX_BATCH_BYTES } else { usize::MAX };
        // Most levels build only the smaller child of each pair.
        (bytes / size_of::<Bin>() / choices.layout.histogram_bins()).clamp(1, shape.bounds.jobs.div_ceil(2))
    }

    pub fn agree_on_batch(&mut self) -> Result<()> {
        self.batch = self.team.reduce(self.batch, usize::min)?;
        Ok(())
    }

    /// The best splits among this worker's own columns.
    pub fn find_splits(
        &mut self,
        rows: &mut dyn Rows,
        routes: &Routes,
        jobs: &[Job],
        scoring: Scoring,
    ) -> Result<Vec<Found>> {
        let (mut best, staying) = (vec![Found::default(); jobs.len()], Routes::staying(routes.nodes));
        for (index, (jobs, best)) in jobs.chunks(self.batch).zip(best.chunks_mut(self.batch)).enumerate() {
            let built = &mut self.histograms[..jobs.len() * self.local.histogram_bins()];
            rows.histograms(if index == 0 { routes } else { &staying }, jobs, built)?;
            let incoming = self.team.deal(self.messages(jobs.len()))?;
            if incoming.iter().any(|packed| packed.len() != jobs.len()) {
                return Err(Error::garbled());
            }
            self.scan(jobs, &incoming, scoring, best)?;
        }
        Ok(best)
    }

    /// For each worker, each job's sums of that worker's columns.
    fn messages(&self, jobs: usize) -> Vec<Vec<ByteBuf>> {
        let packed_for = |owner: usize, histogram: &[Bin]| {
            let mut bytes = Vec::new();
            for (column, &bins) in self.column_bins.iter().enumerate().skip(owner).step_by(self.team.size()) {
                let (group, lane) = self.local.place(column);
                pack(&histogram[group.first_bin..][..bins], lane, &mut bytes);
            }
            ByteBuf::from(bytes)
        };
        let histograms = || self.histograms.par_chunks(self.local.histogram_bins()).take(jobs);
        let owners = (0..self.team.size()).into_par_iter();
        owners.map(|owner| histograms().map(|histogram| packed_for(owner, histogram)).collect()).collect()
    }

    fn scan(
        &mut self,
        jobs: &[Job],
        incoming: &[Vec<ByteBuf>],
        scoring: Scoring,
        best: &mut [Found],
    ) -> Result<()> {
        let Reducer { team, instructions, column_bins, owned, rules, histograms, pool, .. } = self;
        if owned.histogram_bins() == 0 {
            return Ok(());
        }
        let scanner = Scanner::new(pool, owned.histogram_bins(), jobs, scoring, rules);
        let tasks = histograms.par_chunks_mut(owned.histogram_bins()).zip(best).enumerate();
        tasks.try_for_each(|(job, (histogram, best))| {
            histogram.fill(Bin::zeroed());
            for packed in incoming {
                let mut bytes: &[u8] = &packed[job];
                for (column, &bins) in column_bins.iter().skip(team.rank()).step_by(team.size()).enumerate() {
                    let (group, lane) = owned.place(column);
                    add_packed(&mut bytes, lane, &mut histogram[group.first_bin..][..bins])
                        .ok_or_else(Error::garbled)?;
                }
            }
            instructions.run(
                #[inline(always)]
                || {
                    for group in owned.groups() {
                        // SAFETY: each job is one task, which takes each group once.
                        unsafe {
                            scanner.conclude(&jobs[job], group, &mut histogram[group.bin_range()], best)
                        }
                    }
                },
            );
            Ok(())
        })
    }
}

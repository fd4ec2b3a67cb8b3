//! Adds up the workers' histograms. Each worker owns every n-th column: it gets the others' sums for those,
//! and alone keeps, subtracts and scans them. So a worker sends about one histogram, however many there are.

use std::sync::Arc;

use emberwood_data::{
    BinLayout, Budget, Buffer, ColumnShape, Error, Instructions, LANES, Lease, Phase, Result, TILE_WORDS,
    Team,
};
use rayon::prelude::*;

use super::packing::{add_packed, pack};
use crate::constraints::ColumnRule;
use crate::device::{Found, Job, Rows, Scoring};
use crate::histogram::{Bin, Scanner};
use crate::plan::{Choices, Shape};
use crate::route::Routes;

/// Larger batches would save only a few round trips.
const MAX_BATCH_BYTES: usize = 32 << 20;
const LENGTH_BYTES: usize = size_of::<u64>();

pub(crate) struct Reducer {
    team: Team,
    instructions: Instructions,
    column_bins: Vec<usize>,
    local: Arc<BinLayout>,
    owned: BinLayout,
    rules: Vec<ColumnRule>,
    /// The jobs in one exchange.
    batch: usize,
    /// This worker's histograms of a batch, and the team's sums of its own columns.
    built: Buffer<Bin>,
    sums: Buffer<Bin>,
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
        let purpose = "exchanged histograms";
        Ok(Reducer {
            team: team.clone(),
            instructions: Instructions::detect(),
            column_bins: shape.columns.iter().map(|column| column.bins).collect(),
            local: choices.layout.clone(),
            rules: shape.rules.iter().copied().skip(team.rank()).step_by(team.size()).collect(),
            batch,
            built: budget.zeroed(batch * choices.layout.histogram_bins(), Phase::Setup, purpose)?,
            sums: budget.zeroed(batch * owned.histogram_bins(), Phase::Setup, purpose)?,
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

    /// One job's sums on their way out, and every worker's on their way in.
    fn message_bytes(choices: &Choices, owned_bins: usize, workers: usize) -> usize {
        let bins = choices.layout.histogram_bins();
        // A worker that owns one column of a group gets only that lane from each of the others.
        (bins + bins.max(workers * owned_bins / LANES)) * size_of::<Bin>()
    }

    /// What [`Reducer::new`] takes, apart from the pool.
    pub fn working_bytes(choices: &Choices, owned_bins: usize, workers: usize) -> usize {
        let job_bytes = (choices.layout.histogram_bins() + owned_bins) * size_of::<Bin>();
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
            let built = &mut self.built[..jobs.len() * self.local.histogram_bins()];
            rows.histograms(if index == 0 { routes } else { &staying }, jobs, built)?;
            let incoming = self.team.scatter(
                (0..self.team.size()).into_par_iter().map(|owner| self.message(owner, jobs.len())).collect(),
            )?;
            self.scan(jobs, &incoming, scoring, best)?;
        }
        Ok(best)
    }

    /// Each job's sums of another worker's columns, after their length. This one's own need no packing.
    fn message(&self, owner: usize, jobs: usize) -> Vec<u8> {
        if owner == self.team.rank() {
            return Vec::new();
        }
        // Most cells take 6 bytes or fewer, and growing a message would copy it.
        let job_bytes = self.local.histogram_bins() * LANES * 6 / self.team.size();
        let runs = self.built.par_chunks(self.local.histogram_bins()).take(jobs).fold_chunks(
            jobs.div_ceil(rayon::current_num_threads()),
            Vec::new,
            |mut bytes, histogram| {
                bytes.reserve(if bytes.is_empty() {
                    jobs.div_ceil(rayon::current_num_threads()) * job_bytes
                } else {
                    0
                });
                let start = bytes.len() + LENGTH_BYTES;
                bytes.resize(start, 0);
                for (column, &bins) in
                    self.column_bins.iter().enumerate().skip(owner).step_by(self.team.size())
                {
                    let (group, lane) = self.local.place(column);
                    pack(&histogram[group.first_bin..][..bins], lane, &mut bytes);
                }
                let length = (bytes.len() - start) as u64;
                bytes[start - LENGTH_BYTES..start].copy_from_slice(&length.to_le_bytes());
                bytes
            },
        );
        let mut runs = runs.collect::<Vec<_>>().into_iter();
        let mut message = runs.next().unwrap_or_default();
        runs.for_each(|run| message.extend(run));
        message
    }

    fn scan(
        &mut self,
        jobs: &[Job],
        incoming: &[Vec<u8>],
        scoring: Scoring,
        best: &mut [Found],
    ) -> Result<()> {
        let Reducer { team, instructions, column_bins, local, owned, rules, built, sums, pool, .. } = self;
        if owned.histogram_bins() == 0 {
            return Ok(());
        }
        let others = incoming.iter().enumerate().filter(|&(rank, _)| rank != team.rank());
        let parts: Option<Vec<_>> = others.map(|(_, message)| split_message(message, jobs.len())).collect();
        let (parts, scanner) = (
            parts.ok_or_else(Error::garbled)?,
            Scanner::new(pool, owned.histogram_bins(), jobs, scoring, rules),
        );
        let tasks = sums
            .par_chunks_mut(owned.histogram_bins())
            .zip(built.par_chunks(local.histogram_bins()))
            .zip(best);
        tasks.enumerate().try_for_each(|(job, ((histogram, built), best))| {
            let mut packed: Vec<&[u8]> = parts.iter().map(|parts| parts[job]).collect();
            for (place, (column, &bins)) in
                column_bins.iter().enumerate().skip(team.rank()).step_by(team.size()).enumerate()
            {
                let ((group, lane), (own_group, own_lane)) = (owned.place(place), local.place(column));
                let sums = &mut histogram[group.first_bin..][..bins];
                for (sum, own) in sums.iter_mut().zip(&built[own_group.first_bin..]) {
                    (sum.gradient[lane], sum.hessian[lane]) = (own.gradient[own_lane], own.hessian[own_lane]);
                }
                packed
                    .iter_mut()
                    .try_for_each(|bytes| add_packed(bytes, lane, sums))
                    .ok_or_else(Error::garbled)?;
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

/// Each job's part of a message.
fn split_message(mut message: &[u8], jobs: usize) -> Option<Vec<&[u8]>> {
    let mut next = || {
        let length = u64::from_le_bytes(*message.split_off(..LENGTH_BYTES)?.first_chunk()?);
        message.split_off(..length as usize)
    };
    (0..jobs).map(|_| next()).collect()
}

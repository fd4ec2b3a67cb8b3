//! Moves rows to their children, and lists the rows of the nodes whose histograms will be built.
//!
//! Rows are read in storage order, whatever node they are in, so routing streams through memory.

use bytemuck::{Pod, Zeroable};
use emberwood_data::{Budget, Buffer, Phase, Result};
use emberwood_train::{Job, PackedRoute, TreeBounds};
use rayon::prelude::*;

use crate::rows::CpuRows;
use crate::vector::prefetch;

const NO_JOB: u32 = u32::MAX;
const PREFETCH_ROWS: usize = 96;

/// A row and its packed derivatives.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub row: u32,
    pub packed: u32,
}

/// Each shard's rows, grouped by job and ascending within a job.
pub struct RowLists {
    shard_rows: usize,
    entries: Buffer<Entry>,
    /// For each shard, where each job's entries end.
    ends: Buffer<u32>,
    jobs: usize,
}

impl RowLists {
    pub fn new(rows: usize, shard_rows: usize, bounds: TreeBounds, budget: &Budget) -> Result<RowLists> {
        Ok(RowLists {
            shard_rows,
            entries: budget.zeroed(rows, Phase::Setup, "row lists")?,
            ends: budget.zeroed(rows.div_ceil(shard_rows) * bounds.jobs, Phase::Setup, "row lists")?,
            jobs: 0,
        })
    }

    pub fn shards(&self) -> usize {
        self.entries.len().div_ceil(self.shard_rows)
    }

    pub fn list(&self, shard: usize, job: usize) -> &[Entry] {
        let ends = &self.ends[shard * self.jobs..];
        let start = if job == 0 { 0 } else { ends[job - 1] };
        &self.entries[shard * self.shard_rows..][start as usize..ends[job] as usize]
    }
}

/// Routes that have been checked against the codes that they read.
pub struct Router<'a> {
    routes: &'a [PackedRoute],
    codes: &'a [u32],
    rows: usize,
}

impl<'a> Router<'a> {
    pub fn new(routes: &'a [PackedRoute], codes: &'a [u32], rows: usize) -> Self {
        assert!(
            routes
                .iter()
                .all(|route| (route.first_word as usize + (rows - 1) * route.stride as usize) < codes.len())
        );
        Router { routes, codes, rows }
    }

    /// Moves the rows from `first_row` on, and tells `visit` each one's index in `nodes` and its new node.
    #[inline(always)]
    pub fn route(&self, first_row: usize, nodes: &mut [u32], mut visit: impl FnMut(usize, u32)) {
        assert!(first_row + nodes.len() <= self.rows);
        for (index, node) in nodes.iter_mut().enumerate() {
            let route = &self.routes[*node as usize];
            let word = route.first_word as usize + (first_row + index) * route.stride as usize;
            prefetch(self.codes.as_ptr().wrapping_add(word + PREFETCH_ROWS * emberwood_data::TILE_WORDS));
            // SAFETY: `new` checked each route at the last row, and this row is no later.
            let code = unsafe { self.codes.get_unchecked(word) } & route.mask;
            *node = route.left + u32::from(code.wrapping_sub(route.low) > route.span);
            visit(index, *node);
        }
    }
}

impl CpuRows {
    pub(crate) fn route_and_list(&mut self, routes: &[PackedRoute], jobs: &[Job]) {
        let (shard_rows, packed) = (self.shard_rows, &*self.packed);
        let router = Router::new(routes, &self.codes, self.layout.rows());
        let mut job_of = vec![NO_JOB; PackedRoute::nodes_reached(routes)];
        jobs.iter().zip(0..).for_each(|(job, index)| job_of[job.built.node as usize] = index);

        self.lists.jobs = jobs.len();
        let lists =
            self.lists.entries.par_chunks_mut(shard_rows).zip(self.lists.ends.par_chunks_mut(jobs.len()));
        let shards = self.nodes.par_chunks_mut(shard_rows).zip(lists).enumerate();
        shards.for_each_init(
            || vec![0u16; shard_rows],
            |chosen, (shard, (nodes, (entries, ends)))| {
                let (first_row, packed) = (shard * shard_rows, &packed[shard * shard_rows..]);
                if jobs[0].built.node == 0 {
                    for ((entry, row), &packed) in entries.iter_mut().zip(first_row as u32..).zip(packed) {
                        *entry = Entry { row, packed };
                    }
                    ends[0] = entries.len() as u32;
                    return;
                }
                let mut count = 0;
                router.route(first_row, nodes, |index, node| {
                    // Always writing, and only sometimes advancing, avoids an unpredictable branch.
                    chosen[count] = index as u16;
                    count += usize::from(job_of[node as usize] != NO_JOB);
                });
                let job_at = |index: u16| job_of[nodes[usize::from(index)] as usize] as usize;
                ends.fill(0);
                chosen[..count].iter().for_each(|&index| ends[job_at(index)] += 1);
                // Counts become starts here, and ends once the entries are placed.
                ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
                for &index in &chosen[..count] {
                    let next = &mut ends[job_at(index)];
                    entries[*next as usize] = Entry {
                        row: first_row as u32 + u32::from(index),
                        packed: packed[usize::from(index)],
                    };
                    *next += 1;
                }
            },
        );
    }
}

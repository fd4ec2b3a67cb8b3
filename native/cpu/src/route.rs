//! Moves rows to their children. Rows are read in storage order, whatever node they are in.

use emberwood_data::TILE_WORDS;
use emberwood_train::{Job, PackedRoute};

use crate::vector::prefetch;

const PREFETCH_ROWS: usize = 96;
/// A [`Choice`] has this many bits for its row's index in a run of rows, and the rest for its job.
pub const INDEX_BITS: u32 = 15;

/// Routes that have been checked against the codes that they read.
pub struct Router<'a> {
    routes: Vec<PackedRoute>,
    codes: &'a [u32],
    rows: usize,
}

impl<'a> Router<'a> {
    pub fn new(routes: Vec<PackedRoute>, codes: &'a [u32], rows: usize) -> Self {
        assert!(
            routes
                .iter()
                .all(|route| (route.first_word as usize + (rows - 1) * route.stride as usize) < codes.len())
        );
        Router { routes, codes, rows }
    }

    /// Moves the rows from `first_row` on to their next nodes.
    #[inline(never)]
    pub fn route(&self, first_row: usize, nodes: &mut [u32]) {
        let (routes, codes, rows) = (self.routes.as_slice(), self.codes, self.rows);
        assert!(first_row + nodes.len() <= rows);
        for (row, node) in (first_row..).zip(nodes) {
            let route = &routes[*node as usize];
            let word = route.first_word as usize + row * route.stride as usize;
            prefetch(codes.as_ptr().wrapping_add(word + PREFETCH_ROWS * TILE_WORDS));
            // SAFETY: `new` checked each route at the last row, and this row is no later.
            let code = unsafe { codes.get_unchecked(word) } & route.mask;
            *node = route.left + u32::from(code.wrapping_sub(route.low) > route.span);
        }
    }
}

/// A row whose node's histogram is to be built.
#[derive(Clone, Copy, Default)]
pub struct Choice(u32);

impl Choice {
    /// Chooses every row for the one job that a root has.
    #[inline(always)]
    pub fn all_of_root(chosen: &mut [Choice]) -> &[Choice] {
        chosen.iter_mut().zip(0..).for_each(|(choice, index)| *choice = Choice(index));
        chosen
    }

    #[inline(always)]
    pub fn job(self) -> usize {
        (self.0 >> INDEX_BITS) as usize
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize % (1 << INDEX_BITS)
    }
}

/// Picks out the rows that a level's jobs need.
pub struct Chooser {
    job_of_node: Vec<u32>,
}

impl Chooser {
    pub fn new(routes: &[PackedRoute], jobs: &[Job]) -> Chooser {
        assert!(jobs.len() <= 1 << (u32::BITS - INDEX_BITS));
        Chooser { job_of_node: Job::of_each_node(jobs, PackedRoute::nodes_reached(routes)) }
    }

    #[inline(never)]
    pub fn choose<'a>(&self, nodes: &[u32], chosen: &'a mut [Choice]) -> &'a [Choice] {
        assert!(nodes.len() <= 1 << INDEX_BITS);
        let (job_of_node, mut count) = (self.job_of_node.as_slice(), 0);
        for (index, &node) in (0..).zip(nodes) {
            // Always writing, and only sometimes advancing, avoids an unpredictable branch.
            let job = job_of_node[node as usize];
            chosen[count] = Choice(job << INDEX_BITS | index);
            count += usize::from(job != Job::NONE);
        }
        &chosen[..count]
    }
}

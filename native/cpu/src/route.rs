//! Moves rows to their children. Rows are read in storage order, whatever node they are in.

use emberwood_data::{BinLayout, LANES, TILE_WORDS};
use emberwood_train::{CategoryRoute, Job, PackedRoute, Routes, SparseRoute};
use rayon::prelude::*;

use crate::prefetch::prefetch;

const PREFETCH_ROWS: usize = 96;
/// Rows that a thread takes at a time, in a pass that only routes.
const PASS_ROWS: usize = 16_384;
/// A [`Choice`] has this many bits for its row's index in a run of rows, and the rest for its job.
pub const INDEX_BITS: u32 = 15;

/// Routes on dense columns, checked against the size of the codes that they read.
pub struct Router {
    /// None if no row moves.
    routes: Option<Vec<PackedRoute>>,
    words: usize,
    rows: usize,
}

impl Router {
    pub fn new(routes: Option<Vec<PackedRoute>>, words: usize, rows: usize) -> Self {
        let last_word = |route: &PackedRoute| route.first_word as usize + (rows - 1) * route.stride as usize;
        assert!(routes.iter().flatten().all(|route| last_word(route) < words));
        Router { routes, words, rows }
    }

    /// Moves the rows from `first_row` on to their next nodes.
    #[inline(never)]
    pub fn route(&self, codes: &[u32], first_row: usize, nodes: &mut [u32]) {
        let Some(routes) = self.routes.as_deref() else { return };
        assert!(first_row + nodes.len() <= self.rows && codes.len() == self.words);
        for (row, node) in (first_row..).zip(nodes) {
            let route = &routes[*node as usize];
            let word = route.first_word as usize + row * route.stride as usize;
            prefetch(codes.as_ptr().wrapping_add(word + PREFETCH_ROWS * TILE_WORDS));
            // SAFETY: `new` checked each route at the last row, and this row is no later.
            let code = unsafe { codes.get_unchecked(word) } & route.mask;
            *node = route.left + u32::from(code.wrapping_sub(route.low) > route.span);
        }
    }

    pub fn route_all(&self, codes: &[u32], nodes: &mut [u32]) {
        if self.routes.is_some() {
            nodes
                .par_chunks_mut(PASS_ROWS)
                .enumerate()
                .for_each(|(run, nodes)| self.route(codes, run * PASS_ROWS, nodes));
        }
    }
}

/// Applies a page's sparse and categorical splits, which take a pass each, and returns a router for the rest.
pub fn route_apart(
    routes: &Routes,
    layout: &BinLayout,
    (page, words): (usize, &[u32]),
    nodes: &mut [u32],
) -> Router {
    routes.sparse(layout, page).iter().for_each(|routes| route_sparse(routes, words, nodes));
    routes.categorical(layout, page).iter().for_each(|routes| route_categories(routes, words, nodes));
    Router::new(routes.dense(layout, page), words.len(), nodes.len())
}

fn route_categories(routes: &[CategoryRoute], page: &[u32], nodes: &mut [u32]) {
    nodes.par_iter_mut().enumerate().with_min_len(PASS_ROWS / 4).for_each(|(row, node)| {
        let route = &routes[*node as usize];
        let code = (page[route.first_word as usize + row * route.stride as usize] >> route.shift & route.mask)
            as u16;
        // Comparing with all of them takes a few vector instructions and no branch.
        let is_listed = route.codes.iter().fold(false, |found, &listed| found | (listed == code));
        let next = route.left + if code == 0 { route.missing_goes_right } else { is_listed.into() };
        *node = if route.left == 0 { *node } else { next };
    });
}

fn route_sparse(routes: &[SparseRoute], page: &[u32], nodes: &mut [u32]) {
    const LANES_32: u32 = LANES as u32;
    nodes.par_iter_mut().enumerate().with_min_len(PASS_ROWS / 4).for_each(|(row, node)| {
        let route = &routes[*node as usize];
        if route.left == 0 {
            return;
        }
        let tile = &page[route.first_word as usize..];
        let cells = &tile[tile[row] as usize..tile[row + 1] as usize];
        let from_first = &cells[cells.partition_point(|&cell| cell < route.first_cell)..];
        let in_group = from_first.iter().take_while(|&&cell| cell < route.end_cell);
        let found = in_group.map(|cell| cell - route.first_cell).find(|offset| offset % LANES_32 == 0);
        let code = found.map_or(route.absent_code, |offset| offset / LANES_32);
        *node = route.left + u32::from(code.wrapping_sub(route.low) > route.span);
    });
}

/// A row whose node's histogram is to be built.
#[derive(Clone, Copy, Default)]
pub struct Choice(u32);

impl Choice {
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
    is_sampled: bool,
}

impl Chooser {
    pub fn new(nodes: usize, jobs: &[Job], is_sampled: bool) -> Chooser {
        assert!(jobs.len() <= 1 << (u32::BITS - INDEX_BITS));
        Chooser { job_of_node: Job::of_each_node(jobs, nodes), is_sampled }
    }

    /// `packed` starts with the derivatives of the first of `nodes`.
    #[inline(never)]
    pub fn choose<'a>(&self, nodes: &[u32], packed: &[u32], chosen: &'a mut [Choice]) -> &'a [Choice] {
        assert!(nodes.len() <= 1 << INDEX_BITS);
        if self.is_sampled {
            return self.choose_among(nodes, packed.iter().map(|&packed| packed != 0), chosen);
        }
        if self.job_of_node != [0] {
            return self.choose_among(nodes, std::iter::repeat(true), chosen);
        }
        // Every row is in the root, which is the one job.
        let chosen = &mut chosen[..nodes.len()];
        chosen.iter_mut().zip(0..).for_each(|(choice, index)| *choice = Choice(index));
        chosen
    }

    #[inline(always)]
    fn choose_among<'a>(
        &self,
        nodes: &[u32],
        counts: impl Iterator<Item = bool>,
        chosen: &'a mut [Choice],
    ) -> &'a [Choice] {
        let (job_of_node, mut count) = (self.job_of_node.as_slice(), 0);
        for ((index, &node), counts) in (0..).zip(nodes).zip(counts) {
            // Always writing, and only sometimes advancing, avoids an unpredictable branch.
            let job = job_of_node[node as usize];
            chosen[count] = Choice(job << INDEX_BITS | index);
            count += usize::from((job != Job::NONE) & counts);
        }
        &chosen[..count]
    }
}

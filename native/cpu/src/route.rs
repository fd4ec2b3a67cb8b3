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
    /// If some route is on categories, every route has a set, which stands in for its range.
    sets: Option<CodeSets>,
    words: usize,
    rows: usize,
}

/// For each node, a bit for each code that goes right.
struct CodeSets {
    nodes: Vec<CodeSet>,
    bits: Vec<u64>,
}

struct CodeSet {
    first_word: usize,
    shift: u32,
    /// Higher codes go as this one does.
    last_code: u32,
}

impl CodeSets {
    /// Also points `routes` at the columns of the categorical ones.
    fn new(routes: &mut [PackedRoute], categorical: &[CategoryRoute]) -> CodeSets {
        let mut bits = Vec::new();
        let nodes = routes.iter_mut().zip(categorical).map(|(route, listed)| {
            let (first_word, mut right) = (bits.len(), Vec::new());
            let (shift, last_code) = if listed.left == 0 {
                let shift = route.mask.trailing_zeros() % u32::BITS;
                let last_code = ((route.low + route.span) >> shift) + 1;
                right.extend([last_code].into_iter().chain((route.low != 0).then_some(0)));
                (shift, last_code)
            } else {
                (route.first_word, route.stride) = (listed.first_word, listed.stride);
                (route.mask, route.left) = (listed.mask << listed.shift, listed.left);
                right.extend(
                    listed
                        .codes
                        .map(u32::from)
                        .into_iter()
                        .chain((listed.missing_goes_right != 0).then_some(0)),
                );
                (listed.shift, right.iter().max().map_or(0, |highest| highest + 1))
            };
            bits.resize(first_word + last_code as usize / 64 + 1, 0);
            right.iter().for_each(|code| bits[first_word + *code as usize / 64] |= 1 << (code % 64));
            CodeSet { first_word, shift, last_code }
        });
        CodeSets { nodes: nodes.collect(), bits }
    }

    #[inline(always)]
    fn goes_right(&self, node: usize, masked: u32) -> bool {
        let set = &self.nodes[node];
        let code = (masked >> set.shift).min(set.last_code);
        self.bits[set.first_word + code as usize / 64] >> (code % 64) & 1 == 1
    }
}

impl Router {
    pub fn staying(rows: usize) -> Self {
        Router { routes: None, sets: None, words: 0, rows }
    }

    /// Applies a page's sparse splits, which take a pass, and returns a router for the rest.
    pub fn of_page(
        routes: &Routes,
        layout: &BinLayout,
        (page, words): (usize, &[u32]),
        nodes: &mut [u32],
    ) -> Self {
        routes.sparse(layout, page).iter().for_each(|routes| route_sparse(routes, words, nodes));
        let (mut dense, rows) = (routes.dense(layout, page), nodes.len());
        let sets = routes.categorical(layout, page).map(|categorical| {
            let staying = || (0..routes.nodes as u32).map(PackedRoute::staying).collect();
            CodeSets::new(dense.get_or_insert_with(staying), &categorical)
        });
        let last_word = |route: &PackedRoute| route.first_word as usize + (rows - 1) * route.stride as usize;
        assert!(dense.iter().flatten().all(|route| last_word(route) < words.len()));
        Router { routes: dense, sets, words: words.len(), rows }
    }

    /// Moves the rows from `first_row` on to their next nodes.
    #[inline(never)]
    pub fn route(&self, codes: &[u32], first_row: usize, nodes: &mut [u32]) {
        match &self.sets {
            None => self.route_by(codes, first_row, nodes, |_, route, code| {
                code.wrapping_sub(route.low) > route.span
            }),
            Some(sets) => self.route_by(codes, first_row, nodes, |node, _, code| sets.goes_right(node, code)),
        }
    }

    #[inline(always)]
    fn route_by(
        &self,
        codes: &[u32],
        first_row: usize,
        nodes: &mut [u32],
        goes_right: impl Fn(usize, &PackedRoute, u32) -> bool,
    ) {
        let Some(routes) = self.routes.as_deref() else { return };
        assert!(first_row + nodes.len() <= self.rows && codes.len() == self.words);
        for (row, node) in (first_row..).zip(nodes) {
            let route = &routes[*node as usize];
            let word = route.first_word as usize + row * route.stride as usize;
            prefetch(codes.as_ptr().wrapping_add(word + PREFETCH_ROWS * TILE_WORDS));
            // SAFETY: `of_page` checked each route at the last row, and this row is no later.
            let code = unsafe { codes.get_unchecked(word) } & route.mask;
            *node = route.left + u32::from(goes_right(*node as usize, route, code));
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

//! Finds a level's splits. There are two ways to share its histograms among the threads.
//!
//! - [`streamed`]: each thread takes some rows, for all jobs. It reads the codes once, in order, but
//!   needs cells for every job, so it suits narrow data and the upper levels.
//! - [`gathered`]: each thread takes one job in one tile, and fetches its rows from a list.

mod gathered;
mod lists;
mod pool;
mod streamed;

use emberwood_data::{BinLayout, Budget, Buffer, Phase, Result};
use emberwood_formula::Penalties;
use emberwood_train::{Choices, Found, Job, PackedRoute, Scales, Shape, Split};
use parking_lot::Mutex;

use self::lists::RowLists;
use self::pool::{Pool, SharedPool};
pub use self::streamed::useful_streams;
use crate::codes::{Codes, route_pages};
use crate::histogram::{AccumulatorMemory, Bin, TileRows};
use crate::route::{Chooser, Router};
use crate::rows::CpuRows;
use crate::scan::scan;
use crate::vector::Instructions;

pub struct Searcher {
    workers: Vec<Worker>,
    /// Where the threads of a streamed level add up each job's tiles.
    totals: Vec<Mutex<Buffer<Bin>>>,
    lists: RowLists,
    pool: Pool,
    runs_backwards: bool,
}

struct Worker {
    accumulators: AccumulatorMemory,
    histogram: Buffer<Bin>,
}

impl Searcher {
    /// Each extra build is one stream.
    pub fn new(shape: &Shape, choices: &Choices, budget: &Budget) -> Result<Searcher> {
        let (layout, streams) = (&choices.layout, choices.extra_builds);
        let tile_histogram = || budget.zeroed(layout.max_tile_bins(), Phase::Setup, "a thread's histograms");
        let worker = |_| {
            let accumulators = AccumulatorMemory::new(streams.max(1), layout, budget)?;
            Ok(Worker { accumulators, histogram: tile_histogram()? })
        };
        Ok(Searcher {
            workers: (0..rayon::current_num_threads()).map(worker).collect::<Result<_>>()?,
            totals: (0..streams).map(|_| tile_histogram().map(Mutex::new)).collect::<Result<_>>()?,
            lists: RowLists::new(shape, budget)?,
            pool: Pool::new(choices, budget)?,
            runs_backwards: false,
        })
    }

    /// What [`Searcher::new`] allocates, apart from the pool and the rows' list entries.
    pub fn working_bytes(shape: &Shape, choices: &Choices) -> usize {
        let (layout, streams, threads) =
            (&choices.layout, choices.extra_builds, rayon::current_num_threads());
        threads * streams.max(1) * AccumulatorMemory::bytes_each(layout)
            + (threads + streams) * layout.max_tile_bins() * size_of::<Bin>()
            + RowLists::ends(shape) * size_of::<u32>()
    }
}

struct Level<'a> {
    instructions: Instructions,
    layout: &'a BinLayout,
    derivatives: [&'a [f32]; 2],
    packed: &'a [u32],
    scales: &'a Scales,
    chooser: Chooser,
    jobs: &'a [Job],
    penalties: Penalties<f64>,
    pool: SharedPool<'a>,
    /// Levels alternate, so that each starts with the rows that the last one left in the cache.
    runs_backwards: bool,
}

impl CpuRows {
    pub(crate) fn search(
        &mut self,
        routes: &[PackedRoute],
        jobs: &[Job],
        penalties: Penalties<f64>,
    ) -> Result<Vec<Found>> {
        let Searcher { workers, totals, lists, pool, runs_backwards } = &mut self.searcher;
        *runs_backwards = !*runs_backwards;
        let level = Level {
            instructions: self.instructions,
            layout: &self.layout,
            derivatives: self.derivatives.each_ref().map(|values| &**values),
            packed: &self.packed,
            scales: &self.scales,
            chooser: Chooser::new(routes, jobs),
            jobs,
            penalties,
            pool: pool.share(jobs),
            runs_backwards: *runs_backwards,
        };
        let (nodes, pages) = (&mut *self.nodes, self.layout.pages());
        match &mut self.codes {
            Codes::Resident(codes) => {
                let router = Router::new(routes.to_vec(), codes, nodes.len());
                if jobs.len() * self.layout.tiles().len() <= totals.len() {
                    return Ok(streamed::search(&level, &router, codes, nodes, workers, totals));
                }
                lists.fill(&level, &router, nodes);
                Ok(gathered::search(&level, &pages[0], codes, lists, workers))
            }
            Codes::Paged(store) => {
                lists.fill(&level, &route_pages(store, routes, nodes)?, nodes);
                let mut best = vec![[None; 2]; jobs.len()];
                store.visit(&(0..pages.len()).collect::<Vec<_>>(), |page, codes| {
                    Split::keep_better(
                        &mut best,
                        &gathered::search(&level, &pages[page], codes, lists, workers),
                    );
                    Ok(())
                })?;
                Ok(best)
            }
        }
    }
}

impl Level<'_> {
    /// Every row is in the root, so there is nothing to route or choose.
    fn is_root(&self) -> bool {
        self.jobs[0].built.node == 0
    }

    fn tile_rows<'a>(&'a self, tile: usize, page_codes: &'a [u32]) -> TileRows<'a> {
        let (layout, tile) = (self.layout, &self.layout.tiles()[tile]);
        let (groups, codes) = (layout.groups_of(tile), &page_codes[tile.words.clone()]);
        TileRows {
            tile,
            stride: tile.stride,
            groups,
            codes,
            derivatives: self.derivatives,
            scales: self.scales,
        }
    }

    /// Scans a job's built histogram of one tile, and its sibling's, and keeps them if the job says so.
    ///
    /// # Safety
    /// Call it only once for each job and tile.
    #[inline(always)]
    unsafe fn conclude(&self, job: &Job, rows: &TileRows, built: &mut [Bin], best: &mut Found) {
        // SAFETY: no two jobs share a slot, so this call alone uses these parts of the pool.
        let slot = |slot: usize| unsafe { self.pool.tile(slot, rows.tile) };
        let (mut kept, mut parent) =
            (job.keep_in.map(slot), job.sibling.map(|sibling| (sibling, slot(sibling.slot))));
        for group in rows.groups {
            let start = group.first_bin - rows.tile.bins.start;
            let built = &mut built[start..][..group.bins];
            scan(group, built, job.built.sums, self.penalties, &mut best[0]);
            if let Some(kept) = &mut kept {
                kept[start..][..group.bins].copy_from_slice(built);
            }
            let Some((sibling, parent)) = &mut parent else { continue };
            let parent = &mut parent[start..][..group.bins];
            // Subtracting into the thread's own memory leaves nothing to write back to the pool.
            let derived = if sibling.keep {
                parent
                    .iter_mut()
                    .zip(&*built)
                    .for_each(|(parent, built)| parent.combine(built, |parent, built| parent - built));
                parent
            } else {
                built
                    .iter_mut()
                    .zip(&*parent)
                    .for_each(|(built, parent)| built.combine(parent, |built, parent| parent - built));
                built
            };
            scan(group, derived, sibling.target.sums, self.penalties, &mut best[1]);
        }
    }
}

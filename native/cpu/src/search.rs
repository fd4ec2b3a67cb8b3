//! Shares a level's histograms among the threads.
//!
//! A task is one job in one tile: build, subtract and scan, all while the histogram is in the cache.
//! Where there are too few tasks to go round, as at the root of narrow data, a job's rows are divided.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use emberwood_data::{BinLayout, Budget, Buffer, Phase, Result, Tile};
use emberwood_formula::Penalties;
use emberwood_train::{Job, Scales, Split, TreeBounds};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::histogram::{Accumulator, Bin, TileRows};
use crate::route::RowLists;
use crate::rows::CpuRows;
use crate::scan::{rank, scan};

/// Tasks for each thread, enough to even out their lengths.
const TASKS_PER_THREAD: usize = 4;
/// A part with fewer rows is not worth merging.
const MIN_PART_ROWS: usize = 4096;
/// The most that kept histograms take. Beyond this, fetching one costs about as much as rebuilding it.
const MAX_POOL_BYTES: u64 = 1 << 30;

pub struct Searcher {
    workers: Vec<Worker>,
    /// Where the parts of divided jobs are added up.
    merges: Vec<Mutex<Merge>>,
    pool: Buffer<Bin>,
    slots: usize,
}

struct Worker {
    accumulator: Accumulator,
    histogram: Buffer<Bin>,
}

struct Merge {
    parts_in: usize,
    histogram: Buffer<Bin>,
}

impl Searcher {
    pub fn new(layout: &BinLayout, bounds: TreeBounds, budget: &Budget) -> Result<Searcher> {
        let threads = rayon::current_num_threads();
        let tile_histogram = || budget.zeroed(layout.max_tile_bins(), Phase::Setup, "a thread's histogram");
        let worker =
            |_| Ok(Worker { accumulator: Accumulator::new(layout, budget)?, histogram: tile_histogram()? });
        let merge = |_| Ok(Mutex::new(Merge { parts_in: 0, histogram: tile_histogram()? }));
        let workers = (0..threads).map(worker).collect::<Result<_>>()?;
        let can_divide =
            threads > 1 && layout.rows() > MIN_PART_ROWS && layout.tiles().len() < TASKS_PER_THREAD * threads;
        let merges =
            (0..if can_divide { TASKS_PER_THREAD * threads } else { 0 }).map(merge).collect::<Result<_>>()?;
        let slot_bytes = layout.histogram_bins() * size_of::<Bin>();
        let slots = bounds.histograms.min(budget.free().min(MAX_POOL_BYTES) as usize / slot_bytes);
        let pool = budget.zeroed(slots * layout.histogram_bins(), Phase::Setup, "kept histograms")?;
        Ok(Searcher { workers, merges, pool, slots })
    }

    pub fn slots(&self) -> usize {
        self.slots
    }
}

/// Some or all of one job's rows. It is a task in each tile.
struct Part {
    job: usize,
    shards: Range<usize>,
    /// For a divided job, its number among those and how many parts it has.
    division: Option<(usize, usize)>,
}

/// The largest jobs come first, so that no thread starts a long task last.
fn divide(lists: &RowLists, jobs: usize, tiles: usize, merges: usize) -> Vec<Part> {
    let shards = lists.shards();
    let mut sizes: Vec<(usize, usize)> =
        (0..jobs).map(|job| ((0..shards).map(|shard| lists.list(shard, job).len()).sum(), job)).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    // Fewer than merges / tiles jobs can exceed this, so each finds a merge for each tile.
    let all_rows: usize = sizes.iter().map(|&(rows, _)| rows).sum();
    let part_rows =
        if merges == 0 { usize::MAX } else { (all_rows * tiles).div_ceil(merges).max(MIN_PART_ROWS) };
    let parts = sizes.into_iter().enumerate().flat_map(|(number, (rows, job))| {
        let parts = rows.div_ceil(part_rows).clamp(1, shards);
        let division = (parts > 1).then_some((number, parts));
        (0..parts).map(move |part| Part {
            job,
            shards: part * shards / parts..(part + 1) * shards / parts,
            division,
        })
    });
    parts.collect()
}

/// The kept histograms, which tasks write at the same time but never in the same place.
struct SharedPool<'a> {
    bins: *mut Bin,
    slots: usize,
    _borrow: PhantomData<&'a mut [Bin]>,
}

// SAFETY: the only access is through `tile`, whose callers keep to their own parts.
unsafe impl Sync for SharedPool<'_> {}

impl SharedPool<'_> {
    /// # Safety
    /// No other reference to this tile of this slot may be in use.
    #[allow(clippy::mut_from_ref)]
    unsafe fn tile(&self, slot: usize, tile: &Tile) -> &mut [Bin] {
        assert!(slot < self.slots);
        // SAFETY: the pool has `slots` copies of each tile's bins, tile by tile.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.bins.add(tile.bins.start * self.slots + slot * tile.bins.len()),
                tile.bins.len(),
            )
        }
    }
}

struct Level<'a> {
    layout: &'a BinLayout,
    codes: &'a [u32],
    derivatives: [&'a [f32]; 2],
    scales: &'a Scales,
    lists: &'a RowLists,
    jobs: &'a [Job],
    penalties: Penalties<f64>,
    merges: &'a [Mutex<Merge>],
    pool: SharedPool<'a>,
}

impl CpuRows {
    pub(crate) fn search(&mut self, jobs: &[Job], penalties: Penalties<f64>) -> Vec<[Option<Split>; 2]> {
        let Searcher { workers, merges, pool, slots } = &mut self.searcher;
        let mut is_taken = vec![false; *slots];
        let mut used_slots =
            jobs.iter().flat_map(|job| [job.keep_in, job.sibling.map(|sibling| sibling.slot)]).flatten();
        assert!(
            used_slots.all(|slot| !std::mem::replace(&mut is_taken[slot], true)),
            "two jobs share a slot"
        );

        let level = Level {
            layout: &self.layout,
            codes: &self.codes,
            derivatives: self.derivatives.each_ref().map(|values| &**values),
            scales: &self.scales,
            lists: &self.lists,
            jobs,
            penalties,
            merges,
            pool: SharedPool { bins: pool.as_mut_ptr(), slots: *slots, _borrow: PhantomData },
        };
        let parts = divide(&self.lists, jobs.len(), self.layout.tiles().len(), merges.len());
        let (tasks, next_task) = (parts.len() * self.layout.tiles().len(), AtomicUsize::new(0));
        let found = workers.par_iter_mut().take(tasks).with_max_len(1).map(|worker| {
            let mut best = vec![[None; 2]; jobs.len()];
            // Tile by tile, so that the jobs share its codes in the last-level cache.
            while let task = next_task.fetch_add(1, Relaxed)
                && task < tasks
            {
                let (tile, part) = (task / parts.len(), &parts[task % parts.len()]);
                self.instructions.run(
                    #[inline(always)]
                    || level.run(worker, tile, part, &mut best[part.job]),
                );
            }
            best
        });
        let keep_better = |mut best: Vec<[Option<Split>; 2]>, other: Vec<[Option<Split>; 2]>| {
            for (best, &other) in best.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
                *best = [*best, other].into_iter().flatten().max_by_key(rank);
            }
            best
        };
        found.reduce_with(keep_better).unwrap_or_default()
    }
}

impl Level<'_> {
    #[inline(always)]
    fn run(&self, worker: &mut Worker, tile_index: usize, part: &Part, best: &mut [Option<Split>; 2]) {
        let (tile, job) = (&self.layout.tiles()[tile_index], &self.jobs[part.job]);
        let (groups, codes) = (self.layout.groups_of(tile), &self.codes[self.layout.tile_words(tile)]);
        let rows = TileRows { tile, groups, codes, derivatives: self.derivatives, scales: self.scales };
        let built = &mut worker.histogram[..tile.bins.len()];
        worker.accumulator.build(
            rows,
            part.shards.clone().map(|shard| self.lists.list(shard, part.job)),
            built,
        );
        if let Some((number, parts)) = part.division
            && !self.merges[number * self.layout.tiles().len() + tile_index].lock().add_part(built, parts)
        {
            return;
        }

        // SAFETY: no two jobs share a slot, and only a job's last part in a tile gets this far.
        let (mut kept, mut parent) = unsafe {
            (
                job.keep_in.map(|slot| self.pool.tile(slot, tile)),
                job.sibling.map(|sibling| (sibling, self.pool.tile(sibling.slot, tile))),
            )
        };
        for group in groups {
            let bins = group.first_bin - tile.bins.start..group.first_bin - tile.bins.start + group.bins;
            let built = &mut built[bins.clone()];
            scan(group, built, job.built.sums, self.penalties, &mut best[0]);
            if let Some(kept) = &mut kept {
                kept[bins.clone()].copy_from_slice(built);
            }
            if let Some((sibling, parent)) = &mut parent {
                let parent = &mut parent[bins];
                // Subtracting into the thread's own memory leaves nothing to write back to the pool.
                let derived =
                    if sibling.keep {
                        parent.iter_mut().zip(&*built).for_each(|(parent, built)| {
                            parent.combine(built, |parent, built| parent - built)
                        });
                        parent
                    } else {
                        built.iter_mut().zip(&*parent).for_each(|(built, parent)| {
                            built.combine(parent, |built, parent| parent - built)
                        });
                        built
                    };
                scan(group, derived, sibling.target.sums, self.penalties, &mut best[1]);
            }
        }
    }
}

impl Merge {
    /// Returns whether this was the last of `parts`, in which case `part` becomes their sum.
    #[inline(always)]
    fn add_part(&mut self, part: &mut [Bin], parts: usize) -> bool {
        let so_far = &mut self.histogram[..part.len()];
        if self.parts_in > 0 {
            part.iter_mut()
                .zip(&*so_far)
                .for_each(|(bin, so_far)| bin.combine(so_far, |sum, more| sum + more));
        }
        self.parts_in = (self.parts_in + 1) % parts;
        if self.parts_in > 0 {
            so_far.copy_from_slice(part);
        }
        self.parts_in == 0
    }
}

//! Finds each feature's cuts from exact counts, so that they depend only on the values and weights.
//!
//! Values become order-preserving integer keys. A device counts the keys into cells by their leading
//! bits, and then again, by more bits, inside the cells that are still too coarse. Two passes settle
//! most columns. Counts are integers, so the order, batching, window size and workers cannot matter.

mod key;
mod sparse;
mod summary;

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::key::{key_of, value_of};
pub use self::sparse::sketch_sparse;
use self::summary::summarise;
use crate::cuts::Cuts;
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::raw::RawTable;
use crate::team::Team;

/// The first pass counts by sign and exponent.
pub const FIRST_SHIFT: u32 = 52;
/// The heaviest row counts this many times. A chunk's total then fits in 32 bits.
const MAX_ROW_WEIGHT: f64 = 65_535.0;

/// The total weight of some keys, and their extremes. All zeros is the empty cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Cell {
    /// The complement of the lowest key, so that both extremes grow from zero.
    pub not_lowest: u64,
    /// It lies between the extremes so that the compiler does not pair them in a slow masked store.
    pub weight: u64,
    pub highest: u64,
}

impl Cell {
    #[inline(always)]
    pub fn add(&mut self, key: u64, weight: u64) {
        self.not_lowest = self.not_lowest.max(!key);
        self.weight += weight;
        self.highest = self.highest.max(key);
    }

    fn merge(&mut self, other: Cell) {
        self.add(other.lowest(), other.weight);
        self.highest = self.highest.max(other.highest);
    }

    pub fn lowest(self) -> u64 {
        !self.not_lowest
    }
}

/// A key from `start` to `last` belongs to cell `first_cell + ((key - start) >> shift)`.
#[derive(Clone, Copy, Debug, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct KeyRange {
    pub start: u64,
    pub last: u64,
    pub shift: u32,
    pub first_cell: u32,
}

/// What to count in one dense column. Keys outside the ranges, missing values and rows of no weight are skipped.
pub struct CountRequest {
    pub column: usize,
    /// Ascending and disjoint.
    pub ranges: Vec<KeyRange>,
}

/// The bulk step of the sketch.
pub trait KeyCounter {
    /// The most requests that one call to [`KeyCounter::count`] takes.
    fn max_requests(&self) -> usize;

    /// Counts each request into its own run of [`cells_per_request`] cells, which it overwrites.
    fn count(&mut self, requests: &[CountRequest], cells: &mut [Cell]) -> Result<()>;
}

/// What a [`KeyCounter`] counts.
#[derive(Clone, Copy)]
pub struct SketchInput<'a> {
    pub raw: &'a RawTable,
    /// Whole numbers, from [`integer_weights`].
    pub weights: Option<&'a [f32]>,
    pub max_bin: usize,
    /// The workers that hold other rows of these columns.
    pub team: &'a Team,
    /// Host memory.
    pub budget: &'a Budget,
}

pub fn cells_per_request(max_bin: usize) -> usize {
    (32 * max_bin).max(1 << (u64::BITS - FIRST_SHIFT))
}

pub fn max_ranges_per_request(max_bin: usize) -> usize {
    summary::CELLS_PER_BIN * max_bin
}

/// Scales weights to whole numbers, rounding up so that only a row of no weight is ignored.
pub fn integer_weights(weights: &[f32], team: &Team, budget: &Budget) -> Result<Buffer<f32>> {
    let heaviest = f64::from(team.reduce(weights.iter().copied().fold(0.0, f32::max), f32::max)?);
    let mut whole = budget.zeroed(weights.len(), Phase::Sketch, "row weights")?;
    for (whole, &weight) in whole.iter_mut().zip(weights) {
        *whole = (f64::from(weight) / heaviest * MAX_ROW_WEIGHT).ceil() as f32;
    }
    Ok(whole)
}

/// The cuts for a feature whose distinct keys are all known, one in each cell, ascending.
pub fn cuts_from_distinct_keys(cells: &[Cell], max_bin: usize) -> Cuts {
    Cuts::from_summary(&summarise(cells, max_bin).expect("single keys need no refinement"), max_bin)
}

/// The cuts of the dense columns. Each is settled by one worker, which the others send their counts to.
/// `categories` has the number of categories in each feature that needs no sketch.
pub fn sketch(
    input: SketchInput,
    categories: &BTreeMap<u32, u32>,
    counter: &mut dyn KeyCounter,
) -> Result<Vec<Cuts>> {
    let SketchInput { raw, max_bin, team, budget, .. } = input;
    let (stride, columns) = (cells_per_request(max_bin), raw.dense_columns());
    // Among workers, counts are also held as messages.
    let copies = if team.size() > 1 { 8 } else { 2 };
    let affordable = budget.working_room() / copies / (stride * size_of::<Cell>());
    let at_once = team.reduce(counter.max_requests().min(affordable), usize::min)?.max(1).min(columns);
    let mut counts: Buffer<Cell> = budget.zeroed(at_once * stride, Phase::Sketch, "key counts")?;
    let categories_in = |column: usize| categories.get(&raw.feature_of(column)).copied();
    let mut cuts: Vec<Cuts> = (0..columns)
        .map(|column| categories_in(column).map(Cuts::of_categories).unwrap_or_default())
        .collect();
    let mut waiting = (0..columns).filter(|&column| categories_in(column).is_none());
    // Each open column has a request and, on its worker, the settled cells that lie outside its ranges.
    let mut open: Vec<(CountRequest, Vec<Cell>)> = Vec::new();
    loop {
        let everything = KeyRange { start: 0, last: u64::MAX, shift: FIRST_SHIFT, first_cell: 0 };
        let fresh = waiting.by_ref().take(at_once - open.len());
        open.extend(fresh.map(|column| (CountRequest { column, ranges: vec![everything] }, Vec::new())));
        if open.is_empty() {
            return Ok(cuts);
        }
        let (requests, mut settled): (Vec<_>, Vec<_>) = open.drain(..).unzip();
        let counts = &mut counts[..requests.len() * stride];
        counter.count(&requests, counts)?;
        let owner = |request: usize| requests[request].column % team.size();
        pool_counts(counts, stride, owner, team)?;
        let owned = counts
            .par_chunks(stride)
            .zip(&mut settled)
            .enumerate()
            .filter(|&(request, _)| owner(request) == team.rank());
        let outcomes =
            owned.map(|(request, (counted, settled))| (request, advance(counted, settled, max_bin)));
        for (request, outcome) in team.gather(outcomes.collect::<Vec<_>>())?.into_iter().flatten() {
            let column = requests[request].column;
            match outcome {
                Outcome::Done(found) => cuts[column] = found,
                Outcome::Refine(ranges) => {
                    open.push((CountRequest { column, ranges }, std::mem::take(&mut settled[request])))
                }
            }
        }
    }
}

/// Adds the other workers' counts to those of the requests that this one owns.
fn pool_counts(
    counts: &mut [Cell],
    stride: usize,
    owner: impl Fn(usize) -> usize,
    team: &Team,
) -> Result<()> {
    let mut outgoing = vec![Vec::new(); team.size()];
    for (request, cells) in
        counts.chunks(stride).enumerate().filter(|&(request, _)| owner(request) != team.rank())
    {
        let filled = (request * stride..).zip(cells.iter().copied()).filter(|(_, cell)| cell.weight > 0);
        outgoing[owner(request)].extend(filled);
    }
    team.deal(outgoing)?
        .into_iter()
        .flatten()
        .for_each(|(index, cell): (usize, Cell)| counts[index].merge(cell));
    Ok(())
}

#[derive(Serialize, Deserialize)]
enum Outcome {
    Done(Cuts),
    Refine(Vec<KeyRange>),
}

/// Leaves in `cells` those that need no finer count.
fn advance(counted: &[Cell], cells: &mut Vec<Cell>, max_bin: usize) -> Outcome {
    cells.extend(counted.iter().filter(|cell| cell.weight > 0));
    // The stable sort merges two sorted runs in linear time.
    cells.sort_by_key(|cell| cell.highest);
    match summarise(cells, max_bin) {
        Ok(summary) => Outcome::Done(Cuts::from_summary(&summary, max_bin)),
        Err(coarse) => {
            cells.retain(|cell| coarse.binary_search_by_key(&cell.highest, |coarse| coarse.highest).is_err());
            Outcome::Refine(subdivide(&coarse, cells_per_request(max_bin)))
        }
    }
}

/// Shares `cells` finer cells among the coarse ones, half of them evenly and half by weight.
fn subdivide(coarse: &[Cell], cells: usize) -> Vec<KeyRange> {
    let total: u128 = coarse.iter().map(|cell| u128::from(cell.weight)).sum();
    let mut next_cell = 0;
    let ranges = coarse.iter().map(|cell| {
        let share =
            cells / 2 / coarse.len() + (u128::from(cell.weight) * (cells / 2) as u128 / total) as usize;
        let varying_bits = (cell.lowest() ^ cell.highest).ilog2() + 1;
        let digit_bits = share.ilog2().min(varying_bits);
        let start = cell.lowest() >> varying_bits << varying_bits;
        let range =
            KeyRange { start, last: cell.highest, shift: varying_bits - digit_bits, first_cell: next_cell };
        next_cell += 1 << digit_bits;
        range
    });
    ranges.collect()
}

//! Finds each feature's cuts from exact counts, so that they depend only on the values and weights.
//!
//! Values become order-preserving integer keys. A device counts the keys into cells by their leading
//! bits, and then again, by more bits, inside the cells that are still too coarse. Two passes settle
//! most columns. Counts are integers, so the order, batching and window size cannot matter.

mod key;
mod summary;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

pub use self::key::{key_of, value_of};
use self::summary::summarise;
use crate::cuts::Cuts;
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::raw::RawTable;

/// The first pass counts by sign and exponent.
pub const FIRST_SHIFT: u32 = 52;
/// The heaviest row counts this many times. A chunk's total then fits in 32 bits.
const MAX_ROW_WEIGHT: f64 = 65_535.0;

/// The total weight of some keys, and their extremes. All zeros is the empty cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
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

    pub fn lowest(self) -> u64 {
        !self.not_lowest
    }
}

/// A key from `start` to `last` belongs to cell `first_cell + ((key - start) >> shift)`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct KeyRange {
    pub start: u64,
    pub last: u64,
    pub shift: u32,
    pub first_cell: u32,
}

/// What to count in one feature. Keys outside the ranges, missing values and rows of no weight are skipped.
pub struct CountRequest {
    pub feature: usize,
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
    pub features: usize,
    /// Whole numbers, from [`integer_weights`].
    pub weights: Option<&'a [f32]>,
    pub max_bin: usize,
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
pub fn integer_weights(weights: &[f32], budget: &Budget) -> Result<Buffer<f32>> {
    let heaviest = f64::from(weights.iter().copied().fold(0.0, f32::max));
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

pub fn sketch(input: SketchInput, counter: &mut dyn KeyCounter) -> Result<Vec<Cuts>> {
    let SketchInput { features, max_bin, budget, .. } = input;
    let stride = cells_per_request(max_bin);
    let at_once = counter
        .max_requests()
        .min(budget.working_room() / 2 / (stride * size_of::<Cell>()))
        .clamp(1, features);
    let mut counts: Buffer<Cell> = budget.zeroed(at_once * stride, Phase::Sketch, "key counts")?;
    let mut cuts = vec![Cuts::default(); features];
    let mut waiting = 0..features;
    // Each open feature has a request, and the settled cells that lie outside its ranges.
    let mut open: Vec<(CountRequest, Vec<Cell>)> = Vec::new();
    loop {
        let everything = KeyRange { start: 0, last: u64::MAX, shift: FIRST_SHIFT, first_cell: 0 };
        let fresh = waiting.by_ref().take(at_once - open.len());
        open.extend(fresh.map(|feature| (CountRequest { feature, ranges: vec![everything] }, Vec::new())));
        if open.is_empty() {
            return Ok(cuts);
        }
        let (requests, settled): (Vec<_>, Vec<_>) = open.drain(..).unzip();
        let counts = &mut counts[..requests.len() * stride];
        counter.count(&requests, counts)?;
        let outcomes: Vec<_> = counts
            .par_chunks(stride)
            .zip(settled)
            .map(|(counted, settled)| advance(counted, settled, max_bin))
            .collect();
        for (CountRequest { feature, .. }, outcome) in requests.into_iter().zip(outcomes) {
            match outcome {
                Outcome::Done(found) => cuts[feature] = found,
                Outcome::Refine { ranges, settled } => open.push((CountRequest { feature, ranges }, settled)),
            }
        }
    }
}

enum Outcome {
    Done(Cuts),
    Refine { ranges: Vec<KeyRange>, settled: Vec<Cell> },
}

fn advance(counted: &[Cell], mut cells: Vec<Cell>, max_bin: usize) -> Outcome {
    cells.extend(counted.iter().filter(|cell| cell.weight > 0));
    // The stable sort merges two sorted runs in linear time.
    cells.sort_by_key(|cell| cell.highest);
    match summarise(&cells, max_bin) {
        Ok(summary) => Outcome::Done(Cuts::from_summary(&summary, max_bin)),
        Err(coarse) => {
            cells.retain(|cell| coarse.binary_search_by_key(&cell.highest, |coarse| coarse.highest).is_err());
            Outcome::Refine { ranges: subdivide(&coarse, cells_per_request(max_bin)), settled: cells }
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

//! Counts keys for the sketch, one feature to a thread.

use emberwood_data::sketch::{
    Cell, CountRequest, FIRST_SHIFT, KeyCounter, KeyRange, SketchInput, cells_per_request, key_of,
};
use emberwood_data::{Instructions, Phase, Result, Slab};
use rayon::prelude::*;

const BLOCK: usize = 512;
/// No value has this key, as it stands for a NaN.
const SKIPPED: u64 = u64::MAX;

pub struct CpuKeyCounter<'a> {
    pub input: SketchInput<'a>,
    pub instructions: Instructions,
}

impl KeyCounter for CpuKeyCounter<'_> {
    fn max_requests(&self) -> usize {
        4 * rayon::current_num_threads()
    }

    fn count(&mut self, requests: &[CountRequest], cells: &mut [Cell]) -> Result<()> {
        let SketchInput { raw, weights, max_bin, budget, .. } = self.input;
        let columns: Vec<usize> = requests.iter().map(|request| request.column).collect();
        cells.par_chunks_mut(cells_per_request(max_bin)).for_each(|cells| cells.fill(Cell::default()));
        raw.scan(&columns, budget, Phase::Sketch, |slabs| {
            let tasks = cells.par_chunks_mut(cells_per_request(max_bin)).zip(requests).enumerate();
            tasks.with_max_len(1).for_each(|(column, (cells, request))| {
                self.instructions.run(
                    #[inline(always)]
                    || count(slabs, column, weights, request, cells),
                )
            });
            Ok(())
        })
    }
}

#[inline(always)]
fn count(
    slabs: &[Slab],
    column: usize,
    row_weights: Option<&[f32]>,
    request: &CountRequest,
    cells: &mut [Cell],
) {
    let finder = RangeFinder::new(&request.ranges);
    let (mut values, mut keys, mut weights) = ([0.0; BLOCK], [0; BLOCK], [1; BLOCK]);
    for Slab { first_row, rows, columns } in slabs {
        let piece = columns[column];
        for start in (0..*rows).step_by(BLOCK) {
            let values = &mut values[..BLOCK.min(rows - start)];
            piece.read(start, values);
            for (key, &value) in keys.iter_mut().zip(&*values) {
                *key = if value.is_nan() { SKIPPED } else { key_of(value) };
            }
            if let Some(row_weights) = row_weights {
                for ((key, weight), &row_weight) in
                    keys.iter_mut().zip(&mut weights).zip(&row_weights[first_row + start..])
                {
                    *weight = row_weight as u32;
                    *key = if *weight == 0 { SKIPPED } else { *key };
                }
            }
            for (&key, &weight) in keys[..values.len()].iter().zip(&weights) {
                if let Some(cell) = finder.cell_of(key) {
                    cells[cell].add(key, weight.into());
                }
            }
        }
    }
}

/// Finds a key's range from its leading bits, which nearly always leave just one to try.
struct RangeFinder<'a> {
    ranges: &'a [KeyRange],
    /// For each value of the leading bits, the first range that does not end below them.
    first_range: Vec<u32>,
}

impl<'a> RangeFinder<'a> {
    fn new(ranges: &'a [KeyRange]) -> Self {
        let mut first_range = Vec::with_capacity((1 << (u64::BITS - FIRST_SHIFT)) + 1);
        for (index, range) in ranges.iter().enumerate() {
            first_range.resize((range.last >> FIRST_SHIFT) as usize + 1, index as u32);
        }
        first_range.resize((1 << (u64::BITS - FIRST_SHIFT)) + 1, ranges.len() as u32 - 1);
        RangeFinder { ranges, first_range }
    }

    #[inline(always)]
    fn cell_of(&self, key: u64) -> Option<usize> {
        let leading = (key >> FIRST_SHIFT) as usize;
        let mut index = self.first_range[leading] as usize;
        if key > self.ranges[index].last {
            let candidates = &self.ranges[index..self.first_range[leading + 1] as usize];
            index += candidates.partition_point(|range| range.last < key);
        }
        let range = &self.ranges[index];
        let inside = key.wrapping_sub(range.start) <= range.last - range.start && key != SKIPPED;
        inside.then(|| range.first_cell as usize + ((key - range.start) >> range.shift) as usize)
    }
}

//! Reads a few features of every row, whichever way each is held.

use rayon::prelude::*;

use super::{Entry, RawTable, Slab};
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};

const BLOCK_VALUES: usize = 1 << 16;

impl RawTable {
    /// Has `fill` write each block of rows' part of `results`, which has `width` for each row. It gets the values
    /// of `features`, one after another. `absent` gives the value of a feature in a row that has no entry.
    pub fn map_blocks<T: Send>(
        &self,
        features: &[usize],
        absent: impl Fn(usize) -> f64 + Sync,
        (mut results, width): (&mut [T], usize),
        budget: &Budget,
        fill: impl Fn(&mut [f64], &mut [T]) + Sync,
    ) -> Result<()> {
        let dense = (0..features.len())
            .filter_map(|place| Some((place, self.dense_column_of(features[place] as u32)?)));
        let (places, columns): (Vec<usize>, Vec<usize>) = dense.unzip();
        let (entries, block_rows) =
            (self.entries_of(features, budget)?, BLOCK_VALUES.div_ceil(features.len().max(1)).min(1024));
        let mut visit = |slabs: &[Slab]| {
            for slab in slabs {
                let results =
                    results.split_off_mut(..slab.rows * width).expect("there are results for each row");
                results.par_chunks_mut(block_rows * width).enumerate().for_each(|(block, results)| {
                    let (start, rows) = (block * block_rows, results.len() / width);
                    let mut values: Vec<f64> = features
                        .iter()
                        .flat_map(|&feature| std::iter::repeat_n(absent(feature), rows))
                        .collect();
                    places
                        .iter()
                        .zip(&slab.columns)
                        .for_each(|(place, piece)| piece.read(start, &mut values[place * rows..][..rows]));
                    let first_row = slab.first_row + start;
                    let [first, end] = [first_row, first_row + rows]
                        .map(|row| entries.partition_point(|entry| (entry.row as usize) < row));
                    for entry in &entries[first..end] {
                        values[entry.column as usize * rows + entry.row as usize - first_row] = entry.value;
                    }
                    fill(&mut values, results);
                });
            }
            Ok(())
        };
        if columns.is_empty() {
            return visit(&[Slab { first_row: 0, rows: self.rows, columns: Vec::new() }]);
        }
        self.scan(&columns, budget, Phase::Sketch, visit)
    }

    /// The entries of some features, numbered by their places among those.
    fn entries_of(&self, features: &[usize], budget: &Budget) -> Result<Buffer<Entry>> {
        let visit = |visit: &mut dyn FnMut(Entry)| {
            self.scan_entries(budget, Phase::Sketch, |entries| {
                for entry in entries {
                    if let Ok(place) =
                        features.binary_search(&(self.features[entry.column as usize] as usize))
                    {
                        visit(Entry { column: place as u32, ..*entry });
                    }
                }
                Ok(())
            })
        };
        let mut count = 0;
        visit(&mut |_| count += 1)?;
        let mut entries = budget.zeroed(count, Phase::Sketch, "sparse values for the starting model")?;
        let mut slots = entries.iter_mut();
        visit(&mut |entry| *slots.next().expect("the entries were counted") = entry)?;
        Ok(entries)
    }
}

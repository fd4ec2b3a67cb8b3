//! Turns raw values into packed bin codes.

use emberwood_data::{Cuts, Group, LANES, RawChunk, Tile};
use emberwood_train::RowsInput;
use rayon::prelude::*;

use crate::vector::Instructions;

const BLOCK: usize = 256;
/// Searches that advance together, to overlap their loads.
const SEARCHES: usize = 8;

pub fn bin(input: RowsInput, instructions: Instructions, mut words: &mut [u32]) {
    let layout = input.layout;
    let tiles =
        layout.tiles().iter().map(|tile| (tile, words.split_off_mut(..layout.tile_words(tile).len())));
    tiles.collect::<Vec<_>>().into_par_iter().for_each(|(tile, words)| {
        let mut words = words.expect("the layout gave the length");
        let groups = layout.groups_of(tile);
        let tables: Vec<Vec<SearchTable>> = groups
            .iter()
            .map(|group| {
                group.features.iter().map(|&feature| SearchTable::new(&input.cuts[feature])).collect()
            })
            .collect();
        let chunks = input
            .raw
            .chunks()
            .iter()
            .map(|(_, chunk)| (chunk, words.split_off_mut(..chunk.rows() * tile.stride)));
        chunks.collect::<Vec<_>>().into_par_iter().for_each(|(chunk, words)| {
            let words = words.expect("the layout has room for every row");
            instructions.run(
                #[inline(always)]
                || bin_chunk(chunk, tile, groups, &tables, words),
            );
        });
    });
}

#[inline(always)]
fn bin_chunk(
    chunk: &RawChunk,
    tile: &Tile,
    groups: &[Group],
    tables: &[Vec<SearchTable>],
    words: &mut [u32],
) {
    let mut values = [0.0; BLOCK];
    for (block, words) in words.chunks_mut(BLOCK * tile.stride).enumerate() {
        let rows = words.len() / tile.stride;
        for (group, tables) in groups.iter().zip(tables) {
            let mut packed = [[0u32; BLOCK]; LANES / 2];
            for (lane, (&feature, table)) in group.features.iter().zip(tables).enumerate() {
                chunk.column(feature).read(block * BLOCK, &mut values[..rows]);
                let (word, shift) = (lane * group.bits / 32, lane * group.bits % 32);
                let runs =
                    values.as_chunks::<SEARCHES>().0.iter().zip(packed[word].as_chunks_mut::<SEARCHES>().0);
                for (values, packed) in runs.take(rows.div_ceil(SEARCHES)) {
                    packed
                        .iter_mut()
                        .zip(table.codes(values))
                        .for_each(|(packed, code)| *packed |= (code as u32) << shift);
                }
            }
            for (word, packed) in packed[..group.words()].iter().enumerate() {
                words
                    .chunks_exact_mut(tile.stride)
                    .zip(packed)
                    .for_each(|(row, &packed)| row[group.word + word] = packed);
            }
        }
    }
}

/// Thresholds as a complete binary tree in breadth-first order from index 1, padded with NaN.
struct SearchTable(Vec<f64>);

impl SearchTable {
    fn new(cuts: &Cuts) -> Self {
        let size = cuts.bins().next_power_of_two();
        let node = |index: usize| {
            let level = index.checked_ilog2()?;
            let rank = (2 * (index - (1 << level)) + 1) * (size >> (level + 1)) - 1;
            cuts.thresholds().get(rank).copied()
        };
        SearchTable((0..size).map(|index| node(index).unwrap_or(f64::NAN)).collect())
    }

    /// The number of thresholds at or below each value. NaN is above none, so it gets the missing code.
    #[inline(always)]
    fn codes(&self, values: &[f64; SEARCHES]) -> [usize; SEARCHES] {
        let mut nodes = [1; SEARCHES];
        for _ in 0..self.0.len().ilog2() {
            for (node, &value) in nodes.iter_mut().zip(values) {
                // SAFETY: after k steps a node is below 2^(k + 1), and the table has 2^steps entries.
                *node = 2 * *node + usize::from(value >= unsafe { *self.0.get_unchecked(*node) });
            }
        }
        nodes.map(|node| node - self.0.len())
    }
}

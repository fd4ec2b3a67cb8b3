//! Turns raw values into packed bin codes, a page at a time.

use emberwood_data::{Budget, Group, LANES, Page, Phase, Piece, RawTable, Result, Tile};
use emberwood_train::RowsInput;
use rayon::prelude::*;

use crate::vector::Instructions;

const BLOCK: usize = 256;
/// Searches that advance together, to overlap their loads.
const SEARCHES: usize = 8;

pub struct Binner<'a> {
    pub raw: &'a RawTable,
    pub input: RowsInput<'a>,
    pub budget: &'a Budget,
    pub instructions: Instructions,
}

impl Binner<'_> {
    pub fn bin(&self, page: &Page, mut words: &mut [u32]) -> Result<()> {
        let layout = &self.input.choices.layout;
        let tiles = &layout.tiles()[page.tiles.clone()];
        let mut unfilled: Vec<&mut [u32]> = tiles
            .iter()
            .map(|tile| words.split_off_mut(..tile.words.len()).expect("the page holds its tiles"))
            .collect();
        self.raw.scan(&layout.features_of(page), self.budget, Phase::Binning, |slabs| {
            let mut tasks = Vec::new();
            for (tile, unfilled) in tiles.iter().zip(&mut unfilled) {
                for slab in slabs {
                    let words =
                        unfilled.split_off_mut(..slab.rows * tile.stride).expect("a tile holds every row");
                    tasks.push((
                        tile,
                        &slab.columns[(tile.groups.start - page.groups.start) * LANES..],
                        words,
                    ));
                }
            }
            tasks.into_par_iter().for_each(|(tile, columns, words)| {
                self.instructions.run(
                    #[inline(always)]
                    || self.bin_rows(tile, columns, words),
                );
            });
            Ok(())
        })
    }

    /// `columns` starts with the tile's first lane.
    #[inline(always)]
    fn bin_rows(&self, tile: &Tile, columns: &[Piece], words: &mut [u32]) {
        for (block, words) in words.chunks_mut(BLOCK * tile.stride).enumerate() {
            let rows = words.len() / tile.stride;
            for (group, columns) in
                self.input.choices.layout.groups_of(tile).iter().zip(columns.chunks(LANES))
            {
                let packed = self.pack_group(group, columns, block * BLOCK, rows);
                for (word, packed) in packed[..group.words()].iter().enumerate() {
                    words
                        .chunks_exact_mut(tile.stride)
                        .zip(packed)
                        .for_each(|(row, &packed)| row[group.word + word] = packed);
                }
            }
        }
    }

    /// Each of a group's words, for a block of rows.
    #[inline(always)]
    fn pack_group(
        &self,
        group: &Group,
        columns: &[Piece],
        first_row: usize,
        rows: usize,
    ) -> [[u32; BLOCK]; LANES / 2] {
        let (mut values, mut packed) = ([0.0; BLOCK], [[0; BLOCK]; LANES / 2]);
        for (lane, (&feature, column)) in group.features.iter().zip(columns).enumerate() {
            column.read(first_row, &mut values[..rows]);
            let (thresholds, word, shift) =
                (self.input.cuts[feature].thresholds(), lane * group.bits / 32, lane * group.bits % 32);
            let runs =
                values.as_chunks::<SEARCHES>().0.iter().zip(packed[word].as_chunks_mut::<SEARCHES>().0);
            for (values, packed) in runs.take(rows.div_ceil(SEARCHES)) {
                packed
                    .iter_mut()
                    .zip(codes(thresholds, values))
                    .for_each(|(packed, code)| *packed |= (code as u32) << shift);
            }
        }
        packed
    }
}

/// The number of thresholds at or below each value. NaN is above none, so it gets the missing code.
///
/// It stays out of line because its vectorised form, with a load for each lane, is twice as slow.
#[inline(never)]
fn codes(thresholds: &[f64], values: &[f64; SEARCHES]) -> [usize; SEARCHES] {
    let (mut codes, mut candidates) = ([0; SEARCHES], thresholds.len() + 1);
    while candidates > 1 {
        let half = candidates / 2;
        for (code, &value) in codes.iter_mut().zip(values) {
            // SAFETY: `code + candidates` never exceeds the number of thresholds plus one.
            let threshold = unsafe { *thresholds.get_unchecked(*code + half - 1) };
            *code = std::hint::select_unpredictable(value >= threshold, *code + half, *code);
        }
        candidates -= half;
    }
    codes
}

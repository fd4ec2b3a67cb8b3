//! Turns raw values into packed bin codes, a page at a time.

use emberwood_data::{
    Budget, Buffer, CODE_BLOCK, Group, HUGE_PAGE_BYTES, Instructions, LANES, Page, Phase, Piece, RawTable,
    Result, Slab, Tile,
};
use emberwood_train::{Choices, Residence, RowsInput};
use rayon::prelude::*;

/// Raw bytes that each thread gets at a time, when they are freed as they are binned.
const STEP_BYTES: usize = 4 << 20;
const PURPOSE: &str = "bin codes";

pub struct Binner<'a> {
    pub input: RowsInput<'a>,
    pub budget: &'a Budget,
    pub instructions: Instructions,
}

/// How far the memory of the codes can be ahead of the raw values that have been freed for it.
pub fn head_start(choices: &Choices) -> usize {
    let layout = &choices.layout;
    match choices.residence {
        // Both ends of each tile may be in huge pages, which the system provides whole.
        Residence::Resident if !layout.has_sparse() => {
            choices.codes_bytes().min(2 * layout.tiles().len() * HUGE_PAGE_BYTES)
        }
        Residence::Resident => choices.codes_bytes(),
        Residence::Host | Residence::Disk => choices.store_bytes(),
    }
}

impl Binner<'_> {
    /// Bins the one page that there is, and frees the raw values as it goes.
    pub fn bin_resident(&self, raw: &mut RawTable) -> Result<Buffer<u32>> {
        let (choices, budget, phase) = (self.input.choices, self.budget, Phase::Binning);
        let (layout, page) = (&choices.layout, &choices.layout.pages()[0]);
        let (columns, ahead) = (layout.dense_columns_of(page), head_start(choices));
        let mut words = budget.partly_counted(layout.words(), ahead, phase, PURPOSE)?;
        let (mut rows, mut counted) = (0, ahead);
        loop {
            let step = (STEP_BYTES * rayon::current_num_threads()).min(budget.working_room() / 4);
            let (chunks, mut slabs) = (raw.take_rows(step, budget, phase)?, Vec::new());
            if chunks.is_empty() {
                break;
            }
            for chunk in &chunks {
                slabs.push(chunk.slab(rows, &columns));
                rows += chunk.rows();
            }
            let needed =
                choices.codes_bytes().min(ahead + rows * choices.codes_bytes().div_ceil(layout.rows()));
            raw.make_room((needed - counted) as u64 + raw.min_scan_bytes(), budget)?;
            words.count(needed, phase, PURPOSE)?;
            counted = needed;
            self.bin_slabs(page, &slabs, &mut words);
        }
        self.bin_sparse(raw, page, &mut words).map(|()| words)
    }

    pub fn bin_page(&self, raw: &RawTable, page: &Page, words: &mut [u32]) -> Result<()> {
        raw.scan(&self.input.choices.layout.dense_columns_of(page), self.budget, Phase::Binning, |slabs| {
            self.bin_slabs(page, slabs, words);
            Ok(())
        })?;
        self.bin_sparse(raw, page, words)
    }

    fn bin_sparse(&self, raw: &RawTable, page: &Page, words: &mut [u32]) -> Result<()> {
        let layout = &self.input.choices.layout;
        let [_, tiles] = layout.tiles_of(page);
        let Some(first) = layout.tiles()[tiles.clone()].first() else { return Ok(()) };
        layout.fill_sparse(tiles, &mut words[first.words.start..], raw, self.input.binning, self.budget)
    }

    /// The slabs hold neighbouring rows of the page's dense columns.
    fn bin_slabs(&self, page: &Page, slabs: &[Slab], mut words: &mut [u32]) {
        let (layout, mut tasks) = (&self.input.choices.layout, Vec::new());
        let [tiles, _] = layout.tiles_of(page);
        for tile in &layout.tiles()[tiles] {
            let tile_words = words.split_off_mut(..tile.words.len()).expect("the page holds its tiles");
            let mut unfilled = &mut tile_words[slabs[0].first_row * tile.stride..];
            for slab in slabs {
                let words =
                    unfilled.split_off_mut(..slab.rows * tile.stride).expect("a tile holds every row");
                tasks.push((tile, &slab.columns[(tile.groups.start - page.groups.start) * LANES..], words));
            }
        }
        tasks.into_par_iter().for_each(|(tile, columns, words)| {
            self.instructions.run(
                #[inline(always)]
                || self.bin_rows(tile, columns, words),
            );
        });
    }

    /// `columns` starts with the tile's first lane.
    #[inline(always)]
    fn bin_rows(&self, tile: &Tile, columns: &[Piece], words: &mut [u32]) {
        for (block, words) in words.chunks_mut(CODE_BLOCK * tile.stride).enumerate() {
            let rows = block * CODE_BLOCK..block * CODE_BLOCK + words.len() / tile.stride;
            for (group, columns) in
                self.input.choices.layout.groups_of(tile).iter().zip(columns.chunks(LANES))
            {
                let packed = self.pack_group(group, columns, rows.clone());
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
        pieces: &[Piece],
        rows: std::ops::Range<usize>,
    ) -> [[u32; CODE_BLOCK]; LANES / 2] {
        let (mut codes, mut packed) = ([0; CODE_BLOCK], [[0; CODE_BLOCK]; LANES / 2]);
        for (lane, (&column, piece)) in group.columns.iter().zip(pieces).enumerate() {
            self.input.binning.codes(column as usize, piece.slice(rows.clone()), &mut codes);
            let (word, shift) = (lane * group.bits / 32, lane * group.bits % 32);
            packed[word].iter_mut().zip(&codes).for_each(|(packed, code)| *packed |= code << shift);
        }
        packed
    }
}

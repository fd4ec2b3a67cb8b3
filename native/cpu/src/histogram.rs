//! Adds a node's rows to the histogram of one tile.
//!
//! A cell is one 64-bit integer that holds both sums, so a value costs one addition to memory. A group's
//! cells fit in the first-level cache, so rows are gathered a block at a time and swept once for each group.

use bytemuck::{Pod, Zeroable};
use emberwood_data::{BinLayout, Budget, Buffer, Group, LANES, Phase, Result, TILE_WORDS, Tile};
use emberwood_train::Scales;

use crate::gradients::{TOO_LARGE, coarse};
use crate::route::Entry;
use crate::vector::prefetch;

const BLOCK_ROWS: usize = 1024;
/// 16-bit values cannot overflow the halves of a cell in this many rows.
const BLOCKS_PER_FLUSH: usize = 65_536 / BLOCK_ROWS;
const PREFETCH_ROWS: usize = 16;

/// One bin of a group. The sums are whole numbers below 2^51, which doubles add exactly.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Bin {
    pub gradient: [f64; LANES],
    pub hessian: [f64; LANES],
}

impl Bin {
    #[inline(always)]
    pub fn combine(&mut self, other: &Bin, operation: impl Fn(f64, f64) -> f64) {
        for lane in 0..LANES {
            self.gradient[lane] = operation(self.gradient[lane], other.gradient[lane]);
            self.hessian[lane] = operation(self.hessian[lane], other.hessian[lane]);
        }
    }
}

/// What a histogram is built from.
#[derive(Clone, Copy)]
pub struct TileRows<'a> {
    pub tile: &'a Tile,
    pub groups: &'a [Group],
    pub codes: &'a [u32],
    pub derivatives: [&'a [f32]; 2],
    pub scales: &'a Scales,
}

/// One thread's working memory.
pub struct Accumulator {
    /// All zeros between builds.
    cells: Buffer<[u64; LANES]>,
    entries: [Vec<Entry>; 2],
    codes: Buffer<[u32; TILE_WORDS]>,
    addends: Buffer<u64>,
    large_rows: Vec<u32>,
}

impl Accumulator {
    pub fn new(layout: &BinLayout, budget: &Budget) -> Result<Accumulator> {
        let purpose = "a thread's histogram";
        Ok(Accumulator {
            cells: budget.zeroed(layout.max_tile_bins(), Phase::Setup, purpose)?,
            entries: [Vec::with_capacity(BLOCK_ROWS), Vec::with_capacity(BLOCK_ROWS)],
            codes: budget.zeroed(BLOCK_ROWS, Phase::Setup, purpose)?,
            addends: budget.zeroed(BLOCK_ROWS, Phase::Setup, purpose)?,
            large_rows: Vec::new(),
        })
    }

    /// Overwrites `histogram` with the sums of the listed rows.
    #[inline(always)]
    pub fn build<'a>(
        &mut self,
        rows: TileRows,
        lists: impl Iterator<Item = &'a [Entry]>,
        histogram: &mut [Bin],
    ) {
        let mut blocks = Blocks { lists, list: &[] };
        blocks.next_into(&mut self.entries[0]);
        let mut is_first = true;
        while is_first || !self.entries[0].is_empty() {
            for _ in 0..BLOCKS_PER_FLUSH {
                if self.entries[0].is_empty() {
                    break;
                }
                blocks.next_into(&mut self.entries[1]);
                self.gather(rows);
                self.sweep(rows);
                self.entries.swap(0, 1);
            }
            self.flush(histogram, is_first);
            self.add_large_rows(rows, histogram);
            is_first = false;
        }
    }

    #[inline(always)]
    fn gather(&mut self, rows: TileRows) {
        let (entries, stride) = (&self.entries[0], rows.tile.stride);
        for (index, ((entry, codes), addend)) in
            entries.iter().zip(&mut *self.codes).zip(&mut *self.addends).enumerate()
        {
            if let Some(ahead) = entries.get(index + PREFETCH_ROWS) {
                prefetch(rows.codes.as_ptr().wrapping_add(ahead.row as usize * stride));
            }
            codes.copy_from_slice(&rows.codes[entry.row as usize * stride..][..TILE_WORDS]);
            *addend =
                ((i64::from(entry.packed as i32 >> 16) << 32) + i64::from(entry.packed & 0xFFFF)) as u64;
            if entry.packed == TOO_LARGE {
                *addend = 0;
                self.large_rows.push(entry.row);
            }
        }
    }

    #[inline(always)]
    fn sweep(&mut self, rows: TileRows) {
        let count = self.entries[0].len();
        let (codes, addends) = (&self.codes[..count], &self.addends[..count]);
        // The next block's rows load while this one is added up, each sweep fetching its share.
        let mut upcoming = self.entries[1].chunks(self.entries[1].len().div_ceil(rows.groups.len()).max(1));
        for group in rows.groups {
            let cells = &mut self.cells[group.first_bin - rows.tile.bins.start..][..group.bins];
            let sweep =
                Sweep { codes, addends, word: group.word, upcoming: upcoming.next().unwrap_or(&[]), rows };
            match (group.bits, group.features.len() > LANES / 2) {
                (4, _) => sweep.run::<4, LANES>(cells),
                (8, true) => sweep.run::<8, LANES>(cells),
                (8, false) => sweep.run::<8, { LANES / 2 }>(cells),
                _ => sweep.run::<16, LANES>(cells),
            }
        }
    }

    #[inline(always)]
    fn flush(&mut self, histogram: &mut [Bin], overwrite: bool) {
        const TWO_TO_52: f64 = (1u64 << 52) as f64;
        // A 32-bit integer placed in the mantissa of 2^52 converts with one vector subtraction.
        let unsigned = |half: u64| f64::from_bits(half | TWO_TO_52.to_bits());
        for (bin, cells) in histogram.iter_mut().zip(&mut *self.cells) {
            let mut sums = Bin::zeroed();
            for (lane, cell) in std::mem::take(cells).into_iter().enumerate() {
                sums.gradient[lane] = unsigned((cell >> 32) ^ (1 << 31)) - (TWO_TO_52 + (1u64 << 31) as f64);
                sums.hessian[lane] = unsigned(cell & 0xFFFF_FFFF) - TWO_TO_52;
            }
            if overwrite { *bin = sums } else { bin.combine(&sums, |sum, more| sum + more) }
        }
    }

    #[inline(always)]
    fn add_large_rows(&mut self, rows: TileRows, histogram: &mut [Bin]) {
        for row in self.large_rows.drain(..).map(|row| row as usize) {
            let [gradient, hessian] =
                coarse([rows.derivatives[0][row], rows.derivatives[1][row]], rows.scales);
            for group in rows.groups {
                let words = &rows.codes[row * rows.tile.stride + group.word..];
                for lane in 0..group.features.len() {
                    let bin = &mut histogram
                        [group.first_bin - rows.tile.bins.start + code(words, group.bits, lane)];
                    bin.gradient[lane] += f64::from(gradient);
                    bin.hessian[lane] += f64::from(hessian);
                }
            }
        }
    }
}

#[inline(always)]
fn code(words: &[u32], bits: usize, lane: usize) -> usize {
    (words[lane * bits / 32] >> (lane * bits % 32)) as usize & ((1 << bits) - 1)
}

struct Sweep<'a> {
    codes: &'a [[u32; TILE_WORDS]],
    addends: &'a [u64],
    word: usize,
    upcoming: &'a [Entry],
    rows: TileRows<'a>,
}

impl Sweep<'_> {
    #[inline(always)]
    fn run<const BITS: usize, const USED: usize>(&self, cells: &mut [[u64; LANES]]) {
        let word = self.word.min(TILE_WORDS - BITS * LANES / 32);
        let mut add = |codes: &[u32; TILE_WORDS], addend: u64| {
            let words = &codes[word..][..BITS * LANES / 32];
            let bins: [usize; USED] = std::array::from_fn(|lane| code(words, BITS, lane));
            for (lane, bin) in bins.into_iter().enumerate() {
                debug_assert!(bin < cells.len());
                // SAFETY: binning writes only codes below the feature's bins, and the group has the most bins.
                let cell = unsafe { &mut cells.get_unchecked_mut(bin)[lane] };
                *cell = cell.wrapping_add(addend);
            }
        };
        let fetching = self.upcoming.len().min(self.codes.len());
        for ((codes, &addend), entry) in self.codes.iter().zip(self.addends).zip(self.upcoming) {
            prefetch(self.rows.codes.as_ptr().wrapping_add(entry.row as usize * self.rows.tile.stride));
            add(codes, addend);
        }
        self.codes[fetching..]
            .iter()
            .zip(&self.addends[fetching..])
            .for_each(|(codes, &addend)| add(codes, addend));
    }
}

/// Cuts a run of lists into full blocks.
struct Blocks<'a, Lists> {
    lists: Lists,
    list: &'a [Entry],
}

impl<'a, Lists: Iterator<Item = &'a [Entry]>> Blocks<'a, Lists> {
    fn next_into(&mut self, block: &mut Vec<Entry>) {
        block.clear();
        loop {
            let (taken, rest) = self.list.split_at(self.list.len().min(BLOCK_ROWS - block.len()));
            block.extend_from_slice(taken);
            self.list = rest;
            if block.len() == BLOCK_ROWS {
                return;
            }
            let Some(list) = self.lists.next() else { return };
            self.list = list;
        }
    }
}

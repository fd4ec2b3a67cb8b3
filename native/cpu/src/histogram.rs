//! Adds a node's rows to the histogram of one tile.
//!
//! A cell is one 64-bit integer that holds both sums, so a value costs one addition to memory. A group's
//! cells fit in the first-level cache, so rows are gathered a block at a time and swept once for each group.

use bytemuck::{Pod, Zeroable};
use emberwood_data::{Budget, Buffer, Group, LANES, Phase, Result, TILE_WORDS, Tile};
use emberwood_train::{Bin, Draw, Scales};

use crate::gradients::{TOO_LARGE, coarse};
use crate::prefetch::prefetch;

pub const BLOCK_ROWS: usize = 1024;
/// 16-bit values cannot overflow the halves of a cell in this many rows.
const BLOCKS_PER_FLUSH: usize = 65_536 / BLOCK_ROWS;
const STAGE_AHEAD_ROWS: usize = 6;

/// What a histogram is built from.
#[derive(Clone, Copy)]
pub struct TileRows<'a> {
    pub tile: &'a Tile,
    /// A copy of the tile's, which hot loops can keep in a register.
    pub stride: usize,
    pub groups: &'a [Group],
    pub codes: &'a [u32],
    pub derivatives: [&'a [f32]; 2],
    pub scales: &'a Scales,
    /// The features that the tree may use. The others' cells may hold anything.
    pub features: Draw,
}

impl TileRows<'_> {
    #[inline(always)]
    pub fn address_of(&self, row: usize) -> *const u32 {
        self.codes.as_ptr().wrapping_add(row * self.stride)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StagedRow {
    codes: [u32; TILE_WORDS],
    addend: u64,
}

/// The memory behind a thread's [`Accumulator`]s, in two allocations so that it gets huge pages.
/// The cells are all zero between uses.
pub struct AccumulatorMemory {
    cells: Buffer<[u64; LANES]>,
    blocks: Buffer<[StagedRow; BLOCK_ROWS]>,
}

impl AccumulatorMemory {
    pub fn new(count: usize, bins: usize, budget: &Budget) -> Result<Self> {
        let purpose = "a thread's histograms";
        let cells = budget.zeroed(count * bins.max(1), Phase::Setup, purpose)?;
        Ok(AccumulatorMemory { cells, blocks: budget.zeroed(count, Phase::Setup, purpose)? })
    }

    pub fn bytes_each(bins: usize) -> usize {
        bins.max(1) * size_of::<[u64; LANES]>() + BLOCK_ROWS * size_of::<StagedRow>()
    }

    pub fn start(&mut self) -> impl Iterator<Item = Accumulator<'_>> {
        let bins = self.cells.len() / self.blocks.len();
        let parts = self.cells.chunks_mut(bins).zip(&mut *self.blocks);
        parts.map(|(cells, block)| Accumulator { cells, block, staged: 0, blocks: 0, large_rows: Vec::new() })
    }
}

/// Stage rows until the block is full, then sweep it. Flush when the cells are full, and at the end.
pub struct Accumulator<'a> {
    cells: &'a mut [[u64; LANES]],
    block: &'a mut [StagedRow; BLOCK_ROWS],
    staged: usize,
    blocks: usize,
    large_rows: Vec<u32>,
}

impl Accumulator<'_> {
    #[inline(always)]
    pub fn cells_are_full(&self) -> bool {
        self.blocks == BLOCKS_PER_FLUSH
    }

    pub fn is_empty(&self) -> bool {
        self.staged == 0 && self.blocks == 0
    }

    /// Returns whether the block is now full.
    #[inline(always)]
    pub fn stage(&mut self, rows: &TileRows, row: u32, packed: u32) -> bool {
        let staged = self.staged;
        self.staged = staged + 1;
        // With many accumulators the hardware cannot follow them all, and stores would wait for their lines.
        prefetch(self.block.as_ptr().wrapping_add(staged + STAGE_AHEAD_ROWS));
        let slot = &mut self.block[staged % BLOCK_ROWS];
        slot.codes.copy_from_slice(&rows.codes[row as usize * rows.stride..][..TILE_WORDS]);
        slot.addend = ((i64::from(packed as i32 >> 16) << 32) + i64::from(packed & 0xFFFF)) as u64;
        if packed == TOO_LARGE {
            slot.addend = 0;
            set_aside(&mut self.large_rows, row);
        }
        staged + 1 == BLOCK_ROWS
    }

    /// Adds the staged rows to the cells. That keeps the core busy but not the memory, so it also
    /// prefetches `upcoming(0..count)`, or as many of them as there are rows in all its passes.
    #[inline(always)]
    pub fn sweep(&mut self, rows: &TileRows, count: usize, upcoming: impl Fn(usize) -> *const u32 + Copy) {
        let block = &self.block[..std::mem::take(&mut self.staged)];
        let share = count.div_ceil(rows.groups.len()).min(block.len());
        for (index, group) in rows.groups.iter().enumerate() {
            let cells = &mut self.cells[group.first_bin - rows.tile.bins.start..][..group.bins];
            let sweep = Sweep {
                block,
                word: group.word,
                fetches: count.min(index * share)..count.min((index + 1) * share),
            };
            let (mut lanes, mut used) = ([0; LANES], 0);
            for lane in (0..group.lanes).filter(|&lane| rows.features.passes(group.features[lane])) {
                (lanes[used], used) = (lane, used + 1);
            }
            match (group.bits, if used < group.lanes { used } else { LANES }) {
                (_, 0) => {}
                (4 | 8, 1..=2) => sweep.run_lanes::<2>(cells, group.bits, padded(lanes, used), upcoming),
                (4 | 8, 3..=4) => sweep.run_lanes::<4>(cells, group.bits, padded(lanes, used), upcoming),
                (4 | 8, 5..=6) => sweep.run_lanes::<6>(cells, group.bits, padded(lanes, used), upcoming),
                (4, _) => sweep.run::<4, LANES>(cells, upcoming),
                (8, _) if group.lanes > LANES / 2 => sweep.run::<8, LANES>(cells, upcoming),
                (8, _) => sweep.run::<8, { LANES / 2 }>(cells, upcoming),
                _ => sweep.run::<16, LANES>(cells, upcoming),
            }
        }
        self.blocks += 1;
    }

    /// Moves the swept rows' sums into `histogram`, or onto it.
    #[inline(always)]
    pub fn flush(&mut self, rows: &TileRows, histogram: &mut [Bin], overwrite: bool) {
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
        self.add_large_rows(rows, histogram);
        self.blocks = 0;
    }

    #[inline(always)]
    fn add_large_rows(&mut self, rows: &TileRows, histogram: &mut [Bin]) {
        for row in self.large_rows.drain(..).map(|row| row as usize) {
            let [gradient, hessian] =
                coarse([rows.derivatives[0][row], rows.derivatives[1][row]], rows.scales);
            for group in rows.groups {
                let words = &rows.codes[row * rows.stride + group.word..];
                for lane in 0..group.lanes {
                    let bin = &mut histogram
                        [group.first_bin - rows.tile.bins.start + code(words, group.bits, lane)];
                    bin.gradient[lane] += f64::from(gradient);
                    bin.hessian[lane] += f64::from(hessian);
                }
            }
        }
    }
}

/// Out of line, so that the hot loop need not save its registers for a call that it seldom makes.
#[cold]
#[inline(never)]
fn set_aside(large_rows: &mut Vec<u32>, row: u32) {
    large_rows.push(row);
}

#[inline(always)]
fn code(words: &[u32], bits: usize, lane: usize) -> usize {
    (words[lane * bits / 32] >> (lane * bits % 32)) as usize & ((1 << bits) - 1)
}

#[inline(always)]
fn add_to(cells: &mut [[u64; LANES]], bin: usize, lane: usize, addend: u64) {
    debug_assert!(bin < cells.len());
    // SAFETY: binning writes only codes below the feature's bins, and the group has the most bins.
    let cell = unsafe { &mut cells.get_unchecked_mut(bin)[lane] };
    *cell = cell.wrapping_add(addend);
}

/// The first `used` lanes, and an unused one if that makes their count even.
#[inline(always)]
fn padded<const COUNT: usize>(lanes: [usize; LANES], used: usize) -> [usize; COUNT] {
    let unused = (0..LANES).find(|lane| !lanes[..used].contains(lane)).unwrap_or(0);
    std::array::from_fn(|place| if place < used { lanes[place] } else { unused })
}

struct Sweep<'a> {
    block: &'a [StagedRow],
    word: usize,
    fetches: std::ops::Range<usize>,
}

impl Sweep<'_> {
    #[inline(always)]
    fn run<const BITS: usize, const USED: usize>(
        self,
        cells: &mut [[u64; LANES]],
        upcoming: impl Fn(usize) -> *const u32,
    ) {
        let word = self.word.min(TILE_WORDS - BITS * LANES / 32);
        let load = |row: &StagedRow| {
            let mut words = [0; LANES / 2];
            words[..BITS * LANES / 32].copy_from_slice(&row.codes[word..][..BITS * LANES / 32]);
            (words, row.addend)
        };
        self.each_row(
            upcoming,
            load,
            #[inline(always)]
            |(words, addend)| {
                for lane in 0..USED {
                    add_to(cells, code(&words, BITS, lane), lane, addend);
                }
            },
        );
    }

    /// The same for some lanes of a group whose codes take at most 64 bits.
    #[inline(always)]
    fn run_lanes<const COUNT: usize>(
        self,
        cells: &mut [[u64; LANES]],
        bits: usize,
        lanes: [usize; COUNT],
        upcoming: impl Fn(usize) -> *const u32,
    ) {
        let (word, mask) = (self.word.min(TILE_WORDS - 2), (1 << bits) - 1);
        let shifts = lanes.map(|lane| (self.word - word) * 32 + lane * bits);
        let load =
            |row: &StagedRow| (u64::from(row.codes[word]) | u64::from(row.codes[word + 1]) << 32, row.addend);
        self.each_row(
            upcoming,
            load,
            #[inline(always)]
            |(codes, addend)| {
                for (shift, lane) in shifts.iter().zip(lanes) {
                    add_to(cells, (codes >> shift) as usize & mask, lane % LANES, addend);
                }
            },
        );
    }

    /// A default row must add nothing.
    #[inline(always)]
    fn each_row<Row: Default>(
        self,
        upcoming: impl Fn(usize) -> *const u32,
        load: impl Fn(&StagedRow) -> Row,
        mut add: impl FnMut(Row),
    ) {
        // Loading each row before the last one's stores keeps the load from waiting for their addresses.
        let mut pending = Row::default();
        let (fetching, rest) = self.block.split_at(self.fetches.len());
        for (row, fetch) in fetching.iter().zip(self.fetches) {
            prefetch(upcoming(fetch));
            add(std::mem::replace(&mut pending, load(row)));
        }
        for row in rest {
            add(std::mem::replace(&mut pending, load(row)));
        }
        add(pending);
    }
}

//! A run of rows of every column, in one allocation.

use std::ops::Range;

use super::encoding::Encoding;
use super::list::Slab;
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};

/// The most rows in a chunk.
pub const CHUNK_ROWS: usize = 16_384;
const ENCODING_BITS: u32 = 4;
const PURPOSE: &str = "raw values";

/// Consecutive rows of one column.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub encoding: Encoding,
    pub bytes: &'a [u8],
}

impl<'a> Piece<'a> {
    pub fn from_f32(values: &'a [f32]) -> Self {
        Piece { encoding: Encoding::F32, bytes: bytemuck::cast_slice(values) }
    }

    #[inline]
    pub fn rows(self) -> usize {
        self.bytes.len() / self.encoding.bytes()
    }

    #[inline]
    pub fn slice(self, rows: Range<usize>) -> Self {
        let width = self.encoding.bytes();
        Piece { bytes: &self.bytes[rows.start * width..rows.end * width], ..self }
    }

    /// Fills `values` from row `first` on.
    #[inline(always)]
    pub fn read(self, first: usize, values: &mut [f64]) {
        self.encoding.read(self.slice(first..first + values.len()).bytes, values);
    }

    pub fn to_vec(self) -> Vec<f64> {
        let mut values = vec![0.0; self.rows()];
        self.read(0, &mut values);
        values
    }
}

/// Where each column lies among a chunk's words. It stays in memory when they go to disk.
pub(super) struct Directory {
    pub rows: usize,
    /// Each column's first word, above its encoding.
    entries: Buffer<u32>,
}

impl Directory {
    fn entry(first_word: usize, encoding: Encoding) -> u32 {
        assert!(first_word < 1 << (u32::BITS - ENCODING_BITS));
        (first_word as u32) << ENCODING_BITS | encoding as u32
    }

    fn encoding(&self, column: usize) -> Encoding {
        Encoding::ALL[self.entries[column] as usize % (1 << ENCODING_BITS)]
    }

    pub fn words(&self) -> usize {
        self.entries.len().checked_sub(1).map_or(0, |last| self.words_of(last).end)
    }

    pub fn words_of(&self, column: usize) -> Range<usize> {
        let start = (self.entries[column] >> ENCODING_BITS) as usize;
        start..start + (self.rows * self.encoding(column).bytes()).div_ceil(size_of::<u64>())
    }

    /// The column whose values are at the start of `words`.
    pub fn piece<'a>(&self, column: usize, words: &'a [u64]) -> Piece<'a> {
        Piece { encoding: self.encoding(column), bytes: bytemuck::cast_slice(words) }.slice(0..self.rows)
    }
}

pub struct RawChunk {
    pub(super) directory: Directory,
    pub(super) words: Buffer<u64>,
}

impl RawChunk {
    /// Takes columns as they are encoded. Their bytes need no alignment.
    pub(crate) fn copy_of(rows: usize, pieces: &[Piece], budget: &Budget, phase: Phase) -> Result<RawChunk> {
        let (mut entries, mut used) = (budget.zeroed(pieces.len(), phase, PURPOSE)?, 0);
        for (entry, piece) in entries.iter_mut().zip(pieces) {
            *entry = Directory::entry(used, piece.encoding);
            used += piece.bytes.len().div_ceil(size_of::<u64>());
        }
        let (directory, mut words) = (Directory { rows, entries }, budget.committed(used, phase, PURPOSE)?);
        for (column, piece) in pieces.iter().enumerate() {
            bytemuck::cast_slice_mut(&mut words[directory.words_of(column)])[..piece.bytes.len()]
                .copy_from_slice(piece.bytes);
        }
        Ok(RawChunk { directory, words })
    }

    pub fn slab(&self, first_row: usize, columns: &[usize]) -> Slab<'_> {
        Slab {
            first_row,
            rows: self.rows(),
            columns: columns.iter().map(|&column| self.column(column)).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.directory.rows
    }

    pub fn column(&self, index: usize) -> Piece<'_> {
        self.directory.piece(index, &self.words[self.directory.words_of(index)])
    }
}

/// Makes chunks. It keeps its staging memory from one to the next.
pub(crate) struct ChunkWriter {
    entries: Vec<u32>,
    staging: Buffer<u64>,
    used: usize,
}

impl ChunkWriter {
    pub fn new(max_values: usize, budget: &Budget, phase: Phase) -> Result<Self> {
        Ok(ChunkWriter {
            entries: Vec::new(),
            staging: budget.zeroed(max_values, phase, "a batch in transit")?,
            used: 0,
        })
    }

    pub fn add_column(&mut self, values: &[f64]) {
        let encoding = Encoding::narrowest(values);
        let bytes = values.len() * encoding.bytes();
        encoding.write(values, &mut bytemuck::cast_slice_mut(&mut self.staging[self.used..])[..bytes]);
        self.entries.push(Directory::entry(self.used, encoding));
        self.used += bytes.div_ceil(size_of::<u64>());
    }

    /// Moves the columns added so far, each of `rows` values, into a chunk of their exact size.
    pub fn finish(&mut self, rows: usize, budget: &Budget, phase: Phase) -> Result<RawChunk> {
        let (entries, used) = (std::mem::take(&mut self.entries), std::mem::take(&mut self.used));
        let directory = Directory { rows, entries: budget.copy_of(&entries, phase, PURPOSE)? };
        Ok(RawChunk { directory, words: budget.copy_of(&self.staging[..used], phase, PURPOSE)? })
    }
}

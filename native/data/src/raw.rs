//! Values that wait for the cuts, column by column, each in its narrowest lossless width.

use std::ops::Range;

use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};

/// The most rows in a chunk.
pub const CHUNK_ROWS: usize = 16_384;

/// How a run of values is stored. Missing values are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Encoding {
    F32,
    F64,
}

impl Encoding {
    pub fn bytes(self) -> usize {
        match self {
            Encoding::F32 => 4,
            Encoding::F64 => 8,
        }
    }

    fn narrowest(values: &[f64]) -> Encoding {
        // No early exit, so that the loop is vectorised.
        let lossless = values
            .iter()
            .fold(true, |so_far, &value| so_far & ((f64::from(value as f32) == value) | value.is_nan()));
        if lossless { Encoding::F32 } else { Encoding::F64 }
    }

    fn write(self, values: &[f64], bytes: &mut [u8]) {
        match self {
            Encoding::F32 => {
                let narrow: &mut [f32] = bytemuck::cast_slice_mut(bytes);
                narrow.iter_mut().zip(values).for_each(|(narrow, &value)| *narrow = value as f32);
            }
            Encoding::F64 => bytes.copy_from_slice(bytemuck::cast_slice(values)),
        }
    }
}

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

    pub fn rows(self) -> usize {
        self.bytes.len() / self.encoding.bytes()
    }

    pub fn slice(self, rows: Range<usize>) -> Self {
        let width = self.encoding.bytes();
        Piece { bytes: &self.bytes[rows.start * width..rows.end * width], ..self }
    }

    /// Fills `values` from row `first` on.
    #[inline(always)]
    pub fn read(self, first: usize, values: &mut [f64]) {
        let bytes = self.slice(first..first + values.len()).bytes;
        match self.encoding {
            Encoding::F32 => {
                let narrow: &[f32] = bytemuck::cast_slice(bytes);
                values.iter_mut().zip(narrow).for_each(|(value, &narrow)| *value = narrow.into());
            }
            Encoding::F64 => values.copy_from_slice(bytemuck::cast_slice(bytes)),
        }
    }

    pub fn to_vec(self) -> Vec<f64> {
        let mut values = vec![0.0; self.rows()];
        self.read(0, &mut values);
        values
    }
}

/// Up to [`CHUNK_ROWS`] rows of every column, in one allocation.
pub struct RawChunk {
    rows: usize,
    columns: Vec<(Encoding, u32)>,
    words: Buffer<u64>,
}

impl RawChunk {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn column(&self, index: usize) -> Piece<'_> {
        let (encoding, word) = self.columns[index];
        let bytes: &[u8] = bytemuck::cast_slice(&self.words[word as usize..]);
        Piece { encoding, bytes: &bytes[..self.rows * encoding.bytes()] }
    }
}

/// Makes chunks. It keeps its staging memory from one to the next.
pub(crate) struct ChunkWriter {
    columns: Vec<(Encoding, u32)>,
    staging: Buffer<u64>,
    used: usize,
}

impl ChunkWriter {
    pub fn new(max_values: usize, budget: &Budget, phase: Phase) -> Result<Self> {
        Ok(ChunkWriter {
            columns: Vec::new(),
            staging: budget.zeroed(max_values, phase, "a batch in transit")?,
            used: 0,
        })
    }

    pub fn add_column(&mut self, values: &[f64]) {
        let encoding = Encoding::narrowest(values);
        let bytes = values.len() * encoding.bytes();
        encoding.write(values, &mut bytemuck::cast_slice_mut(&mut self.staging[self.used..])[..bytes]);
        self.columns.push((encoding, self.used as u32));
        self.used += bytes.div_ceil(size_of::<u64>());
    }

    /// Moves the columns added so far, each of `rows` values, into a chunk of their exact size.
    pub fn finish(&mut self, rows: usize, budget: &Budget, phase: Phase) -> Result<RawChunk> {
        let (columns, used) = (std::mem::take(&mut self.columns), std::mem::take(&mut self.used));
        let mut words = budget.zeroed(used, phase, "raw values")?;
        words.copy_from_slice(&self.staging[..used]);
        Ok(RawChunk { rows, columns, words })
    }
}

#[derive(Default)]
pub struct RawTable {
    chunks: Vec<(usize, RawChunk)>,
    rows: usize,
}

impl RawTable {
    pub fn push(&mut self, chunk: RawChunk) {
        let first_row = self.rows;
        self.rows += chunk.rows;
        self.chunks.push((first_row, chunk));
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Each chunk with the number of its first row.
    pub fn chunks(&self) -> &[(usize, RawChunk)] {
        &self.chunks
    }

    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        self.chunks.iter().flat_map(move |(_, chunk)| chunk.column(column).to_vec())
    }
}

//! Values that wait for the cuts, in memory or on disk.
//!
//! A table's columns are the features that have any value but the absent one. Dense columns come first and
//! are held column by column. Sparse ones are held as entries, in the order of their rows.

mod blocks;
mod chunk;
mod encoding;
mod entries;
mod list;
mod recode;
mod settle;
mod transpose;

pub(crate) use self::chunk::ChunkWriter;
pub use self::chunk::{CHUNK_ROWS, Piece, RawChunk};
pub use self::encoding::Encoding;
pub(crate) use self::entries::{Entry, EntryWriter};
pub use self::list::Slab;
pub(crate) use self::list::{ChunkList, StoredChunk};
pub(crate) use self::settle::SPARSE_ONE_IN;
use crate::error::{Phase, Result};
use crate::memory::Budget;
use crate::spill::Scratch;

pub struct RawTable {
    pub(crate) dense: ChunkList,
    pub(crate) entries: ChunkList,
    pub(crate) rows: usize,
    /// Each column's feature. They ascend among the dense columns, and again among the sparse ones.
    pub(crate) features: Vec<u32>,
    pub(crate) dense_columns: usize,
    /// The value of a sparse column in a row that has no entry for it: zero, or NaN if zero means missing.
    pub(crate) absent: f64,
    /// Written to files that have since been closed.
    earlier_disk_bytes: u64,
}

impl RawTable {
    pub(crate) fn new(absent: f64, scratch: &Scratch) -> RawTable {
        RawTable {
            dense: ChunkList::new(scratch),
            entries: ChunkList::new(scratch),
            rows: 0,
            features: Vec::new(),
            dense_columns: 0,
            absent,
            earlier_disk_bytes: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.features.len()
    }

    pub fn dense_columns(&self) -> usize {
        self.dense_columns
    }

    pub fn dense_column_of(&self, feature: u32) -> Option<usize> {
        self.features[..self.dense_columns].binary_search(&feature).ok()
    }

    pub fn feature_of(&self, column: usize) -> u32 {
        self.features[column]
    }

    /// The value of a feature in a row that has no entry for it.
    pub fn absent(&self) -> f64 {
        self.absent
    }

    /// The number of values in the sparse columns.
    pub fn entries(&self) -> usize {
        self.entries.rows()
    }

    pub(crate) fn is_absent(&self, value: f64) -> bool {
        value == self.absent || (value.is_nan() && self.absent.is_nan())
    }

    /// What moving everything to disk would free.
    pub fn memory_bytes(&self) -> u64 {
        self.dense.memory_bytes() + self.entries.memory_bytes()
    }

    /// All that has been written to disk.
    pub fn disk_bytes(&self) -> u64 {
        self.earlier_disk_bytes + self.dense.disk_bytes() + self.entries.disk_bytes()
    }

    /// The least memory that reading needs, should the values be on disk.
    pub fn min_scan_bytes(&self) -> u64 {
        self.dense.largest_chunk_bytes().max(self.entries.largest_chunk_bytes())
    }

    /// Moves values to disk until `bytes` are free or none is left in memory.
    pub fn make_room(&mut self, bytes: u64, budget: &Budget) -> Result<()> {
        self.dense.make_room(bytes, budget)?;
        self.entries.make_room(bytes, budget)
    }

    /// Gives back the memory and the disk of the values.
    pub fn release(&mut self) {
        drop(self.take_values());
    }

    fn take_values(&mut self) -> [ChunkList; 2] {
        self.earlier_disk_bytes = self.disk_bytes();
        [&mut self.dense, &mut self.entries]
            .map(|list| std::mem::replace(list, ChunkList::new(list.scratch())))
    }

    /// Shows `visit` the given dense columns of every row, in order, a few chunks at a time.
    pub fn scan(
        &self,
        columns: &[usize],
        budget: &Budget,
        phase: Phase,
        visit: impl FnMut(&[Slab]) -> Result<()>,
    ) -> Result<()> {
        if columns.is_empty() { Ok(()) } else { self.dense.scan(columns, budget, phase, visit) }
    }

    /// Gives up the next rows of the dense columns: about `bytes` of them, and none once all are taken.
    pub fn take_rows(&mut self, bytes: usize, budget: &Budget, phase: Phase) -> Result<Vec<RawChunk>> {
        self.dense.take_front(bytes, budget, phase)
    }
}

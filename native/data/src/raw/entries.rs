//! The values of sparse columns. A chunk of entries is a small table of rows, columns and values, so it is
//! narrowed and spilled as any other.

use bytemuck::{Pod, Zeroable};

use super::{ChunkList, ChunkWriter, Piece, RawChunk, RawTable, Slab, StoredChunk};
use crate::error::{Phase, Result};
use crate::memory::Budget;

const CHUNK_ENTRIES: usize = 8192;
const FIELDS: [usize; 3] = [0, 1, 2];

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub row: u32,
    pub column: u32,
    pub value: f64,
}

impl Entry {
    fn read(fields: &[Piece]) -> Vec<Entry> {
        let [rows, columns, values] = FIELDS.map(|field| fields[field].to_vec());
        let entry = |((row, column), value): ((f64, f64), f64)| Entry {
            row: row as u32,
            column: column as u32,
            value,
        };
        rows.into_iter().zip(columns).zip(values).map(entry).collect()
    }

    pub fn of_chunk(chunk: &RawChunk) -> Vec<Entry> {
        Entry::read(&FIELDS.map(|field| chunk.column(field)))
    }
}

/// Makes chunks for a list, without yet adding them to it.
pub(crate) struct EntryWriter<'a> {
    list: &'a ChunkList,
    budget: &'a Budget,
    staged: [Vec<f64>; 3],
    chunks: Vec<StoredChunk>,
}

impl<'a> EntryWriter<'a> {
    pub fn new(list: &'a ChunkList, budget: &'a Budget) -> Self {
        EntryWriter { list, budget, staged: Default::default(), chunks: Vec::new() }
    }

    pub fn push(&mut self, Entry { row, column, value }: Entry) -> Result<()> {
        self.staged
            .iter_mut()
            .zip([row.into(), column.into(), value])
            .for_each(|(staged, field)| staged.push(field));
        if self.staged[0].len() == CHUNK_ENTRIES { self.flush() } else { Ok(()) }
    }

    /// Adds the values of dense rows, but for those that `table` leaves out.
    pub fn push_slab(&mut self, slab: &Slab, table: &RawTable) -> Result<()> {
        for row in 0..slab.rows {
            for (piece, column) in slab.columns.iter().zip(0..) {
                let mut value = [0.0];
                piece.read(row, &mut value);
                if !table.is_absent(value[0]) {
                    self.push(Entry { row: (slab.first_row + row) as u32, column, value: value[0] })?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<StoredChunk>> {
        if !self.staged[0].is_empty() {
            self.flush()?;
        }
        Ok(self.chunks)
    }

    fn flush(&mut self) -> Result<()> {
        let entries = self.staged[0].len();
        let mut writer = ChunkWriter::new(FIELDS.len() * entries, self.budget, Phase::Ingest)?;
        for field in &mut self.staged {
            writer.add_column(field);
            field.clear();
        }
        self.chunks.push(self.list.store(writer.finish(entries, self.budget, Phase::Ingest)?, self.budget)?);
        Ok(())
    }
}

impl RawTable {
    /// Shows `visit` every entry, in the order of their rows, some thousands at a time.
    pub(crate) fn scan_entries(
        &self,
        budget: &Budget,
        phase: Phase,
        mut visit: impl FnMut(&[Entry]) -> Result<()>,
    ) -> Result<()> {
        self.entries.scan(&FIELDS, budget, phase, |slabs| {
            slabs.iter().try_for_each(|slab| visit(&Entry::read(&slab.columns)))
        })
    }

    /// Adds each column's entries to its count.
    pub(crate) fn count_entries(&self, counts: &mut [u32], budget: &Budget, phase: Phase) -> Result<()> {
        self.scan_entries(budget, phase, |entries| {
            entries.iter().for_each(|entry| counts[entry.column as usize] += 1);
            Ok(())
        })
    }

    /// How many entries each sparse column has.
    pub fn entries_by_column(&self, budget: &Budget) -> Result<Vec<u32>> {
        let mut counts = vec![0; self.columns()];
        self.count_entries(&mut counts, budget, Phase::Sketch)?;
        Ok(counts.split_off(self.dense_columns))
    }
}

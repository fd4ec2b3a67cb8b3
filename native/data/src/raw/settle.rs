//! Decides, once all rows are in, which features are dense columns, which are sparse and which are empty.
//!
//! Until then a table is all dense or, from its first sparse batch on, all entries numbered by feature.

use rayon::prelude::*;

use super::{ChunkList, ChunkWriter, Entry, EntryWriter, RawTable};
use crate::arrow::FeatureSource;
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::team::Team;

/// A batch or a feature is sparse if fewer than one value in this many is stored. An entry then costs less
/// memory and time than the codes that it stands for.
pub(crate) const SPARSE_ONE_IN: usize = 8;

impl RawTable {
    /// Turns any dense rows into entries. If that fails, the table is as it was.
    pub(crate) fn become_sparse(&mut self, width: usize, budget: &Budget) -> Result<()> {
        if self.dense.rows() == 0 {
            return Ok(());
        }
        let mut writer = EntryWriter::new(&self.entries, budget);
        self.scan(&(0..width).collect::<Vec<_>>(), budget, Phase::Ingest, |slabs| {
            slabs.iter().try_for_each(|slab| writer.push_slab(slab, self))
        })?;
        let chunks = writer.finish()?;
        let [_, entries] = self.take_values();
        self.earlier_disk_bytes -= entries.disk_bytes();
        self.entries = entries;
        self.entries.extend(chunks);
        Ok(())
    }

    /// Gives every worker the same columns. Those of `categorical` features are dense.
    pub(crate) fn settle(
        &mut self,
        width: usize,
        categorical: &[u32],
        total_rows: u64,
        team: &Team,
        budget: &Budget,
    ) -> Result<()> {
        if team.reduce(self.dense.rows() == self.rows, |one, other| one && other)? {
            (self.features, self.dense_columns) = ((0..width as u32).collect(), width);
            return Ok(());
        }
        self.become_sparse(width, budget)?;
        self.make_room(budget.target() / 3, budget)?;
        let mut by_feature: Buffer<u32> = budget.zeroed(width, Phase::Ingest, "a count for each feature")?;
        self.count_entries(&mut by_feature, budget, Phase::Ingest)?;
        let counted = (0..).zip(by_feature.iter().copied()).filter(|&(_, count)| count > 0);
        let mut counts: Vec<(u32, u32)> = team.gather(counted.collect::<Vec<_>>())?.concat();
        counts.extend(categorical.iter().map(|&feature| (feature, 0)));
        counts.par_sort();

        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        for counts in counts.chunk_by(|one, other| one.0 == other.0) {
            let entries: u64 = counts.iter().map(|&(_, count)| u64::from(count)).sum();
            let is_dense = entries * SPARSE_ONE_IN as u64 >= total_rows
                || categorical.binary_search(&counts[0].0).is_ok();
            if is_dense { &mut dense } else { &mut sparse }.push(counts[0].0);
        }
        // Everything after this can count on there being a column.
        if counts.is_empty() {
            dense.push(0);
        }
        (self.dense_columns, self.features) = (dense.len(), [dense, sparse].concat());
        self.features.iter().zip(0..).for_each(|(&feature, column)| by_feature[feature as usize] = column);
        self.divide(&by_feature, budget)
    }

    /// Renumbers the entries by column, and moves those of dense columns into chunks.
    fn divide(&mut self, column_of: &[u32], budget: &Budget) -> Result<()> {
        let [_, mut unsettled] = self.take_values();
        let mut dense = DenseWriter::new(self.dense_columns, self.rows, self.absent, budget)?;
        let mut sparse = EntryWriter::new(&self.entries, budget);
        while let Some(chunk) = unsettled.take_front(0, budget, Phase::Ingest)?.pop() {
            for entry in Entry::of_chunk(&chunk) {
                let entry = Entry { column: column_of[entry.column as usize], ..entry };
                if (entry.column as usize) < self.dense_columns {
                    dense.push(entry, &mut self.dense)?;
                } else {
                    sparse.push(entry)?;
                }
            }
        }
        while self.dense_columns > 0 && self.dense.rows() < self.rows {
            dense.flush(&mut self.dense)?;
        }
        let chunks = sparse.finish()?;
        self.entries.extend(chunks);
        Ok(())
    }
}

/// Fills a list's next chunk from entries that come in the order of their rows.
struct DenseWriter<'a> {
    values: Buffer<f64>,
    writer: ChunkWriter,
    chunk_rows: usize,
    table_rows: usize,
    absent: f64,
    budget: &'a Budget,
}

impl<'a> DenseWriter<'a> {
    fn new(columns: usize, table_rows: usize, absent: f64, budget: &'a Budget) -> Result<Self> {
        let chunk_rows = FeatureSource::chunking(columns, budget).0.min(table_rows);
        let mut values = budget.zeroed(columns * chunk_rows, Phase::Ingest, "a batch in transit")?;
        values.fill(absent);
        let writer = ChunkWriter::new(values.len(), budget, Phase::Ingest)?;
        Ok(DenseWriter { values, writer, chunk_rows, table_rows, absent, budget })
    }

    fn push(&mut self, entry: Entry, list: &mut ChunkList) -> Result<()> {
        while entry.row as usize >= list.rows() + self.chunk_rows {
            self.flush(list)?;
        }
        self.values[entry.column as usize * self.chunk_rows + entry.row as usize - list.rows()] = entry.value;
        Ok(())
    }

    fn flush(&mut self, list: &mut ChunkList) -> Result<()> {
        let rows = self.chunk_rows.min(self.table_rows - list.rows());
        self.values.chunks(self.chunk_rows).for_each(|column| self.writer.add_column(&column[..rows]));
        self.values.fill(self.absent);
        let chunk = list.store(self.writer.finish(rows, self.budget, Phase::Ingest)?, self.budget)?;
        list.extend([chunk]);
        Ok(())
    }
}

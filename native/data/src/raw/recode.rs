//! Replaces the values of some columns, in a table that is still all dense.

use super::{ChunkWriter, RawChunk, RawTable};
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};

impl RawTable {
    /// Each column's values are places in its table of new values. Missing values stay missing.
    pub(crate) fn recode(
        &mut self,
        width: usize,
        tables: &[(u32, Buffer<f32>)],
        budget: &Budget,
    ) -> Result<()> {
        if tables.is_empty() {
            return Ok(());
        }
        let ([mut old, _], phase) = (self.take_values(), Phase::Ingest);
        while let Some(chunk) = old.take_front(0, budget, phase)?.pop() {
            let mut writer = ChunkWriter::new(tables.len() * chunk.rows(), budget, phase)?;
            for (column, table) in tables {
                let mut values = chunk.column(*column as usize).to_vec();
                values
                    .iter_mut()
                    .filter(|value| !value.is_nan())
                    .for_each(|value| *value = table[*value as usize].into());
                writer.add_column(&values);
            }
            let recoded = writer.finish(chunk.rows(), budget, phase)?;
            let mut pieces: Vec<_> = (0..width).map(|column| chunk.column(column)).collect();
            tables
                .iter()
                .enumerate()
                .for_each(|(place, (column, _))| pieces[*column as usize] = recoded.column(place));
            let stored =
                self.dense.store(RawChunk::copy_of(chunk.rows(), &pieces, budget, phase)?, budget)?;
            self.dense.extend([stored]);
        }
        Ok(())
    }
}

//! A Parquet file of features, labels and perhaps weights.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use emberwood::Columns;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

const NOT_FEATURES: [&str; 3] = ["label", "weight", "qid"];
const BATCH_VALUES: usize = 4 << 20;

pub struct Table {
    path: PathBuf,
    names: Vec<String>,
}

fn reader(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let open = || anyhow::Ok(ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?);
    open().with_context(|| format!("cannot read {}", path.display()))
}

/// A wide file's footer takes hundreds of MiB in small blocks, which glibc would keep after they are freed.
pub fn release_readers_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only returns free pages to the system.
    unsafe {
        libc::malloc_trim(0)
    };
}

impl Table {
    pub fn open(path: &Path) -> Result<Table> {
        let names = reader(path)?.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Table { path: path.to_owned(), names })
    }

    fn position(&self, name: &str) -> Result<usize> {
        let position = self.names.iter().position(|candidate| candidate == name);
        position.with_context(|| format!("{} has no column '{name}'", self.path.display()))
    }

    pub fn columns(&self) -> Result<Columns> {
        let features = (0..self.names.len())
            .filter(|&index| !NOT_FEATURES.contains(&self.names[index].as_str()))
            .collect();
        Ok(Columns {
            features,
            label: self.position("label")?,
            weight: self.position("weight").ok(),
            ..Columns::default()
        })
    }

    /// Where this table has each of `other`'s features.
    pub fn positions_of(&self, other: &Table) -> Result<Vec<usize>> {
        other.columns()?.features.iter().map(|&index| self.position(&other.names[index])).collect()
    }

    pub fn batches(&self) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let batches =
            reader(&self.path)?.with_batch_size((BATCH_VALUES / self.names.len().max(1)).max(1)).build()?;
        Ok(batches.map(|batch| Ok(batch?)))
    }
}

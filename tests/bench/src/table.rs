//! A Parquet file of features and labels, whose columns take their roles from their names.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::Fields;
use emberwood::{Columns, Task};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

const ROLES: [&str; 5] = ["label", "weight", "qid", "base_margin", "validation"];
const BATCH_VALUES: usize = 4 << 20;

/// None for a feature. Further columns of a role have names such as `label.2`.
fn role(name: &str) -> Option<&str> {
    name.split('.').next().filter(|role| ROLES.contains(role))
}

pub struct Table {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
}

impl Table {
    pub fn open(path: &Path) -> Result<Table> {
        let load = || anyhow::Ok(ArrowReaderMetadata::load(&File::open(path)?, Default::default())?);
        let metadata = load().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Table { path: path.to_owned(), metadata })
    }

    pub fn rows(&self) -> usize {
        self.metadata.metadata().file_metadata().num_rows() as usize
    }

    fn fields(&self) -> &Fields {
        self.metadata.schema().fields()
    }

    fn position(&self, name: &str) -> Result<usize> {
        let (position, _) = self
            .fields()
            .find(name)
            .with_context(|| format!("{} has no column '{name}'", self.path.display()))?;
        Ok(position)
    }

    fn with_role(&self, wanted: Option<&str>) -> Vec<usize> {
        (0..self.fields().len()).filter(|&index| role(self.fields()[index].name()) == wanted).collect()
    }

    pub fn features(&self) -> Vec<usize> {
        self.with_role(None)
    }

    pub fn columns(&self, task: Task) -> Result<Columns> {
        let label = self.position("label")?;
        Ok(Columns {
            features: self.features(),
            label,
            more_labels: self.with_role(Some("label")).into_iter().filter(|&index| index != label).collect(),
            weight: self.position("weight").ok(),
            group: (task == Task::Ranking).then(|| self.position("qid")).transpose()?,
            base_margins: self.with_role(Some("base_margin")),
            validation: self.position("validation").ok(),
            ..Columns::default()
        })
    }

    /// Where this table has each of `other`'s features.
    pub fn positions_of(&self, other: &Table) -> Result<Vec<usize>> {
        other.features().iter().map(|&index| self.position(other.fields()[index].name())).collect()
    }

    pub fn batches(&self, rows: Range<usize>) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        // Counted from the file, since one column may hold a whole vector.
        let chunks = self.metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
        let row_values = chunks.map(|chunk| chunk.num_values() as usize).sum::<usize>() / self.rows().max(1);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(
            File::open(&self.path)?,
            self.metadata.clone(),
        )
        .with_batch_size(BATCH_VALUES.div_ceil(row_values.max(1)))
        .with_offset(rows.start)
        .with_limit(rows.len());
        Ok(reader.build()?.map(|batch| Ok(batch?)))
    }
}

//! Collects a worker's batches into the data that a fit starts from.

use arrow_array::RecordBatch;
use emberwood_model::Features;
use rayon::prelude::*;

use crate::arrow::FeatureSource;
use crate::error::{Error, Phase, Result};
use crate::memory::Budget;
use crate::raw::{ChunkWriter, RawTable, StoredChunk};
use crate::spill::Scratch;
use crate::targets::{TargetCollector, Targets, Task};

/// The most rows on one worker. Devices number rows in 32 bits.
pub const MAX_ROWS: usize = i32::MAX as usize;
pub const MAX_FEATURES: usize = 1 << 24;

/// Which of a batch's columns play which part.
#[derive(Clone, Debug)]
pub struct Columns {
    /// Any number of plain columns, or one array or vector column.
    pub features: Vec<usize>,
    pub label: usize,
    pub weight: Option<usize>,
    /// Names for the slots of an array or vector. It may be empty.
    pub slot_names: Vec<String>,
}

pub struct TrainingData {
    pub features: Features,
    pub raw: RawTable,
    pub targets: Targets,
}

pub struct Ingest {
    columns: Columns,
    missing: Option<f64>,
    budget: Budget,
    /// Unknown while every row so far has had a null array or vector.
    features: Option<Features>,
    raw: RawTable,
    targets: TargetCollector,
}

impl Ingest {
    pub fn new(
        task: Task,
        columns: Columns,
        missing: Option<f64>,
        budget: Budget,
        scratch: Scratch,
    ) -> Ingest {
        Ingest {
            columns,
            missing,
            budget,
            features: None,
            raw: RawTable::new(scratch),
            targets: TargetCollector::new(task),
        }
    }

    /// Copies a batch. If it is refused, the rows taken so far are as they were.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let Columns { features, label, weight, .. } = &self.columns;
        if let Some(index) =
            features.iter().chain([label]).chain(weight).find(|&&index| index >= batch.num_columns())
        {
            return Err(Error::Data(format!(
                "a batch has {} columns, so none at {index}",
                batch.num_columns()
            )));
        }
        if self.targets.rows() + batch.num_rows() > MAX_ROWS {
            return Err(Error::Data(format!(
                "there are more than {MAX_ROWS} rows, the limit for one worker"
            )));
        }
        if batch.num_rows() == 0 {
            return Ok(());
        }
        // Labels and other fits also grow, so raw values give way to keep room for decoding.
        self.raw.make_room(self.budget.target() / 3, &self.budget)?;
        let source = FeatureSource::new(batch, features)?;
        let first_seen = if self.features.is_none() { self.describe(&source)? } else { None };
        let mut chunks = Vec::new();
        if let Some(features) = self.features.as_ref().or(first_seen.as_ref()) {
            source.check_against(features)?;
            chunks = self.missing_rows(self.targets.rows() - self.raw.rows(), features.count())?;
            chunks.extend(self.decode(&source, batch.num_rows(), features.count())?);
        }
        self.targets.push(batch, *label, *weight, &self.budget)?;
        chunks.into_iter().for_each(|chunk| self.raw.push(chunk));
        self.features = self.features.take().or(first_seen);
        Ok(())
    }

    pub fn finish(mut self) -> Result<TrainingData> {
        if self.targets.rows() == 0 {
            return Err(Error::Data(
                "there are no rows to train on; check the input and its filters".to_owned(),
            ));
        }
        let features = self.features.ok_or_else(|| {
            Error::Data(
                "the features column is null in every row, so there is nothing to learn from".to_owned(),
            )
        })?;
        self.raw.make_room(self.targets.finished_bytes(), &self.budget)?;
        Ok(TrainingData { features, raw: self.raw, targets: self.targets.finish(&self.budget)? })
    }

    fn describe(&self, source: &FeatureSource) -> Result<Option<Features>> {
        let Some(width) = source.width() else { return Ok(None) };
        if !(1..=MAX_FEATURES).contains(&width) {
            return Err(Error::Data(format!(
                "there are {width} features; a fit needs from 1 to {MAX_FEATURES}"
            )));
        }
        let names = &self.columns.slot_names;
        if !names.is_empty() && names.len() != width {
            return Err(Error::Data(format!(
                "the features column's metadata names {} features, but its rows have {width}",
                names.len()
            )));
        }
        Ok(Some(source.describe(width, names)))
    }

    fn decode(&self, source: &FeatureSource, rows: usize, width: usize) -> Result<Vec<StoredChunk>> {
        let wanted: Vec<usize> = (0..width).collect();
        let (chunk_rows, threads) = FeatureSource::chunking(width, &self.budget);
        let (chunk_rows, threads) = (chunk_rows.min(rows), threads.min(rayon::current_num_threads()));
        let starts: Vec<usize> = (0..rows).step_by(chunk_rows).collect();
        let shares = starts.par_chunks(starts.len().div_ceil(threads)).map(|starts| {
            let mut decoder =
                source.decoder(&wanted, width, self.missing, chunk_rows, &self.budget, Phase::Ingest)?;
            starts
                .iter()
                .map(|&start| {
                    self.raw.store(decoder.decode(start..rows.min(start + chunk_rows))?, &self.budget)
                })
                .collect()
        });
        Ok(shares.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
    }

    /// Chunks for the null rows that came before the width was known.
    fn missing_rows(&self, rows: usize, width: usize) -> Result<Vec<StoredChunk>> {
        let (chunk_rows, _) = FeatureSource::chunking(width, &self.budget);
        let chunks = (0..rows).step_by(chunk_rows).map(|start| {
            let column = vec![f64::NAN; chunk_rows.min(rows - start)];
            let mut writer = ChunkWriter::new(column.len() * width, &self.budget, Phase::Ingest)?;
            (0..width).for_each(|_| writer.add_column(&column));
            self.raw.store(writer.finish(column.len(), &self.budget, Phase::Ingest)?, &self.budget)
        });
        chunks.collect()
    }
}

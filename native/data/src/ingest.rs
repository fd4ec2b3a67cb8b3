//! Collects a worker's batches into the data that a fit starts from.

use std::ops::Range;

use arrow_array::RecordBatch;
use emberwood_model::Features;
use rayon::prelude::*;

use crate::arrow::FeatureSource;
use crate::error::{Error, Phase, Result};
use crate::hashing::{fingerprint, hash_bytes};
use crate::memory::{Budget, Buffer};
use crate::quantised::Quantised;
use crate::raw::{ChunkWriter, Entry, EntryWriter, RawChunk, RawTable, StoredChunk};
use crate::spill::Scratch;
use crate::targets::{TargetCollector, Task};
use crate::team::{Team, encode};
use crate::training_data::{CutSource, Sharding, TrainingData};

/// The most rows on one worker. Devices number rows in 32 bits.
pub const MAX_ROWS: usize = i32::MAX as usize;
pub const MAX_FEATURES: usize = 1 << 24;

/// Which of a batch's columns play which part.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// Any number of plain columns, or one array or vector column.
    pub features: Vec<usize>,
    pub label: usize,
    pub weight: Option<usize>,
    /// Names for the slots of an array or vector. It may be empty.
    pub slot_names: Vec<String>,
    /// None unless the features are bin codes already.
    pub quantised: Option<Quantised>,
}

pub struct Ingest {
    columns: Columns,
    missing: Option<f64>,
    budget: Budget,
    /// Unknown while every row so far has had a null array or vector.
    features: Option<Features>,
    /// Whether the rows are held as entries. Once they are, they stay so.
    is_sparse: bool,
    raw: RawTable,
    targets: TargetCollector,
}

pub(crate) fn check_row_limit(rows: usize) -> Result<()> {
    if rows <= MAX_ROWS {
        return Ok(());
    }
    Err(Error::Data(format!(
        "there are more than {MAX_ROWS} rows, the limit for one worker; raise numWorkers"
    )))
}

impl Ingest {
    pub fn new(
        task: Task,
        columns: Columns,
        missing: Option<f64>,
        budget: Budget,
        scratch: &Scratch,
    ) -> Ingest {
        let raw = RawTable::new(if missing == Some(0.0) { f64::NAN } else { 0.0 }, scratch);
        Ingest {
            columns,
            missing,
            budget,
            features: None,
            is_sparse: false,
            raw,
            targets: TargetCollector::new(task),
        }
    }

    /// Copies a batch. If it is refused, the rows taken so far are as they were.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let (label, weight) = (self.columns.label, self.columns.weight);
        let mut indices = self.columns.features.iter().copied().chain([label]).chain(weight);
        if let Some(index) = indices.find(|&index| index >= batch.num_columns()) {
            return Err(Error::Data(format!(
                "a batch has {} columns, so none at {index}",
                batch.num_columns()
            )));
        }
        check_row_limit(self.targets.rows() + batch.num_rows())?;
        if batch.num_rows() == 0 {
            return Ok(());
        }
        // Labels and other fits also grow, so raw values give way to keep room for decoding.
        self.raw.make_room(self.budget.target() / 3, &self.budget)?;
        let source = FeatureSource::new(batch, &self.columns.features)?;
        let first_seen = if self.features.is_none() { self.describe(&source)? } else { None };
        let Some(features) = self.features.as_ref().or(first_seen.as_ref()) else {
            return self.targets.push(batch, label, weight, &self.budget);
        };
        source.check_against(features)?;
        let width = features.count();
        if source.is_sparse(width) {
            self.raw.become_sparse(width, &self.budget)?;
            self.is_sparse = true;
        }
        let mut chunks = self.null_rows(width)?;
        chunks.extend(self.decode(&source, batch.num_rows(), width)?);
        self.targets.push(batch, label, weight, &self.budget)?;
        self.add(chunks);
        self.features = self.features.take().or(first_seen);
        Ok(())
    }

    /// A regression's labels as they arrived, which [`Ingest::finish`] would round.
    pub fn exact_labels(&mut self) -> Result<Buffer<f64>> {
        self.raw.make_room((self.targets.rows() * size_of::<f64>()) as u64, &self.budget)?;
        self.targets.exact_labels(&self.budget)
    }

    /// Agrees with the other workers on the features, the columns and the classes.
    pub fn finish(mut self, team: &Team) -> Result<TrainingData> {
        // The fingerprint needs a word for each row.
        let row_bytes = self.targets.finished_bytes() + (self.targets.rows() * size_of::<u64>()) as u64;
        self.raw.make_room(row_bytes + self.budget.target() / 4, &self.budget)?;
        let features = agree_on(self.features.as_ref(), team)?;
        if let Some(features) = &features {
            let chunks = self.null_rows(features.count())?;
            self.add(chunks);
        }
        let Ingest { columns, missing, budget, mut raw, targets, .. } = self;
        let targets = targets.finish(team, &budget)?;
        let features = features.ok_or_else(|| {
            Error::Data(
                "the features column is null in every row, so there is nothing to learn from".to_owned(),
            )
        })?;
        raw.settle(features.count(), targets.total_rows, team, &budget)?;
        raw.make_room((raw.rows() * size_of::<u64>()) as u64 + raw.min_scan_bytes(), &budget)?;
        let fingerprint =
            fingerprint(&raw, &targets, team, &budget)? ^ hash_bytes(&encode(&columns.quantised));
        // With the user's cuts the model scores raw values, among which a marker for codes means nothing.
        let missing = missing.filter(|_| columns.quantised.as_ref().is_none_or(|codes| codes.cuts.is_none()));
        let cut_source = columns.quantised.map_or(CutSource::Sketch, CutSource::Quantised);
        Ok(TrainingData {
            features,
            missing,
            raw,
            targets,
            cut_source,
            sharding: Sharding::Rows,
            fingerprint,
        })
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
        let features = source.describe(width, names);
        self.columns.quantised.iter().try_for_each(|quantised| quantised.check(&features))?;
        Ok(Some(features))
    }

    /// Adds the chunks for all rows whose labels have been taken.
    fn add(&mut self, chunks: Vec<StoredChunk>) {
        if self.is_sparse { &mut self.raw.entries } else { &mut self.raw.dense }.extend(chunks);
        self.raw.rows = self.targets.rows();
    }

    fn decode(&self, source: &FeatureSource, rows: usize, width: usize) -> Result<Vec<StoredChunk>> {
        let (chunk_rows, threads) =
            FeatureSource::chunking(if self.is_sparse { 1 } else { width }, &self.budget);
        let chunk_rows = if self.is_sparse { chunk_rows / 16 + 1 } else { chunk_rows }.min(rows);
        let share = rows.div_ceil(threads.min(rayon::current_num_threads())).next_multiple_of(chunk_rows);
        let shares = (0..rows).into_par_iter().step_by(share).map(|start| {
            let rows = start..rows.min(start + share);
            if self.is_sparse {
                self.decode_entries(source, rows, width)
            } else {
                self.decode_columns(source, rows, width, chunk_rows)
            }
        });
        Ok(shares.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn decode_columns(
        &self,
        source: &FeatureSource,
        rows: Range<usize>,
        width: usize,
        chunk_rows: usize,
    ) -> Result<Vec<StoredChunk>> {
        let wanted: Vec<usize> = (0..width).collect();
        let mut decoder =
            source.decoder(&wanted, width, self.missing, chunk_rows, &self.budget, Phase::Ingest)?;
        let chunks = rows
            .clone()
            .step_by(chunk_rows)
            .map(|start| decoder.decode(start..rows.end.min(start + chunk_rows)));
        chunks.map(|chunk| self.raw.dense.store(chunk?, &self.budget)).collect()
    }

    fn decode_entries(
        &self,
        source: &FeatureSource,
        rows: Range<usize>,
        width: usize,
    ) -> Result<Vec<StoredChunk>> {
        let mut writer = EntryWriter::new(&self.raw.entries, &self.budget);
        source.visit_values(rows, width, self.missing, |row, feature, value| {
            let entry = Entry { row: (self.targets.rows() + row) as u32, column: feature as u32, value };
            if self.raw.is_absent(value) { Ok(()) } else { writer.push(entry) }
        })?;
        writer.finish()
    }

    /// Chunks for the null rows that came before the width was known.
    fn null_rows(&self, width: usize) -> Result<Vec<StoredChunk>> {
        let rows = self.raw.rows..self.targets.rows();
        if self.is_sparse {
            let mut writer = EntryWriter::new(&self.raw.entries, &self.budget);
            for row in rows.filter(|_| !self.raw.is_absent(f64::NAN)) {
                (0..width as u32)
                    .try_for_each(|column| writer.push(Entry { row: row as u32, column, value: f64::NAN }))?;
            }
            return writer.finish();
        }
        let (chunk_rows, _) = FeatureSource::chunking(width, &self.budget);
        let chunk = |start: usize| -> Result<RawChunk> {
            let column = vec![f64::NAN; chunk_rows.min(rows.end - start)];
            let mut writer = ChunkWriter::new(column.len() * width, &self.budget, Phase::Ingest)?;
            (0..width).for_each(|_| writer.add_column(&column));
            writer.finish(column.len(), &self.budget, Phase::Ingest)
        };
        rows.clone()
            .step_by(chunk_rows)
            .map(|start| self.raw.dense.store(chunk(start)?, &self.budget))
            .collect()
    }
}

/// The features of the workers that know theirs, which must be the same.
fn agree_on(features: Option<&Features>, team: &Team) -> Result<Option<Features>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(&features, &mut bytes).expect("writing to memory cannot fail");
    let mut agreed: Option<Features> = None;
    for bytes in team.gather_bytes(bytes)? {
        let found: Option<Features> = ciborium::from_reader(&*bytes).map_err(|_| Error::garbled())?;
        match (&agreed, found) {
            (Some(one), Some(other)) if *one != other => {
                return Err(Error::Data(format!(
                    "rows with {} features and rows with {} differ in their size, names or types; \
                     every row needs the same features",
                    one.count(),
                    other.count()
                )));
            }
            (_, found) => agreed = agreed.or(found),
        }
    }
    Ok(agreed)
}

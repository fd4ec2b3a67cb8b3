//! Collects a worker's share of a saved data set's parts.

use std::borrow::Cow;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{UInt8Type, UInt16Type, UInt32Type};
use arrow_array::{Array, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_schema::SchemaRef;
use rayon::prelude::*;

use super::manifest::{Manifest, Part};
use crate::arrow::FeatureSource;
use crate::error::{Error, Phase, Result};
use crate::hashing::hash_bytes;
use crate::ingest::check_row_limit;
use crate::memory::Budget;
use crate::raw::{Encoding, Entry, EntryWriter, Piece, RawChunk, RawTable, StoredChunk};
use crate::spill::Scratch;
use crate::targets::{LabelRule, TargetCollector};
use crate::team::Team;
use crate::training_data::{CutSource, Sharding, TrainingData};

pub struct DatasetReader {
    manifest: Arc<Manifest>,
    schema: SchemaRef,
    budget: Budget,
    raw: RawTable,
    targets: TargetCollector,
    parts: Vec<usize>,
}

fn invalid(part: &Part, reason: impl std::fmt::Display) -> Error {
    Error::Data(format!(
        "file '{}' of the data set is not valid: {reason}; save the data set again",
        part.name
    ))
}

impl DatasetReader {
    pub fn new(
        manifest: Arc<Manifest>,
        labels: LabelRule,
        budget: Budget,
        scratch: &Scratch,
    ) -> DatasetReader {
        // Each sparse column has its own absent code, so the table's absent value is not used.
        let mut raw = RawTable::new(f64::NAN, scratch);
        raw.features = manifest.dense.iter().chain(&manifest.sparse).map(|column| column.feature).collect();
        raw.dense_columns = manifest.dense.len();
        let schema = manifest.schema();
        let mut places = schema.fields().len() - manifest.targets.iter().count()..;
        let sources = manifest.targets.map(|_| places.next().expect("the range has no end"));
        let targets = match manifest.classes.clone() {
            Some(classes) => TargetCollector::of_class_numbers(sources, classes),
            None => TargetCollector::of_numbers(sources, labels),
        };
        DatasetReader { schema, manifest, budget, raw, targets, parts: Vec::new() }
    }

    /// Copies a part. If it is refused, the rows taken so far are as they were.
    pub fn push(&mut self, index: usize, bytes: &[u8]) -> Result<()> {
        let parts = self.manifest.parts();
        let part = (parts.get(index)).ok_or_else(|| {
            Error::Data(format!("the data set has {} parts, so none at {index}", parts.len()))
        })?;
        if bytes.len() as u64 != part.bytes || hash_bytes(bytes) != part.xxh3 {
            return Err(Error::Data(format!(
                "file '{}' of the data set is truncated or altered: its checksum does not match; \
                 restore it from a good copy",
                part.name
            )));
        }
        self.raw.make_room(self.budget.target() / 3, &self.budget)?;
        // SAFETY: Arrow only reads the bytes, and the batch's values are copied before this function returns.
        let mut borrowed =
            unsafe { Buffer::from_custom_allocation(NonNull::from(bytes).cast(), bytes.len(), Arc::new(())) };
        let batch = StreamDecoder::new().decode(&mut borrowed);
        let batch = (batch.map_err(|error| invalid(part, error))?)
            .filter(|batch| batch.schema() == self.schema && batch.num_rows() as u64 == part.rows)
            .ok_or_else(|| invalid(part, "its columns or rows are not those in the manifest"))?;
        check_row_limit(self.raw.rows + batch.num_rows())?;
        let (dense, entries) = (self.dense_chunks(part, &batch)?, self.entry_chunks(part, &batch)?);
        self.targets.push(&batch, &self.budget)?;
        self.raw.dense.extend(dense);
        self.raw.entries.extend(entries);
        self.raw.rows += batch.num_rows();
        self.parts.push(index);
        Ok(())
    }

    pub fn finish(mut self, team: &Team) -> Result<TrainingData> {
        let mut parts = team.gather(self.parts)?.concat();
        parts.sort_unstable();
        if !parts.iter().copied().eq(0..self.manifest.parts.len()) {
            return Err(Error::Data(format!(
                "the workers were given {} parts, but each of the data set's {} must go to exactly one",
                parts.len(),
                self.manifest.parts.len()
            )));
        }
        self.raw.make_room(self.targets.finished_bytes(), &self.budget)?;
        Ok(TrainingData {
            features: self.manifest.features.clone(),
            missing: self.manifest.model_missing,
            raw: self.raw,
            targets: self.targets.finish(team, &self.budget)?,
            dictionaries: self.manifest.dictionaries.clone(),
            start_scores: Vec::new(),
            sharding: Sharding::Rows,
            fingerprint: self.manifest.fingerprint,
            cut_source: CutSource::Saved(self.manifest),
        })
    }

    fn dense_chunks(&self, part: &Part, batch: &RecordBatch) -> Result<Vec<StoredChunk>> {
        let columns = self.manifest.dense.par_iter().zip(batch.columns()).map(|(column, array)| {
            let (highest, encoding, bytes) = raw_codes(array);
            if highest >= column.cuts.bins() {
                return Err(invalid(part, "a code is beyond its column's cuts"));
            }
            Ok((encoding, bytes))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let (chunk_rows, _) = FeatureSource::chunking(columns.len(), &self.budget);
        let rows = if columns.is_empty() { 0 } else { batch.num_rows() };
        let chunks = (0..rows).into_par_iter().step_by(chunk_rows).map(|start| {
            let rows = start..rows.min(start + chunk_rows);
            let pieces: Vec<_> = columns
                .iter()
                .map(|(encoding, bytes)| Piece { encoding: *encoding, bytes }.slice(rows.clone()))
                .collect();
            self.raw
                .dense
                .store(RawChunk::copy_of(rows.len(), &pieces, &self.budget, Phase::Ingest)?, &self.budget)
        });
        chunks.collect()
    }

    fn entry_chunks(&self, part: &Part, batch: &RecordBatch) -> Result<Vec<StoredChunk>> {
        let (dense, sparse) = (self.manifest.dense.len(), &self.manifest.sparse);
        if sparse.is_empty() {
            return Ok(Vec::new());
        }
        let [places, codes] = [dense, dense + 1].map(|column| batch.column(column).as_list::<i32>());
        if places.offsets() != codes.offsets() {
            return Err(invalid(part, "its sparse lists differ in length"));
        }
        let spans = places.value_offsets().windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        let places: &[u32] = places.values().as_primitive::<UInt32Type>().values();
        let codes: &[u16] = codes.values().as_primitive::<UInt16Type>().values();
        let mut writer = EntryWriter::new(&self.raw.entries, &self.budget);
        for (span, row) in spans.zip(self.raw.rows as u32..) {
            let ascend = places[span.clone()].is_sorted_by(|one, other| one < other);
            for (&place, &code) in places[span.clone()].iter().zip(&codes[span]) {
                if !ascend
                    || sparse.get(place as usize).is_none_or(|column| usize::from(code) >= column.cuts.bins())
                {
                    return Err(invalid(part, "a sparse entry is out of order or beyond its column's cuts"));
                }
                writer.push(Entry { row, column: dense as u32 + place, value: code.into() })?;
            }
        }
        writer.finish()
    }
}

/// The highest code, and the codes in a form that raw values take.
fn raw_codes(array: &dyn Array) -> (usize, Encoding, Cow<'_, [u8]>) {
    if let Some(codes) = array.as_primitive_opt::<UInt8Type>() {
        let codes: &[u8] = codes.values();
        return (codes.iter().copied().fold(0, u8::max).into(), Encoding::U8, codes.into());
    }
    let codes: &[u16] = array.as_primitive::<UInt16Type>().values();
    let highest = codes.iter().copied().fold(0, u16::max);
    if i16::try_from(highest).is_ok() {
        return (highest.into(), Encoding::I16, bytemuck::cast_slice(codes).into());
    }
    (highest.into(), Encoding::F32, codes.iter().flat_map(|&code| f32::from(code).to_ne_bytes()).collect())
}

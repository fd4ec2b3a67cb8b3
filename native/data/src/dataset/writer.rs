//! Turns a worker's raw values into the parts of a saved data set, and frees them as it goes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, ListArray, RecordBatch, UInt8Array, UInt16Array,
    UInt32Array, UInt64Array,
};
use arrow_buffer::OffsetBuffer;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, SchemaRef};
use rayon::prelude::*;

use super::manifest::{Frozen, Manifest, Part};
use crate::binning::{Binning, CODE_BLOCK};
use crate::error::{Phase, Result};
use crate::hashing::hash_bytes;
use crate::memory::{Budget, Buffer, Lease};
use crate::raw::{Entry, RawChunk};
use crate::team::Team;
use crate::training_data::TrainingData;

const PART_BYTES: usize = 16 << 20;
const PHASE: Phase = Phase::Binning;

pub struct DatasetWriter {
    manifest: Manifest,
    schema: SchemaRef,
    data: TrainingData,
    binning: Binning,
    exact_labels: Vec<Buffer<f64>>,
    part_rows: usize,
    next_row: usize,
    /// Read already, for rows from the next on.
    entries: VecDeque<Entry>,
    team: Team,
    budget: Budget,
    _parts_lease: Lease,
}

impl DatasetWriter {
    /// `exact_labels` are a regression's labels as they arrived.
    pub fn new(
        data: TrainingData,
        binning: Binning,
        exact_labels: Vec<Buffer<f64>>,
        team: Team,
        budget: Budget,
        frozen: Frozen,
    ) -> Result<DatasetWriter> {
        let (dense, sparse) = binning.columns.split_at(binning.dense_columns);
        let manifest = Manifest {
            features: data.features.clone(),
            dictionaries: data.dictionaries.clone(),
            frozen,
            model_missing: data.missing,
            classes: data.targets.classes.clone(),
            targets: data.targets.names.clone(),
            fingerprint: data.fingerprint,
            dense: dense.to_vec(),
            sparse: sparse.to_vec(),
            parts: Vec::new(),
        };
        let schema = manifest.schema();
        let fixed_bytes: usize =
            schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(4)).sum();
        let row_bytes = fixed_bytes + size_of::<Entry>() * data.raw.entries() / data.raw.rows().max(1);
        // A part is held as codes, as arrays and as a file, and whoever trains on it may have as little memory.
        let part_bytes = PART_BYTES.min(budget.working_room() / 8);
        Ok(DatasetWriter {
            manifest,
            schema,
            data,
            binning,
            exact_labels,
            part_rows: (part_bytes / row_bytes).max(1),
            next_row: 0,
            entries: VecDeque::new(),
            team,
            _parts_lease: budget.lease(4 * part_bytes, PHASE, "a part of the data set")?,
            budget,
        })
    }

    /// The name and the bytes of this worker's next file.
    pub fn next_part(&mut self) -> Result<Option<(String, Vec<u8>)>> {
        self.team.check()?;
        if self.next_row == self.data.raw.rows() {
            return Ok(None);
        }
        let (rows, mut columns) = self.dense_codes()?;
        let rows = self.next_row..self.next_row + rows;
        if !self.manifest.sparse.is_empty() {
            columns.extend(self.sparse_codes(rows.clone())?);
        }
        columns.extend(self.target_columns(rows.clone()));
        let bytes = to_ipc(&self.schema, columns).expect("the columns match the schema");
        let name = format!("part-{:05}-{:05}.arrows", self.team.rank(), self.manifest.parts.len());
        let part = Part {
            name: name.clone(),
            rows: rows.len() as u64,
            bytes: bytes.len() as u64,
            xxh3: hash_bytes(&bytes),
        };
        self.manifest.parts.push(part);
        self.next_row = rows.end;
        Ok(Some((name, bytes)))
    }

    /// The manifest's bytes, once every worker has written all its parts.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        assert!(self.next_row == self.data.raw.rows(), "some parts have not been taken");
        self.manifest.parts = self.team.gather(std::mem::take(&mut self.manifest.parts))?.concat();
        Ok(self.manifest.to_bytes())
    }

    fn target_columns(&self, rows: Range<usize>) -> Vec<ArrayRef> {
        let (targets, mut columns) = (&self.data.targets, Vec::<ArrayRef>::new());
        if targets.classes.is_some() {
            columns.push(Arc::new(UInt16Array::from_iter_values(
                targets.labels[0][rows.clone()].iter().map(|&class| class as u16),
            )));
        }
        self.exact_labels
            .iter()
            .for_each(|labels| columns.push(Arc::new(Float64Array::from(labels[rows.clone()].to_vec()))));
        let validation = |row: usize| targets.validation_weights.as_ref().map_or(0.0, |weights| weights[row]);
        for weights in targets.weights.iter().filter(|_| targets.names.weight.is_some()) {
            columns.push(Arc::new(Float32Array::from_iter_values(
                rows.clone().map(|row| weights[row] + validation(row)),
            )));
        }
        targets
            .groups
            .iter()
            .for_each(|groups| columns.push(Arc::new(UInt64Array::from(groups[rows.clone()].to_vec()))));
        targets
            .base_margins
            .iter()
            .for_each(|margins| columns.push(Arc::new(Float32Array::from(margins[rows.clone()].to_vec()))));
        if targets.names.validation.is_some() {
            columns.push(Arc::new(BooleanArray::from(
                rows.map(|row| validation(row) > 0.0).collect::<Vec<_>>(),
            )));
        }
        columns
    }

    /// Takes whole chunks, so they decide how many rows the part has.
    fn dense_codes(&mut self) -> Result<(usize, Vec<ArrayRef>)> {
        let wanted = self.part_rows.min(self.data.raw.rows() - self.next_row);
        let mut columns: Vec<Vec<u16>> = vec![Vec::new(); self.binning.dense_columns];
        while columns.first().is_some_and(|codes| codes.len() < wanted) {
            let chunk = self.data.raw.dense.take_front(0, &self.budget, PHASE)?.pop().expect("rows are left");
            columns
                .par_iter_mut()
                .enumerate()
                .for_each(|(column, codes)| append_codes(&self.binning, column, &chunk, codes));
        }
        let rows = columns.first().map_or(wanted, Vec::len);
        let arrays = columns.into_iter().zip(self.schema.fields()).map(|(codes, field)| -> ArrayRef {
            match field.data_type() {
                DataType::UInt8 => {
                    Arc::new(UInt8Array::from_iter_values(codes.into_iter().map(|code| code as u8)))
                }
                _ => Arc::new(UInt16Array::from(codes)),
            }
        });
        Ok((rows, arrays.collect()))
    }

    fn sparse_codes(&mut self, rows: Range<usize>) -> Result<[ArrayRef; 2]> {
        while self.entries.back().is_none_or(|entry| (entry.row as usize) < rows.end)
            && let Some(chunk) = self.data.raw.entries.take_front(0, &self.budget, PHASE)?.pop()
        {
            self.entries.extend(Entry::of_chunk(&chunk));
        }
        let (mut lengths, mut columns, mut codes) = (vec![0; rows.len()], Vec::new(), Vec::new());
        for entry in
            self.entries.drain(..self.entries.partition_point(|entry| (entry.row as usize) < rows.end))
        {
            lengths[entry.row as usize - rows.start] += 1;
            columns.push(entry.column - self.binning.dense_columns as u32);
            codes.push(self.binning.code(entry.column as usize, entry.value) as u16);
        }
        let offsets = OffsetBuffer::from_lengths(lengths);
        let values: [ArrayRef; 2] =
            [Arc::new(UInt32Array::from(columns)), Arc::new(UInt16Array::from(codes))];
        Ok(values.map(|values| -> ArrayRef {
            let element = Arc::new(Field::new_list_field(values.data_type().clone(), false));
            Arc::new(ListArray::new(element, offsets.clone(), values, None))
        }))
    }
}

fn append_codes(binning: &Binning, column: usize, chunk: &RawChunk, codes: &mut Vec<u16>) {
    let mut block = [0; CODE_BLOCK];
    for start in (0..chunk.rows()).step_by(CODE_BLOCK) {
        let rows = start..chunk.rows().min(start + CODE_BLOCK);
        binning.codes(column, chunk.column(column).slice(rows.clone()), &mut block);
        codes.extend(block[..rows.len()].iter().map(|&code| code as u16));
    }
}

fn to_ipc(schema: &SchemaRef, columns: Vec<ArrayRef>) -> Result<Vec<u8>, ArrowError> {
    let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
    writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
    writer.into_inner()
}

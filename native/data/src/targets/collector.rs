//! Checks the targets as they arrive, and puts them in their final form once all have been seen.

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use arrow_array::{Array, RecordBatch};
use bytemuck::Pod;
use emberwood_model::Classes;

use super::classes::ClassFinder;
use super::{LabelRule, Roles, Targets};
use crate::arrow::{Numbers, texts};
use crate::error::{Error, Phase, Result};
use crate::hashing::hash_bytes;
use crate::memory::{Budget, Buffer};
use crate::raw::{CHUNK_ROWS, ChunkWriter, RawChunk};
use crate::team::Team;

const MAX_WEIGHT: f64 = 1e15;

enum Labels {
    Numbers(LabelRule),
    Classes(ClassFinder),
    /// The labels are the classes' numbers already.
    Numbered(Classes),
}

pub(crate) struct TargetCollector {
    labels: Labels,
    /// Where each part is in a batch, and in a chunk. A chunk ends with the high halves of the groups.
    sources: Roles<usize>,
    places: Roles<usize>,
    names: Roles<String>,
    chunks: Vec<RawChunk>,
    rows: usize,
}

impl TargetCollector {
    pub fn of_numbers(sources: Roles<usize>, rule: LabelRule) -> Self {
        TargetCollector::new(sources, Labels::Numbers(rule))
    }

    /// `known` classes count as seen.
    pub fn of_classes(sources: Roles<usize>, known: Option<&Classes>) -> Self {
        TargetCollector::new(sources, Labels::Classes(ClassFinder::new(known)))
    }

    pub fn of_class_numbers(sources: Roles<usize>, classes: Classes) -> Self {
        TargetCollector::new(sources, Labels::Numbered(classes))
    }

    fn new(sources: Roles<usize>, labels: Labels) -> Self {
        let mut next = 0..;
        let places = sources.map(|_| next.next().expect("the range has no end"));
        TargetCollector {
            labels,
            names: sources.map(|_| String::new()),
            sources,
            places,
            chunks: Vec::new(),
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn sources(&self) -> &Roles<usize> {
        &self.sources
    }

    pub fn push(&mut self, batch: &RecordBatch, budget: &Budget) -> Result<()> {
        self.names = self.sources.map(|&index| batch.schema_ref().field(index).name().clone());
        let columns = self.sources.iter().count() + 1;
        let mut writer = ChunkWriter::new(columns * CHUNK_ROWS.min(batch.num_rows()), budget, Phase::Ingest)?;
        let mut chunks = Vec::new();
        for start in (0..batch.num_rows()).step_by(CHUNK_ROWS) {
            let rows = CHUNK_ROWS.min(batch.num_rows() - start);
            self.write(&self.sources.map(|&index| batch.column(index).slice(start, rows)), &mut writer)?;
            chunks.push(writer.finish(rows, budget, Phase::Ingest)?);
        }
        self.chunks.extend(chunks);
        self.rows += batch.num_rows();
        Ok(())
    }

    fn write(&mut self, arrays: &Roles<arrow_array::ArrayRef>, writer: &mut ChunkWriter) -> Result<()> {
        let names = &self.names;
        for (labels, name) in arrays.labels.iter().zip(&names.labels) {
            writer.add_column(&match &mut self.labels {
                Labels::Numbers(rule) => read_numbers("label", name, labels, rule.low, rule.high)?,
                Labels::Classes(finder) => finder.read(name, labels)?,
                Labels::Numbered(classes) => {
                    read_numbers("label", name, labels, 0.0, (classes.count() - 1) as f64)?
                }
            });
        }
        if let Some((weights, name)) = arrays.weight.as_ref().zip(names.weight.as_ref()) {
            writer.add_column(&read_numbers("weight", name, weights, 0.0, MAX_WEIGHT)?);
        }
        let groups = arrays
            .group
            .as_ref()
            .zip(names.group.as_ref())
            .map(|(groups, name)| read_groups(name, groups))
            .transpose()?;
        let half = |groups: &[u64], shift: u32| {
            groups.iter().map(|group| f64::from((group >> shift) as u32)).collect::<Vec<_>>()
        };
        groups.iter().for_each(|groups| writer.add_column(&half(groups, 0)));
        for (margins, name) in arrays.base_margins.iter().zip(&names.base_margins) {
            writer.add_column(&read_numbers(
                "base margin",
                name,
                margins,
                LabelRule::ANY.low,
                LabelRule::ANY.high,
            )?);
        }
        if let Some((flags, name)) = arrays.validation.as_ref().zip(names.validation.as_ref()) {
            writer.add_column(&read_numbers("validation indicator", name, flags, 0.0, 1.0)?);
        }
        groups.iter().for_each(|groups| writer.add_column(&half(groups, 32)));
        Ok(())
    }

    fn values(&self, place: usize) -> impl Iterator<Item = f64> {
        self.chunks.iter().flat_map(move |chunk| chunk.column(place).to_vec())
    }

    /// Each row's weight in training, or in validation, from the chunk at `first` on.
    fn weights(&self, first: usize, validates: bool) -> impl Iterator<Item = f32> {
        self.chunks[first..].iter().flat_map(move |chunk| {
            let read = |place: Option<usize>, default| {
                place.map_or_else(|| vec![default; chunk.rows()], |place| chunk.column(place).to_vec())
            };
            let pairs = read(self.places.weight, 1.0).into_iter().zip(read(self.places.validation, 0.0));
            pairs.map(move |(weight, flag)| if (flag != 0.0) == validates { weight as f32 } else { 0.0 })
        })
    }

    /// Whether each of the `rows` that came last has weight in training.
    pub fn last_rows_train(&self, rows: usize) -> Vec<bool> {
        self.weights(self.chunks.len() - rows.div_ceil(CHUNK_ROWS), false)
            .map(|weight| weight > 0.0)
            .collect()
    }

    /// The most that [`TargetCollector::finish`] allocates.
    pub fn finished_bytes(&self) -> u64 {
        let Roles { weight, group, validation, .. } = &self.places;
        let extra = usize::from(group.is_some()) + usize::from(validation.is_some() && weight.is_none());
        (self.rows * size_of::<f32>() * (self.places.iter().count() + extra)) as u64
    }

    /// None for classes.
    pub fn exact_labels(&self, budget: &Budget) -> Result<Vec<Buffer<f64>>> {
        let places = self.places.labels.iter().filter(|_| matches!(self.labels, Labels::Numbers(_)));
        places.map(|&place| self.column(self.values(place), budget)).collect()
    }

    pub fn finish(mut self, team: &Team, budget: &Budget) -> Result<Targets> {
        // A worker that has had no rows knows no names.
        let merge =
            |one: (u64, _), other: (u64, _)| (one.0 + other.0, if one.0 > 0 { one.1 } else { other.1 });
        let (total_rows, names): (u64, Roles<String>) =
            team.reduce((self.rows as u64, self.names.clone()), merge)?;
        if total_rows == 0 {
            return Err(Error::Data(
                "there are no rows to train on; check the input and its filters".to_owned(),
            ));
        }
        let is_weighted = names.weight.is_some() || names.validation.is_some();
        let weights = is_weighted.then(|| self.role_weights(false, &names, team, budget)).transpose()?;
        let validation_weights =
            names.validation.is_some().then(|| self.role_weights(true, &names, team, budget)).transpose()?;
        let mut label_offsets = vec![0.0; names.labels.len()];
        let (classes, labels) = match std::mem::replace(&mut self.labels, Labels::Numbers(LabelRule::ANY)) {
            Labels::Classes(mut finder) => {
                let numbering = finder.number(&names.labels[0], self.values(0), team)?;
                let labels = self.column(self.values(0).map(|label| numbering.class_of(label)), budget)?;
                (Some(numbering.classes), vec![labels])
            }
            Labels::Numbered(classes) => (Some(classes), vec![self.floats(0, 0.0, budget)?]),
            Labels::Numbers(rule) => {
                // Scores start from the base margins as they are, so labels cannot be moved beside them.
                if rule.is_shiftable && names.base_margins.is_empty() {
                    label_offsets = self
                        .places
                        .labels
                        .iter()
                        .map(|&place| self.offset(place, team))
                        .collect::<Result<_>>()?;
                }
                let columns = label_offsets
                    .iter()
                    .enumerate()
                    .map(|(place, &offset)| self.floats(place, offset, budget));
                (None, columns.collect::<Result<_>>()?)
            }
        };
        let groups = self.places.group.map(|low| {
            let halves = self.values(low).zip(self.values(self.places.iter().count()));
            self.column(halves.map(|(low, high)| (high as u64) << 32 | low as u64), budget)
        });
        let base_margins = self.places.base_margins.iter().map(|&place| self.floats(place, 0.0, budget));
        let (groups, base_margins) = (groups.transpose()?, base_margins.collect::<Result<_>>()?);
        Ok(Targets {
            names,
            labels,
            label_offsets,
            weights,
            validation_weights,
            groups,
            base_margins,
            classes,
            total_rows,
        })
    }

    fn role_weights(
        &self,
        validates: bool,
        names: &Roles<String>,
        team: &Team,
        budget: &Budget,
    ) -> Result<Buffer<f32>> {
        let weights = self.column(self.weights(0, validates), budget)?;
        if team.reduce(weights.iter().any(|weight| weight.is_normal()), |one, other| one || other)? {
            return Ok(weights);
        }
        Err(Error::Data(match &names.validation {
            Some(name) => format!(
                "validation indicator column '{name}' is {} in every row that has weight; \
                 a fit needs some rows to train on and some to validate",
                !validates
            ),
            None => {
                let name = names.weight.as_deref().unwrap_or_default();
                format!("weight column '{name}' is zero in every row; some row needs weight")
            }
        }))
    }

    fn offset(&self, place: usize, team: &Team) -> Result<f64> {
        let widen = |one: (f64, f64), other: (f64, f64)| (one.0.min(other.0), one.1.max(other.1));
        let trained = self.values(place).zip(self.weights(0, false)).filter(|&(_, weight)| weight > 0.0);
        let (low, high) =
            team.reduce(trained.map(|(label, _)| (label, label)).fold((f64::MAX, f64::MIN), widen), widen)?;
        Ok(0f64.clamp(low, high))
    }

    fn floats(&self, place: usize, offset: f64, budget: &Budget) -> Result<Buffer<f32>> {
        self.column(self.values(place).map(|value| (value - offset) as f32), budget)
    }

    fn column<T: Pod>(&self, values: impl Iterator<Item = T>, budget: &Budget) -> Result<Buffer<T>> {
        let mut column: Buffer<T> = budget.zeroed(self.rows, Phase::Ingest, "labels and weights")?;
        let slots = &mut *column;
        values.enumerate().for_each(|(row, value)| slots[row] = value);
        Ok(column)
    }
}

fn read_groups(name: &str, array: &dyn Array) -> Result<Vec<u64>> {
    if array.logical_null_count() > 0 {
        return Err(Error::Data(format!(
            "group column '{name}' holds null; every row needs a query, so drop such rows"
        )));
    }
    if let Some(texts) = texts(array) {
        return Ok(texts.flatten().map(|text| hash_bytes(text.as_bytes())).collect());
    }
    // Doubles would merge longs beyond 2^53.
    if let Some(longs) = array.as_primitive_opt::<Int64Type>() {
        return Ok(bytemuck::cast_slice(longs.values()).to_vec());
    }
    if let Some(longs) = array.as_primitive_opt::<UInt64Type>() {
        return Ok(longs.values().to_vec());
    }
    let numbers = read_numbers("group", name, array, f64::MIN, f64::MAX)?.into_iter();
    Ok(numbers
        .map(|number| if number as i64 as f64 == number { number as i64 as u64 } else { number.to_bits() })
        .collect())
}

pub(super) fn read_numbers(
    role: &str,
    name: &str,
    array: &dyn Array,
    low: f64,
    high: f64,
) -> Result<Vec<f64>> {
    let numbers = Numbers::new(array).ok_or_else(|| {
        Error::Data(format!("{role} column '{name}' has type {}; cast it to a number", array.data_type()))
    })?;
    let mut values = vec![0.0; array.len()];
    numbers.read(0, &mut values);
    let Some(row) = values.iter().position(|value| !(low..=high).contains(value)) else { return Ok(values) };
    let value = if array.is_null(row) { "null".to_owned() } else { format!("{:?}", values[row]) };
    Err(Error::Data(format!(
        "{role} column '{name}' holds {value}; a {role} must be a number from {low:?} to {high:?}, \
         so drop or correct such rows"
    )))
}

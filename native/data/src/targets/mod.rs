//! Labels and weights: checked as they arrive, and numbered once all have been seen.

mod classes;

use arrow_array::RecordBatch;
use bytemuck::Pod;
use emberwood_model::Classes;

use self::classes::ClassFinder;
pub use self::classes::MAX_CLASSES;
use crate::arrow::Numbers;
use crate::error::{Error, Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::raw::{CHUNK_ROWS, ChunkWriter, RawChunk};
use crate::team::Team;

// A gradient is a label times a weight, and has to fit a 32-bit float.
const MAX_LABEL: f64 = 1e19;
const MAX_WEIGHT: f64 = 1e15;

const LABELS: usize = 0;
const WEIGHTS: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Regression,
    Classification,
}

pub struct Targets {
    /// Class numbers, or regression labels less `label_offset`.
    pub labels: Buffer<f32>,
    /// The label nearest to zero. Without it, floats could not tell apart labels such as timestamps.
    pub label_offset: f64,
    pub weights: Option<Buffer<f32>>,
    pub classes: Option<Classes>,
    pub label_name: String,
    pub weight_name: Option<String>,
    /// The rows of all workers.
    pub total_rows: u64,
}

impl Targets {
    /// Each row's label and weight.
    pub fn rows(&self) -> impl Iterator<Item = (f32, f32)> {
        let weights = self.weights.as_deref();
        self.labels
            .iter()
            .enumerate()
            .map(move |(row, &label)| (label, weights.map_or(1.0, |weights| weights[row])))
    }

    pub(crate) fn bytes_for(&self, rows: usize) -> u64 {
        (rows * size_of::<f32>() * (1 + usize::from(self.weights.is_some()))) as u64
    }

    /// Takes on the rows of all workers, in the order of their ranks.
    pub(crate) fn gather(&mut self, team: &Team, budget: &Budget) -> Result<()> {
        for column in [&mut self.labels].into_iter().chain(&mut self.weights) {
            let all = team.gather_bytes(bytemuck::cast_slice(column).to_vec())?.concat();
            *column = budget.zeroed(all.len() / size_of::<f32>(), Phase::Ingest, "labels and weights")?;
            bytemuck::cast_slice_mut(column).copy_from_slice(&all);
        }
        Ok(())
    }
}

enum Labels {
    Numbers,
    Classes(ClassFinder),
    /// The labels are the classes' numbers already.
    Numbered(Classes),
}

pub(crate) struct TargetCollector {
    labels: Labels,
    chunks: Vec<RawChunk>,
    rows: usize,
    label_name: String,
    weight_name: Option<String>,
}

impl TargetCollector {
    pub fn new(task: Task) -> Self {
        TargetCollector::of(match task {
            Task::Regression => Labels::Numbers,
            Task::Classification => Labels::Classes(ClassFinder::default()),
        })
    }

    /// For a regression, or for classes that are known and numbered.
    pub fn numbered(classes: Option<Classes>) -> Self {
        TargetCollector::of(classes.map_or(Labels::Numbers, Labels::Numbered))
    }

    fn of(labels: Labels) -> Self {
        TargetCollector { labels, chunks: Vec::new(), rows: 0, label_name: String::new(), weight_name: None }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(
        &mut self,
        batch: &RecordBatch,
        label: usize,
        weight: Option<usize>,
        budget: &Budget,
    ) -> Result<()> {
        let name = |index| batch.schema_ref().field(index).name().clone();
        (self.label_name, self.weight_name) = (name(label), weight.map(name));
        let mut writer = ChunkWriter::new(2 * CHUNK_ROWS.min(batch.num_rows()), budget, Phase::Ingest)?;
        let mut chunks = Vec::new();
        for start in (0..batch.num_rows()).step_by(CHUNK_ROWS) {
            let rows = CHUNK_ROWS.min(batch.num_rows() - start);
            let labels = batch.column(label).slice(start, rows);
            writer.add_column(&match &mut self.labels {
                Labels::Numbers => read_numbers("label", &self.label_name, &labels, -MAX_LABEL, MAX_LABEL)?,
                Labels::Classes(finder) => finder.read(&self.label_name, &labels)?,
                Labels::Numbered(classes) => {
                    read_numbers("label", &self.label_name, &labels, 0.0, (classes.count() - 1) as f64)?
                }
            });
            if let Some((index, name)) = weight.zip(self.weight_name.as_ref()) {
                writer.add_column(&read_numbers(
                    "weight",
                    name,
                    &batch.column(index).slice(start, rows),
                    0.0,
                    MAX_WEIGHT,
                )?);
            }
            chunks.push(writer.finish(rows, budget, Phase::Ingest)?);
        }
        self.chunks.extend(chunks);
        self.rows += batch.num_rows();
        Ok(())
    }

    /// What [`TargetCollector::finish`] allocates.
    pub fn finished_bytes(&self) -> u64 {
        (self.rows * size_of::<f32>() * (1 + usize::from(self.weight_name.is_some()))) as u64
    }

    /// Empty for classes.
    pub fn exact_labels(&self, budget: &Budget) -> Result<Buffer<f64>> {
        let chunks = if matches!(self.labels, Labels::Numbers) { &self.chunks[..] } else { &[] };
        column(chunks, LABELS, budget, "labels", |label| label)
    }

    pub fn finish(self, team: &Team, budget: &Budget) -> Result<Targets> {
        let TargetCollector { labels, chunks, rows, label_name, weight_name } = self;
        // A worker that has had no rows knows no names.
        let merge =
            |one: (u64, _), other: (u64, _)| (one.0 + other.0, if one.0 > 0 { one.1 } else { other.1 });
        let (total_rows, (label_name, weight_name)) =
            team.reduce((rows as u64, (label_name, weight_name)), merge)?;
        if total_rows == 0 {
            return Err(Error::Data(
                "there are no rows to train on; check the input and its filters".to_owned(),
            ));
        }
        let (classes, label_offset, labels) = match labels {
            Labels::Classes(mut finder) => {
                let numbering = finder.number(&label_name, values(&chunks, LABELS), team)?;
                let labels = column(&chunks, LABELS, budget, "labels", |label| numbering.class_of(label))?;
                (Some(numbering.classes), 0.0, labels)
            }
            Labels::Numbered(classes) => {
                (Some(classes), 0.0, column(&chunks, LABELS, budget, "labels", |class| class as f32)?)
            }
            Labels::Numbers => {
                let widen = |one: (f64, f64), other: (f64, f64)| (one.0.min(other.0), one.1.max(other.1));
                let extremes =
                    values(&chunks, LABELS).map(|label| (label, label)).fold((f64::MAX, f64::MIN), widen);
                let (low, high) = team.reduce(extremes, widen)?;
                let offset = 0f64.clamp(low, high);
                (None, offset, column(&chunks, LABELS, budget, "labels", |label| (label - offset) as f32)?)
            }
        };
        let mut weights = None;
        if let Some(name) = &weight_name {
            let weights =
                weights.insert(column(&chunks, WEIGHTS, budget, "weights", |weight| weight as f32)?);
            if !team.reduce(weights.iter().any(|weight| weight.is_normal()), |one, other| one || other)? {
                return Err(Error::Data(format!(
                    "weight column '{name}' is zero in every row; some row needs weight"
                )));
            }
        }
        Ok(Targets { labels, label_offset, weights, classes, label_name, weight_name, total_rows })
    }
}

fn values(chunks: &[RawChunk], column: usize) -> impl Iterator<Item = f64> {
    chunks.iter().flat_map(move |chunk| chunk.column(column).to_vec())
}

fn column<T: Pod>(
    chunks: &[RawChunk],
    index: usize,
    budget: &Budget,
    purpose: &'static str,
    convert: impl Fn(f64) -> T,
) -> Result<Buffer<T>> {
    let mut column = budget.zeroed(chunks.iter().map(RawChunk::rows).sum(), Phase::Ingest, purpose)?;
    let mut slots = column.iter_mut();
    for chunk in chunks {
        chunk
            .column(index)
            .to_vec()
            .into_iter()
            .zip(&mut slots)
            .for_each(|(value, slot)| *slot = convert(value));
    }
    Ok(column)
}

fn read_numbers(
    role: &str,
    name: &str,
    array: &dyn arrow_array::Array,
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

//! Labels and weights: checked as they arrive, and numbered once all have been seen.

mod classes;

use arrow_array::RecordBatch;
use emberwood_model::Classes;

use self::classes::ClassFinder;
pub use self::classes::MAX_CLASSES;
use crate::arrow::Numbers;
use crate::error::{Error, Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::raw::{CHUNK_ROWS, ChunkWriter, RawChunk};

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
}

pub(crate) struct TargetCollector {
    classes: Option<ClassFinder>,
    chunks: Vec<RawChunk>,
    rows: usize,
    label_name: String,
    weight_name: Option<String>,
}

impl TargetCollector {
    pub fn new(task: Task) -> Self {
        let classes = (task == Task::Classification).then(ClassFinder::default);
        TargetCollector { classes, chunks: Vec::new(), rows: 0, label_name: String::new(), weight_name: None }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        self.chunks.iter().flat_map(move |chunk| chunk.column(column).to_vec())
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
            writer.add_column(&match &mut self.classes {
                Some(classes) => classes.read(&self.label_name, &labels)?,
                None => read_numbers("label", &self.label_name, &labels, -MAX_LABEL, MAX_LABEL)?,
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

    pub fn finish(self, budget: &Budget) -> Result<Targets> {
        let (classes, label_offset, labels) = match &self.classes {
            Some(finder) => {
                let numbering = finder.number(&self.label_name, self.values(LABELS))?;
                let labels = self.column(LABELS, budget, "labels", |label| numbering.class_of(label))?;
                (Some(numbering.classes), 0.0, labels)
            }
            None => {
                let extremes = |(low, high): (f64, f64), label: f64| (low.min(label), high.max(label));
                let (low, high) = self.values(LABELS).fold((f64::MAX, f64::MIN), extremes);
                let offset = 0f64.clamp(low, high);
                (None, offset, self.column(LABELS, budget, "labels", |label| (label - offset) as f32)?)
            }
        };
        let mut weights = None;
        if let Some(name) = &self.weight_name {
            let column = weights.insert(self.column(WEIGHTS, budget, "weights", |weight| weight as f32)?);
            if !column.iter().any(|weight| weight.is_normal()) {
                return Err(Error::Data(format!(
                    "weight column '{name}' is zero in every row; some row needs weight"
                )));
            }
        }
        Ok(Targets { labels, label_offset, weights, classes, label_name: self.label_name })
    }

    fn column(
        &self,
        index: usize,
        budget: &Budget,
        purpose: &'static str,
        convert: impl Fn(f64) -> f32,
    ) -> Result<Buffer<f32>> {
        let mut column = budget.zeroed(self.rows(), Phase::Ingest, purpose)?;
        column.iter_mut().zip(self.values(index)).for_each(|(slot, value)| *slot = convert(value));
        Ok(column)
    }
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

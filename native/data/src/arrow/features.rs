//! A batch's feature columns, turned into raw chunks.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use emberwood_model::{Feature, FeatureKind, Features};

use super::lists::{Lists, Row};
use super::numbers::Numbers;
use super::wanted::Wanted;
use crate::error::{Error, Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::raw::{CHUNK_ROWS, ChunkWriter, RawChunk, SPARSE_ONE_IN};

/// Chunks aim at this many values, so that one is decoded within the cache.
const CHUNK_VALUES: usize = 1 << 20;
/// A value may be held three times while it is decoded, each as a double.
const DECODING_BYTES_PER_VALUE: usize = 24;
/// Keeps columns that are a power of two long from sharing cache sets while rows are transposed.
const COLUMN_PADDING: usize = 8;

pub struct FeatureSource<'a> {
    shape: Shape<'a>,
    /// What an entry that a sparse vector leaves out stands for.
    absent: f64,
}

enum Shape<'a> {
    Plain(Vec<(&'a str, Numbers<'a>)>),
    Listed(Lists<'a>),
}

impl<'a> FeatureSource<'a> {
    pub fn new(batch: &'a RecordBatch, columns: &[usize]) -> Result<Self> {
        let named = |&index: &usize| (batch.schema_ref().field(index), batch.column(index).as_ref());
        if let [only] = columns
            && let (field, array) = named(only)
            && let Some(lists) = Lists::new(field, array)?
        {
            return Ok(FeatureSource { shape: Shape::Listed(lists), absent: 0.0 });
        }
        let plain = columns.iter().map(named).map(|(field, array)| {
            let name = field.name().as_str();
            // A binary column holds a whole row, so it cannot stand beside others.
            let numbers =
                Numbers::of_feature(field, array)?.filter(|_| array.as_binary_opt::<i32>().is_none());
            let numbers = numbers.ok_or_else(|| {
                Error::Data(format!(
                    "feature column '{name}' has type {}; use numbers, booleans, text, dates or timestamps, \
                     or a single array or vector column",
                    array.data_type()
                ))
            })?;
            Ok((name, numbers))
        });
        Ok(FeatureSource { shape: Shape::Plain(plain.collect::<Result<_>>()?), absent: 0.0 })
    }

    pub fn with_absent_as_missing(self, is_missing: bool) -> Self {
        FeatureSource { absent: if is_missing { f64::NAN } else { 0.0 }, ..self }
    }

    /// None if the features are in an array or vector column and every row of it is null.
    pub fn width(&self) -> Option<usize> {
        match &self.shape {
            Shape::Plain(columns) => Some(columns.len()),
            Shape::Listed(lists) => lists.first_size(),
        }
    }

    pub(crate) fn describe(&self, width: usize, slot_names: &[String], nominal: &[usize]) -> Features {
        let features = self.describe_values(width, slot_names);
        if nominal.is_empty() {
            return features;
        }
        let mut named: Vec<_> = (0..width)
            .map(|index| Feature { name: features.name(index), kind: features.kind(index) })
            .collect();
        for &index in nominal.iter().filter(|&&index| features.kind(index) == FeatureKind::Number) {
            named[index].kind = FeatureKind::Nominal;
        }
        Features::Named(named)
    }

    fn describe_values(&self, width: usize, slot_names: &[String]) -> Features {
        let feature = |name: &str, kind| Feature { name: name.to_owned(), kind };
        match &self.shape {
            Shape::Plain(columns) => {
                Features::Named(columns.iter().map(|&(name, numbers)| feature(name, numbers.kind)).collect())
            }
            Shape::Listed(lists) if slot_names.is_empty() => Features::Slots {
                column: lists.name.to_owned(),
                kind: lists.values.kind,
                count: width as u32,
            },
            Shape::Listed(lists) => {
                Features::Named(slot_names.iter().map(|name| feature(name, lists.values.kind)).collect())
            }
        }
    }

    /// Confirms that the columns can stand for `features`. Rows of a list are checked as they are read.
    pub fn check_against(&self, features: &Features) -> Result<()> {
        let check_kind = |name: &str, kind: FeatureKind, index: usize| {
            if kind == features.kind(index)
                || (kind, features.kind(index)) == (FeatureKind::Number, FeatureKind::Nominal)
            {
                return Ok(());
            }
            let (found, expected) = (kind.name(), features.kind(index).name());
            Err(Error::Data(format!(
                "feature column '{name}' holds a {found} where a {expected} is expected; cast it"
            )))
        };
        match &self.shape {
            Shape::Plain(columns) if columns.len() != features.count() => Err(Error::Data(format!(
                "there are {} feature columns where {} are expected",
                columns.len(),
                features.count()
            ))),
            Shape::Plain(columns) => columns
                .iter()
                .zip(0..)
                .try_for_each(|((name, numbers), index)| check_kind(name, numbers.kind, index)),
            Shape::Listed(lists) => {
                let kinds = if let Features::Named(named) = features { named.len() } else { 1 };
                (0..kinds).try_for_each(|index| check_kind(lists.name, lists.values.kind, index))
            }
        }
    }

    /// Whether the rows are vectors that store few of their `width` values.
    pub(crate) fn is_sparse(&self, width: usize) -> bool {
        let Shape::Listed(lists) = &self.shape else { return false };
        lists.stored_share(width).is_some_and(|share| share * (SPARSE_ONE_IN as f64) < 1.0)
    }

    /// Shows `visit` the row, the feature and the value of everything that is stored. `missing` becomes NaN.
    pub(crate) fn visit_values(
        &self,
        rows: Range<usize>,
        width: usize,
        missing: Option<f64>,
        mut visit: impl FnMut(usize, usize, f64) -> Result<()>,
    ) -> Result<()> {
        let Shape::Listed(lists) = &self.shape else {
            return Err(Error::Data(
                "plain feature columns cannot follow sparse vectors in one fit".to_owned(),
            ));
        };
        let markers =
            missing.map_or([f64::NAN; 2], |missing| [missing, lists.values.rounded_marker(missing)]);
        let mut scratch = Vec::new();
        for row in rows {
            let mut visit = |feature, value| visit(row, feature, blanked(value, markers));
            match lists.row(row, width, &mut scratch)? {
                Row::Null => (0..width).try_for_each(|feature| visit(feature, f64::NAN))?,
                Row::Dense(values) => {
                    values.iter().zip(0..).try_for_each(|(&value, feature)| visit(feature, value))?
                }
                Row::Sparse { indices, values } => indices
                    .iter()
                    .zip(values)
                    .try_for_each(|(&index, &value)| visit(index as usize, value))?,
            }
        }
        Ok(())
    }

    /// A decoder for the `wanted` features, ascending, out of `width`. `missing` becomes NaN.
    pub fn decoder(
        &'a self,
        wanted: &'a [usize],
        width: usize,
        missing: Option<f64>,
        max_rows: usize,
        budget: &'a Budget,
        phase: Phase,
    ) -> Result<Decoder<'a>> {
        let columns_at_once = if matches!(self.shape, Shape::Listed(_)) { wanted.len() } else { 1 };
        Ok(Decoder {
            source: self,
            wanted: Wanted::new(wanted, width),
            missing,
            max_rows,
            values: budget.zeroed(
                columns_at_once * (max_rows + COLUMN_PADDING),
                phase,
                "a batch in transit",
            )?,
            writer: None,
            budget,
            phase,
        })
    }

    /// How many rows a chunk of `columns` columns should have, and how many threads can decode at once,
    /// for decoding to take little of `budget`. Threads give way first, since small chunks cost for longer.
    pub fn chunking(columns: usize, budget: &Budget) -> (usize, usize) {
        let (columns, affordable) = (columns.max(1), budget.target() as usize / 8 / DECODING_BYTES_PER_VALUE);
        let rows = (CHUNK_VALUES.min(affordable) / columns).clamp(1, CHUNK_ROWS);
        (rows, (affordable / (rows * columns)).max(1))
    }
}

pub struct Decoder<'a> {
    source: &'a FeatureSource<'a>,
    wanted: Wanted<'a>,
    missing: Option<f64>,
    max_rows: usize,
    values: Buffer<f64>,
    /// Made for the first chunk.
    writer: Option<ChunkWriter>,
    budget: &'a Budget,
    phase: Phase,
}

impl Decoder<'_> {
    pub fn decode(&mut self, rows: Range<usize>) -> Result<RawChunk> {
        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => ChunkWriter::new(self.wanted.features.len() * self.max_rows, self.budget, self.phase)?,
        };
        match &self.source.shape {
            Shape::Plain(columns) => {
                let values = &mut self.values[..rows.len()];
                for &feature in self.wanted.features {
                    columns[feature].1.read(rows.start, values);
                    blank(values, &columns[feature].1, self.missing);
                    writer.add_column(values);
                }
            }
            Shape::Listed(lists) => {
                let stride = self.transpose(lists, rows.clone())?;
                let columns = self.values.chunks(stride).take(self.wanted.features.len());
                columns.for_each(|column| writer.add_column(&column[..rows.len()]));
            }
        }
        self.writer.insert(writer).finish(rows.len(), self.budget, self.phase)
    }

    /// Without making a chunk: `read(place, first, values)` supplies a run of one wanted feature in `rows`.
    pub fn reader(&mut self, rows: Range<usize>) -> Result<impl Fn(usize, usize, &mut [f64])> {
        let stride = match &self.source.shape {
            Shape::Plain(_) => 0,
            Shape::Listed(lists) => self.transpose(lists, rows.clone())?,
        };
        let decoder = &*self;
        Ok(move |place: usize, first: usize, values: &mut [f64]| match &decoder.source.shape {
            Shape::Plain(columns) => {
                let (_, numbers) = &columns[decoder.wanted.features[place]];
                numbers.read(rows.start + first, values);
                blank(values, numbers, decoder.missing);
            }
            Shape::Listed(_) => {
                values.copy_from_slice(&decoder.values[place * stride + first..][..values.len()])
            }
        })
    }

    /// Returns the distance between columns.
    fn transpose(&mut self, lists: &Lists, rows: Range<usize>) -> Result<usize> {
        let stride = rows.len() + COLUMN_PADDING;
        let values = &mut self.values[..stride * self.wanted.features.len()];
        values.fill(self.source.absent);
        self.wanted.transpose(lists, rows, values, stride)?;
        blank(values, &lists.values, self.missing);
        Ok(stride)
    }
}

fn blank(values: &mut [f64], source: &Numbers, missing: Option<f64>) {
    if let Some(missing) = missing.filter(|_| source.kind != FeatureKind::Text) {
        let markers = [missing, source.rounded_marker(missing)];
        values.iter_mut().for_each(|value| *value = blanked(*value, markers));
    }
}

#[inline(always)]
fn blanked(value: f64, markers: [f64; 2]) -> f64 {
    if value == markers[0] || value == markers[1] { f64::NAN } else { value }
}

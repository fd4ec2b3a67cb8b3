//! What a row has besides its features: labels, a weight, a query, base margins, and whether it validates.

mod classes;
mod collector;

use bytemuck::Pod;
use emberwood_model::Classes;
use serde::{Deserialize, Serialize};

pub use self::classes::MAX_CLASSES;
pub(crate) use self::collector::TargetCollector;
use crate::error::{Phase, Result};
use crate::hashing::mix;
use crate::memory::{Budget, Buffer};
use crate::team::Team;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Regression,
    Classification,
    Ranking,
}

/// What an objective asks of labels that are numbers.
#[derive(Clone, Copy, Debug)]
pub struct LabelRule {
    pub low: f64,
    pub high: f64,
    /// Whether its derivatives depend only on the label less the score.
    pub is_shiftable: bool,
}

impl LabelRule {
    /// A gradient is a label times a weight, and has to fit a 32-bit float.
    pub const ANY: LabelRule = LabelRule { low: -1e19, high: 1e19, is_shiftable: true };
}

/// A column for each part, by its place or by its name. It is stored as it stands in a saved data set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles<T> {
    pub labels: Vec<T>,
    pub weight: Option<T>,
    pub group: Option<T>,
    pub base_margins: Vec<T>,
    pub validation: Option<T>,
}

impl<T> Roles<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.labels
            .iter()
            .chain(&self.weight)
            .chain(&self.group)
            .chain(&self.base_margins)
            .chain(&self.validation)
    }

    /// Visits the columns in the order of [`Roles::iter`].
    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Roles<U> {
        Roles {
            labels: self.labels.iter().map(&mut convert).collect(),
            weight: self.weight.as_ref().map(&mut convert),
            group: self.group.as_ref().map(&mut convert),
            base_margins: self.base_margins.iter().map(&mut convert).collect(),
            validation: self.validation.as_ref().map(&mut convert),
        }
    }
}

pub struct Targets {
    pub names: Roles<String>,
    /// Class numbers, or each label column less its offset.
    pub labels: Vec<Buffer<f32>>,
    /// The training label nearest to zero. Without it, floats could not tell apart labels such as timestamps.
    pub label_offsets: Vec<f64>,
    /// Zero in a validation row. None if every row weighs one.
    pub weights: Option<Buffer<f32>>,
    /// Zero in a training row.
    pub validation_weights: Option<Buffer<f32>>,
    /// A number or a hash for each row's query.
    pub groups: Option<Buffer<u64>>,
    pub base_margins: Vec<Buffer<f32>>,
    pub classes: Option<Classes>,
    /// The rows of all workers.
    pub total_rows: u64,
}

impl Targets {
    pub fn rows(&self) -> usize {
        self.labels[0].len()
    }

    /// Each row's value in one label column, and its weight in training.
    pub fn weighted(&self, column: usize) -> impl Iterator<Item = (f32, f32)> {
        let weights = self.weights.as_deref();
        self.labels[column]
            .iter()
            .enumerate()
            .map(move |(row, &label)| (label, weights.map_or(1.0, |weights| weights[row])))
    }

    /// For each row, one word for all that training sees of it here.
    pub fn digests(&self) -> impl Iterator<Item = u64> {
        let (bits, groups) = (|value: f32| u64::from((value + 0.0).to_bits()), self.groups.as_deref());
        let others: Vec<&[f32]> =
            self.labels[1..].iter().chain(&self.base_margins).map(|column| &**column).collect();
        self.weighted(0).enumerate().map(move |(row, (label, weight))| {
            let words = others.iter().map(|column| bits(column[row])).chain(groups.map(|groups| groups[row]));
            words.fold(bits(label) << 32 | bits(weight), |digest, word| mix(digest) ^ word)
        })
    }

    pub(crate) fn row_bytes(&self) -> usize {
        let floats =
            self.labels.iter().chain(&self.weights).chain(&self.validation_weights).chain(&self.base_margins);
        floats.count() * size_of::<f32>() + self.groups.iter().count() * size_of::<u64>()
    }

    /// Takes on the rows of all workers, in the order of their ranks.
    pub(crate) fn gather(&mut self, team: &Team, budget: &Budget) -> Result<()> {
        let Targets { labels, weights, validation_weights, groups, base_margins, .. } = self;
        let mut floats = labels.iter_mut().chain(weights).chain(validation_weights).chain(base_margins);
        floats.try_for_each(|column| gather_column(column, team, budget))?;
        groups.iter_mut().try_for_each(|column| gather_column(column, team, budget))
    }
}

pub(crate) fn gather_column<T: Pod>(column: &mut Buffer<T>, team: &Team, budget: &Budget) -> Result<()> {
    let all = team.gather_bytes(bytemuck::cast_slice(column).to_vec())?.concat();
    *column = budget.zeroed(all.len() / size_of::<T>(), Phase::Ingest, "labels and weights")?;
    bytemuck::cast_slice_mut(column).copy_from_slice(&all);
    Ok(())
}

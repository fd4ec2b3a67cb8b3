//! What a saved data set has frozen, and the list of its parts.
//!
//! These types are stored as they stand, so their serialised names are part of the file format.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use emberwood_model::{Classes, Envelope, FeatureKind, Features, FormatError};
use serde::{Deserialize, Serialize};

use crate::binning::{Binning, Coding, Column};
use crate::categories::{Dictionaries, categorical};
use crate::error::{Error, Result};
use crate::ingest::MAX_FEATURES;
use crate::raw::RawTable;
use crate::targets::{MAX_CLASSES, Roles, Task};

const MANIFEST: Envelope = Envelope { noun: "data set", magic: "EMBRDATA", version: 1 };

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub(super) features: Features,
    pub(super) dictionaries: Dictionaries,
    pub(super) frozen: Frozen,
    /// The marker that a model keeps for scoring.
    pub(super) model_missing: Option<f64>,
    pub(super) classes: Option<Classes>,
    pub(super) targets: Roles<String>,
    pub(super) fingerprint: u64,
    pub(super) dense: Vec<Column>,
    pub(super) sparse: Vec<Column>,
    pub(super) parts: Vec<Part>,
}

/// The parameters that the codes were made with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Frozen {
    pub max_bin: usize,
    pub max_categories: usize,
    pub missing: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// A plain file name.
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    pub(super) xxh3: u64,
}

impl Manifest {
    pub fn from_bytes(bytes: &[u8]) -> Result<Manifest> {
        let checked = MANIFEST.open(bytes).and_then(|manifest: Manifest| match manifest.flaw() {
            None => Ok(manifest),
            Some(flaw) => Err(FormatError::Invalid(flaw.to_owned())),
        });
        checked.map_err(|error| Error::Data(MANIFEST.explain(&error)))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        MANIFEST.seal(self)
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn rows(&self) -> u64 {
        self.parts.iter().fold(0, |rows, part| rows.saturating_add(part.rows))
    }

    pub fn features(&self) -> &Features {
        &self.features
    }

    pub fn task(&self) -> Task {
        match (&self.classes, &self.targets.group) {
            (Some(_), _) => Task::Classification,
            (None, Some(_)) => Task::Ranking,
            (None, None) => Task::Regression,
        }
    }

    pub fn frozen(&self) -> Frozen {
        self.frozen
    }

    pub fn targets(&self) -> &Roles<String> {
        &self.targets
    }

    /// The binning of the columns that a worker holds.
    pub fn binning(&self, raw: &RawTable) -> Binning {
        let (dense, sparse) = raw.features.split_at(raw.dense_columns);
        let held = |(features, columns): (&[u32], &[Column])| -> Vec<Column> {
            columns.iter().filter(|column| features.binary_search(&column.feature).is_ok()).cloned().collect()
        };
        let columns =
            [(dense, &self.dense[..]), (sparse, &self.sparse[..])].into_iter().flat_map(held).collect();
        Binning { coding: Coding::Codes { offset: 0 }, columns, dense_columns: dense.len() }
    }

    /// The columns of every part.
    pub(super) fn schema(&self) -> SchemaRef {
        let dense = self.dense.iter().map(|column| {
            let width = if column.cuts.bins() <= 256 { DataType::UInt8 } else { DataType::UInt16 };
            Field::new(column.feature.to_string(), width, false)
        });
        let sparse = [("sparse_columns", DataType::UInt32), ("sparse_codes", DataType::UInt16)]
            .map(|(name, element)| Field::new_list(name, Field::new_list_field(element, false), false));
        let label = if self.classes.is_some() { DataType::UInt16 } else { DataType::Float64 };
        let Roles { labels, weight, group, base_margins, validation } = &self.targets;
        let types = (labels.iter().map(|_| label.clone()))
            .chain(weight.iter().map(|_| DataType::Float32))
            .chain(group.iter().map(|_| DataType::UInt64))
            .chain(base_margins.iter().map(|_| DataType::Float32))
            .chain(validation.iter().map(|_| DataType::Boolean));
        let targets =
            self.targets.iter().zip(types).map(|(name, data_type)| Field::new(name, data_type, false));
        let fields = dense.chain(sparse.into_iter().filter(|_| !self.sparse.is_empty())).chain(targets);
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    fn flaw(&self) -> Option<&'static str> {
        let columns = || self.dense.iter().chain(&self.sparse);
        let ascend = |columns: &[Column]| columns.is_sorted_by(|one, other| one.feature < other.feature);
        let is_dense =
            |column: &Column| self.dense.binary_search_by_key(&column.feature, |dense| dense.feature).is_ok();
        let is_plain = |name: &str| {
            name.starts_with("part-") && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let checks = [
            (self.features.count() <= MAX_FEATURES, "it has too many features"),
            (
                columns().next().is_some()
                    && ascend(&self.dense)
                    && ascend(&self.sparse)
                    && !self.sparse.iter().any(is_dense)
                    && columns().all(|column| (column.feature as usize) < self.features.count()),
                "its columns do not match its features",
            ),
            (
                columns().all(|column| {
                    column.cuts.is_valid() && (column.absent_code as usize) < column.cuts.bins()
                }),
                "a column's cuts are out of order",
            ),
            (
                self.classes.as_ref().is_none_or(|classes| (1..=MAX_CLASSES).contains(&classes.count())),
                "it has too few or too many classes",
            ),
            (
                self.targets.labels.len() == 1 || (self.targets.labels.len() > 1 && self.classes.is_none()),
                "it has too few or too many label columns",
            ),
            (
                self.dictionaries.keys().all(|&feature| {
                    (feature as usize) < self.features.count()
                        && self.features.kind(feature as usize) == FeatureKind::Text
                }) && categorical(&self.features).into_iter().all(|feature| {
                    self.dense.iter().any(|column| column.feature == feature && column.cuts.bins() >= 3)
                }),
                "its categories do not match its features",
            ),
            (self.parts.iter().all(|part| is_plain(&part.name)), "a part's name is not a plain file name"),
        ];
        checks.into_iter().find(|&(holds, _)| !holds).map(|(_, flaw)| flaw)
    }
}

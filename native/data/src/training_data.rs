//! One worker's part of the data that a fit starts from.

use std::collections::BTreeMap;
use std::sync::Arc;

use emberwood_model::Features;

use crate::categories::Dictionaries;
use crate::dataset::Manifest;
use crate::error::Result;
use crate::memory::{Budget, Buffer};
use crate::quantised::Quantised;
use crate::raw::RawTable;
use crate::targets::{Targets, gather_column};
use crate::team::Team;

pub struct TrainingData {
    pub features: Features,
    pub dictionaries: Dictionaries,
    /// The marker that the model keeps for scoring.
    pub missing: Option<f64>,
    pub raw: RawTable,
    pub targets: Targets,
    /// What a starting model makes of each row, for each output. Empty without one.
    pub start_scores: Vec<Buffer<f32>>,
    pub cut_source: CutSource,
    pub sharding: Sharding,
    /// The same on every worker, for the same rows in any order.
    pub fingerprint: u64,
}

pub enum CutSource {
    /// With the number of categories in each categorical feature.
    Sketch(BTreeMap<u32, u32>),
    Quantised(Quantised),
    Saved(Arc<Manifest>),
}

/// What each worker holds a share of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharding {
    Rows,
    Features,
}

impl TrainingData {
    /// Gives each worker all the rows, and a share of the columns. There must be a column for each worker.
    pub fn shard_by_features(&mut self, team: &Team, budget: &Budget) -> Result<()> {
        self.raw.transpose(team, budget)?;
        self.raw.make_room(
            (self.raw.rows() * (self.targets.row_bytes() + self.start_scores.len() * size_of::<f32>()))
                as u64,
            budget,
        )?;
        self.sharding = Sharding::Features;
        self.start_scores.iter_mut().try_for_each(|scores| gather_column(scores, team, budget))?;
        self.targets.gather(team, budget)
    }

    /// The workers that hold other rows of this one's columns.
    pub fn column_mates(&self, team: &Team) -> Team {
        if self.sharding == Sharding::Rows { team.clone() } else { team.apart() }
    }
}

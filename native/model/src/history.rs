//! How a model's metrics went, round by round.

use serde::{Deserialize, Serialize};

/// It is stored as it stands, so its serialised names are part of the file format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub series: Vec<Series>,
    /// The number of rounds that early stopping kept. The series go on to the round at which it stopped.
    pub best_rounds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// `train` or `validation`.
    pub rows: String,
    pub metric: String,
    /// The rounds that the model had before the first value.
    pub earlier_rounds: u32,
    pub values: Vec<f64>,
}

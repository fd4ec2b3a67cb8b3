//! Trees, the model file and prediction.

mod envelope;
mod forest;
mod format;
mod header;
mod history;
mod model;
mod objective;
mod tree;

pub use envelope::{Envelope, FormatError};
pub use forest::{Forest, ForestNode, ForestTree};
pub use header::{Classes, Feature, FeatureKind, Features, Header};
pub use history::{History, Series};
pub use model::Model;
pub use objective::{Link, Objective, ObjectiveSettings};
pub use tree::{Branch, MAX_CATEGORY_CODE, Node, Tree};

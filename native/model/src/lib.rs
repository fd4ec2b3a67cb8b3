//! Trees, the model file, prediction and explanations.

mod dump;
mod envelope;
mod explainer;
mod forest;
mod format;
mod header;
mod history;
mod importance;
mod model;
mod objective;
mod quadrature;
mod row;
mod summary;
mod tree;
mod wording;

pub use envelope::{Envelope, FormatError};
pub use explainer::Explainer;
pub use forest::{Forest, ForestNode, ForestTree};
pub use header::{Classes, Feature, FeatureKind, Features, Header};
pub use history::{History, Series};
pub use importance::Importance;
pub use model::Model;
pub use objective::{Link, Objective, ObjectiveSettings};
pub use tree::{Branch, MAX_CATEGORY_CODE, Node, Tree, least_double_rounding_to};

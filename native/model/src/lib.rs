//! Trees, the model file and prediction.

mod envelope;
mod forest;
mod format;
mod header;
mod model;
mod tree;

pub use envelope::{Envelope, FormatError};
pub use forest::{Forest, ForestNode, ForestTree};
pub use header::{Classes, Feature, FeatureKind, Features, Header, Objective};
pub use model::Model;
pub use tree::{Branch, Node, Tree};

//! Trees, the model file and prediction.

mod forest;
mod format;
mod header;
mod model;
mod tree;

pub use forest::{Forest, ForestNode, ForestTree};
pub use format::FormatError;
pub use header::{Classes, Feature, FeatureKind, Header, Objective};
pub use model::Model;
pub use tree::{Branch, Node, Tree};

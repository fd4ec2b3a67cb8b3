//! Reads Arrow arrays as numbers.

mod features;
mod lists;
mod numbers;

pub use features::{Decoder, FeatureSource};
pub(crate) use numbers::Numbers;

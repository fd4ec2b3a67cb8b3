//! Reads Arrow arrays as numbers.

mod features;
mod lists;
mod numbers;
mod packed;

pub use features::{Decoder, FeatureSource};
pub(crate) use numbers::Numbers;
pub use packed::ENCODING_KEY;

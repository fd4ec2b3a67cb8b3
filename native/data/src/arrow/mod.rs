//! Reads Arrow arrays as numbers.

mod features;
mod lists;
mod numbers;
mod packed;
mod texts;
mod wanted;

pub use self::numbers::rounded_marker;
pub use features::{Decoder, FeatureSource};
pub(crate) use numbers::Numbers;
pub use packed::ENCODING_KEY;
pub(crate) use texts::{code_texts, texts};

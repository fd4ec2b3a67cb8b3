//! A saved data set: a manifest with the cuts, and parts that hold bin codes in Arrow's IPC format.

mod manifest;
mod reader;
mod writer;

pub use manifest::{Frozen, Manifest, Part};
pub use reader::DatasetReader;
pub use writer::DatasetWriter;

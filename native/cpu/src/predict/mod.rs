//! Scores a chunk on the calling thread.

mod lookup;
mod mask;
mod program;
mod sliced;

use emberwood_data::RawChunk;
use emberwood_model::Forest;

pub use self::program::SlicedForest;

/// Walks each row down each tree. The chunk's columns are the forest's features.
pub fn predict(forest: &Forest, chunk: &RawChunk, margins: &mut [f64]) {
    forest.predict(|place, first_row, values| chunk.column(place).read(first_row, values), margins);
}

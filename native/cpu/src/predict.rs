//! Scores a chunk on the calling thread.

use emberwood_data::RawChunk;
use emberwood_model::Forest;

/// The chunk's columns are the forest's features.
pub fn predict(forest: &Forest, chunk: &RawChunk, margins: &mut [f64]) {
    forest.predict(|place, first_row, values| chunk.column(place).read(first_row, values), margins);
}

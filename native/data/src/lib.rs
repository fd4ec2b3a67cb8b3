//! Arrow ingest, the sketch, cuts, the layout of bins and the memory budget.

mod arrow;
mod collective;
pub mod counters;
mod cuts;
mod error;
mod ingest;
mod layout;
mod memory;
mod pages;
mod raw;
pub mod sketch;
mod slots;
mod spill;
mod targets;

pub use arrow::{Decoder, ENCODING_KEY, FeatureSource};
pub use collective::Collective;
pub use cuts::Cuts;
pub use error::{Error, OutOfMemory, Phase, Result};
pub use ingest::{Columns, Ingest, MAX_FEATURES, MAX_ROWS, TrainingData};
pub use layout::{BinLayout, CodePosition, Group, LANES, Page, TILE_WORDS, Tile};
pub use memory::{Budget, Buffer, HUGE_PAGE_BYTES, Lease};
pub use pages::PageStore;
pub use raw::{CHUNK_ROWS, Encoding, Piece, RawChunk, RawTable, Slab};
pub use slots::{Held, Slots, Turn};
pub use spill::Scratch;
pub use targets::{MAX_CLASSES, Targets, Task};

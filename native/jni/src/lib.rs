//! The native methods of `emberwood.core.Native`, with a file for each Java class that uses them.
//!
//! Every entry point runs inside [`guard::guard`], and Java holds only the ids of [`handles`].

mod arrow_stream;
mod batch;
mod columns;
mod convert;
mod custom;
mod dataset;
mod exchange;
mod failure;
mod gpus;
mod guard;
mod handles;
mod logging;
mod memory_plan;
mod metrics;
mod model;
mod parameters;
mod predictor;
mod team;
mod trainer;

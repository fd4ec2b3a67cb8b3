//! Fits and predictions from Arrow batches, on whichever device suits.
//!
//! Push batches into a [`Fit`], [`Fit::prepare`] it, call [`Training::boost_round`] until it is done,
//! and score the model with a [`Predictor`].

mod dataset;
mod estimate;
mod fit;
mod gpu;
mod placement;
mod predictor;
mod self_check;
mod training;

pub use dataset::DatasetWriter;
pub use emberwood_cuda::{Reservation, supported_gpus};
pub use emberwood_data::{
    Collective, Columns, ENCODING_KEY, Error, Manifest, OutOfMemory, Part, Phase, Quantised, Result, Scratch,
    Solo, Task, counters, rounded_marker,
};
pub use emberwood_model::{
    Classes, Feature, FeatureKind, Features, FormatError, Header, History, Importance, Model, Objective,
    Series,
};
pub use emberwood_train::{
    Custom, DeviceChoice, LossTotal, Needs, Params, Plan, Residence, Resume, Scored, Sharing, params,
};
pub use estimate::{TableSize, estimate};
pub use fit::{Fit, Source};
pub use gpu::{check_gpu, reserve_gpu_memory, warm_up};
pub use placement::Placement;
pub use predictor::Predictor;
pub use training::Training;

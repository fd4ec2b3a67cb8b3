//! Parameters, objectives, tree growth and boosting, written once above the [`Device`] trait.

mod booster;
mod checkpoint;
mod device;
mod grow;
mod histogram;
mod idle;
mod loss;
mod objective;
pub mod params;
mod plan;
mod prepare;
mod route;
mod sampling;
mod scales;
mod sharing;

pub use booster::Booster;
pub use checkpoint::Resume;
pub use device::{
    Device, Found, Job, RowState, RowValue, Rows, RowsInput, Sibling, Split, Sums, Target, TreeBounds,
};
pub use histogram::{Bin, Scanner, SharedHistograms};
pub use loss::LossTotal;
pub use objective::Setup;
pub use params::{DeviceChoice, Params};
pub use plan::{Choices, Footprint, Loading, Needs, Plan, Residence, Room, Shape, Sharing, Sizing};
pub use prepare::{Context, Devices};
pub use route::{PackedRoute, Route, Routes, SparseRoute};
pub use sampling::{Draw, FeatureFilter, FeatureSampler, LevelSampler, NodePath};
pub use scales::{ExponentCounts, Scales};

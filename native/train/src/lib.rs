//! Parameters, objectives, tree growth and boosting, written once above the [`Device`] trait.

mod booster;
mod checkpoint;
mod constraints;
mod custom;
mod device;
mod dropout;
mod evaluation;
mod grow;
mod histogram;
mod idle;
mod learner;
mod objective;
pub mod params;
mod plan;
mod prepare;
mod route;
mod sampling;
mod scales;
mod scored;
mod sharing;
mod start;

pub use booster::{Booster, Origin};
pub use checkpoint::Resume;
pub use constraints::{ColumnRule, NodeLimits};
pub use custom::{Custom, NoCustom};
pub use device::{
    Derive, Device, Extra, Found, Job, MAX_LISTED, MIN_SMOOTHED_CATEGORIES, RowState, Rows, RowsInput,
    Scoring, Sibling, Smoothing, Split, Sums, Target, TreeBounds,
};
pub use emberwood_metric::Scored;
pub use evaluation::LossTotal;
pub use histogram::{Bin, Scanner, SharedHistograms};
pub use objective::{Output, QUERY_BYTES_PER_ROW, Setup};
pub use params::{DeviceChoice, Params};
pub use plan::{Choices, Footprint, Loading, Needs, Plan, Residence, Room, Shape, Sharing, Sizing};
pub use prepare::{Context, Devices};
pub use route::{CategoryRoute, PackedRoute, Route, Routes, SparseRoute};
pub use sampling::{Draw, FeatureFilter, FeatureSampler, NodePath, Sample};
pub use scales::{ExponentCounts, Scales};

//! Parameters, objectives, tree growth and boosting, written once above the [`Device`] trait.

mod booster;
mod device;
mod grow;
mod objective;
pub mod params;
mod plan;
mod route;
mod scales;

pub use booster::Booster;
pub use device::{Device, Found, Job, Rows, RowsInput, Sibling, Split, Sums, Target, TreeBounds};
pub use objective::Setup;
pub use params::{DeviceChoice, Params};
pub use plan::{Choices, Footprint, Needs, Plan, Residence, Room, Shape, Sizing};
pub use route::{PackedRoute, Route};
pub use scales::{ExponentCounts, Scales};

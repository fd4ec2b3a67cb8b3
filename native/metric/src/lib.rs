//! Metrics, and the derivatives that depend on more than one row: those of ranking and of Cox's model.
//!
//! No result depends on the order of rows, on how they are split into blocks, or on the machine. Sums
//! across blocks are exact integers, and sums within a query follow its ranking.

mod aft;
mod auc;
mod cox;
mod exact;
mod keyed;
mod lambda;
mod metric;
mod names;
mod pointwise;
mod ranking;
mod scored;
mod tally;

pub use cox::{CoxHazards, CoxSums};
pub use exact::ExactSum;
pub use lambda::{RankKind, RankSettings, rank_derivatives};
pub use metric::Metric;
pub use scored::Scored;
pub use tally::Tally;

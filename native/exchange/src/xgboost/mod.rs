//! XGBoost's model document.

mod export;
mod extras;
mod features;
mod import;
mod objective;
mod read_tree;
mod write_tree;

pub use export::export_xgboost;
pub use import::import;

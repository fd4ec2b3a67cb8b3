//! Real XGBoost and LightGBM agree with our exports and imports.

mod exports;
mod imports;
mod python;
mod rows;
mod scores;
mod trained;

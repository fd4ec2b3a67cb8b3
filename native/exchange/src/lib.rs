//! Models to and from XGBoost, and from LightGBM.

mod assemble;
mod categories;
mod document;
mod error;
mod lightgbm;
mod options;
mod xgboost;

use emberwood_model::Model;

pub use error::{Error, Result};
pub use options::{Encoding, ExportOptions, ImportOptions, Rounds};
pub use xgboost::export_xgboost;

/// Reads XGBoost's JSON or UBJSON, or LightGBM's text, whichever the bytes hold.
pub fn import(bytes: &[u8], options: ImportOptions) -> Result<Model> {
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start() {
        bytes @ [b'{', b'i' | b'U' | b'I' | b'l' | b'L' | b'#', ..] => {
            xgboost::import(&document::ubjson::read(bytes)?, options)
        }
        bytes @ [b'{', ..] => xgboost::import(&document::json::read(bytes)?, options),
        bytes @ [b't', b'r', b'e', b'e', b'\r' | b'\n', ..] => lightgbm::import(bytes, options),
        _ => Err(Error::Unrecognised),
    }
}

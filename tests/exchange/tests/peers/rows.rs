//! Rows as a user has them, and as each library takes them.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use emberwood_model::Header;
use serde_json::Value;

/// Nulls, numbers and text.
pub type Rows = Vec<Vec<Value>>;

fn text(cell: &Value) -> Option<String> {
    (!cell.is_null()).then(|| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned))
}

/// Every column that is not text holds doubles.
pub fn batch(rows: &Rows, is_text: impl Fn(usize) -> bool) -> RecordBatch {
    let column = |index: usize| {
        let cells = rows.iter().map(|row| &row[index]);
        let array: ArrayRef = if is_text(index) {
            Arc::new(StringArray::from_iter(cells.map(text)))
        } else {
            Arc::new(Float64Array::from_iter(cells.map(Value::as_f64)))
        };
        (format!("colonne n°{index}"), array)
    };
    RecordBatch::try_from_iter((0..rows[0].len()).map(column)).unwrap()
}

/// Replaces text with its code.
pub fn coded(rows: &Rows, header: &Header) -> Rows {
    let code = |(cell, feature): (&Value, u32)| match (header.dictionaries.get(&feature), text(cell)) {
        (Some(texts), Some(text)) => {
            texts.iter().position(|known| *known == text).map_or(-1, |code| code as i64).into()
        }
        _ => cell.clone(),
    };
    rows.iter().map(|row| row.iter().zip(0..).map(code).collect()).collect()
}

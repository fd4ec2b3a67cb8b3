//! Rows in the layout of Spark's vectors.

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{ArrayRef, Int8Array, Int32Array, ListArray, StructArray};

/// Each row is whether it is stored sparse, and its values.
pub fn vectors(rows: &[(bool, Vec<f64>)]) -> ArrayRef {
    let stored = |(is_sparse, values): &(bool, Vec<f64>)| -> Vec<(i32, f64)> {
        (0..).zip(values.iter().copied()).filter(|&(_, value)| !is_sparse || value != 0.0).collect()
    };
    let indices = rows.iter().map(|row| row.0.then(|| stored(row).into_iter().map(|(index, _)| Some(index))));
    let values = rows.iter().map(|row| Some(stored(row).into_iter().map(|(_, value)| Some(value))));
    let fields: Vec<(&str, ArrayRef)> = vec![
        ("type", Arc::new(Int8Array::from_iter_values(rows.iter().map(|row| (!row.0).into())))),
        (
            "size",
            Arc::new(rows.iter().map(|row| row.0.then_some(row.1.len() as i32)).collect::<Int32Array>()),
        ),
        ("indices", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(indices))),
        ("values", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(values))),
    ];
    Arc::new(StructArray::try_from(fields).expect("the fields have one length"))
}

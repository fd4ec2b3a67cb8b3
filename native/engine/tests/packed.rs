//! Feature columns whose metadata names an encoding.

mod support;

use std::sync::Arc;

use arrow_array::types::Float32Type;
use arrow_array::*;
use arrow_schema::Schema;
use emberwood::{ENCODING_KEY, Task::*};
use support::*;

const ROWS: usize = 200;

fn row(index: usize) -> Option<[f32; 2]> {
    (!index.is_multiple_of(9)).then_some([(index as f32).sin(), (index % 7) as f32])
}

fn labelled(features: ArrayRef) -> RecordBatch {
    let labels = (0..ROWS).map(|index| row(index).map_or(9.0, |[a, b]| a * b).into());
    table([("features", features), ("label", doubles(labels))])
}

fn encoded(encoding: &str, batch: &RecordBatch) -> RecordBatch {
    let schema = batch.schema();
    let features = schema.field(0).clone().with_metadata([(ENCODING_KEY, encoding)]);
    let fields = [Arc::new(features)].into_iter().chain(schema.fields().iter().skip(1).cloned());
    RecordBatch::try_new(Arc::new(Schema::new(fields.collect::<Vec<_>>())), batch.columns().to_vec()).unwrap()
}

/// Sliced past a row of one byte, so that no value is aligned.
fn binary() -> ArrayRef {
    let rows = (0..ROWS).map(|index| row(index).map(|values| values.map(f32::to_le_bytes).concat()));
    shared([Some(vec![0])].into_iter().chain(rows).collect::<BinaryArray>().slice(1, ROWS))
}

#[test]
fn unaligned_binary_rows_agree_with_arrays() {
    let lists = (0..ROWS).map(|index| row(index).map(|values| values.map(Some)));
    let lists = labelled(shared(ListArray::from_iter_primitive::<Float32Type, _, _>(lists)));
    let packed = encoded("f32", &labelled(binary()));
    let model = fit(Regression, "numRounds=3", &packed);
    assert_eq!(model.to_bytes(), fit(Regression, "numRounds=3", &lists).to_bytes());
    assert_eq!(predict(&model, &packed.slice(5, 100)), predict(&model, &lists)[5..105]);
}

#[test]
fn unsuitable_columns_are_refused() {
    let bytes = labelled(shared(Int8Array::from(vec![0; ROWS])));
    let beside =
        table([("features", binary()), ("x", doubles([0.0; ROWS])), ("label", doubles([0.0; ROWS]))]);
    for (batch, expected) in [
        (encoded("f16", &bytes), "holds Int8"),
        (encoded("f8", &bytes), "unknown encoding 'f8'"),
        (labelled(binary()), "has type Binary"),
        (encoded("f32", &beside), "has type Binary"),
    ] {
        let message = refusal(Regression, "", &batch);
        assert!(message.contains("'features'") && message.contains(expected), "{message}");
    }
}

//! Short ways to fit and score through the public API.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{
    Array, ArrayRef, Float64Array, Int8Array, Int32Array, ListArray, RecordBatch, StructArray,
};
use arrow_schema::Field;
use emberwood::{Columns, Fit, Model, Params, Placement, Predictor, Result, Task, Training};

pub fn placement() -> Placement {
    Placement::with_cores(2)
}

pub fn doubles(values: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(values))
}

pub fn shared(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

pub fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true))).unwrap()
}

pub type VectorRow = (Option<(i32, Vec<i32>)>, Vec<f64>);

/// Spark's vector struct. A row with a size and indices is sparse.
pub fn vectors(rows: Vec<VectorRow>) -> ArrayRef {
    let some = |values: &[f64]| Some(values.iter().copied().map(Some).collect::<Vec<_>>());
    let indices =
        rows.iter().map(|(sparse, _)| sparse.as_ref().map(|(_, indices)| indices.iter().copied().map(Some)));
    let fields = [
        ("type", shared(Int8Array::from_iter_values(rows.iter().map(|(sparse, _)| sparse.is_none().into())))),
        (
            "size",
            shared(
                rows.iter().map(|(sparse, _)| sparse.as_ref().map(|(size, _)| *size)).collect::<Int32Array>(),
            ),
        ),
        ("indices", shared(ListArray::from_iter_primitive::<Int32Type, _, _>(indices))),
        (
            "values",
            shared(ListArray::from_iter_primitive::<Float64Type, _, _>(
                rows.iter().map(|(_, values)| some(values)),
            )),
        ),
    ];
    shared(StructArray::from(
        fields
            .map(|(name, array)| (Arc::new(Field::new(name, array.data_type().clone(), true)), array))
            .to_vec(),
    ))
}

/// Reads `name=value` pairs. The device is the CPU unless they name one.
pub fn params(text: &str) -> Params {
    let device = (!text.contains("device=")).then_some(("device", "cpu"));
    Params::parse(text.split_whitespace().map(|pair| pair.split_once('=').unwrap()).chain(device)).unwrap()
}

/// Columns with these names play their parts, and every other is a feature.
pub fn columns(batch: &RecordBatch) -> Columns {
    let parts =
        ["label", "weight", "qid", "margin", "validates"].map(|name| batch.schema().index_of(name).ok());
    let [label, weight, group, margin, validation] = parts;
    let features = (0..batch.num_columns()).filter(|&index| !parts.contains(&Some(index))).collect();
    Columns {
        features,
        label: label.unwrap(),
        weight,
        group,
        base_margins: margin.into_iter().collect(),
        validation,
        ..Columns::default()
    }
}

pub fn prepare(task: Task, settings: &str, batches: &[RecordBatch]) -> Result<Training> {
    let mut fit = Fit::new(params(settings), task, columns(&batches[0]), placement())?;
    batches.iter().try_for_each(|batch| fit.push(batch))?;
    fit.prepare()
}

pub fn finish(mut training: Training) -> Model {
    while !training.is_done() {
        training.boost_round().unwrap();
    }
    training.into_model()
}

pub fn fit(task: Task, settings: &str, batch: &RecordBatch) -> Model {
    finish(prepare(task, settings, std::slice::from_ref(batch)).unwrap())
}

pub fn refusal(task: Task, settings: &str, batch: &RecordBatch) -> String {
    prepare(task, settings, std::slice::from_ref(batch)).err().expect("the fit should fail").to_string()
}

pub fn try_predict(model: &Model, settings: &str, batch: &RecordBatch) -> Result<Vec<f64>> {
    let predictor = Predictor::new(Arc::new(model.clone()), &params(settings), placement())?;
    let mut responses = predictor.margins(&batch.project(&columns(batch).features).unwrap())?;
    model.responses(&mut responses);
    Ok(responses)
}

pub fn predict(model: &Model, batch: &RecordBatch) -> Vec<f64> {
    try_predict(model, "", batch).unwrap()
}

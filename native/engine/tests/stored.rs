//! A data set and a checkpoint in version 1 of their formats. Every later release must open them whole.

mod support;

use std::sync::Arc;

use emberwood::{Fit, Manifest, Resume, Solo, Task::Regression, Training};
use support::*;

const SETTINGS: &str = "numRounds=3 maxDepth=3 subsample=0.8 evalMetric=mae";

fn rows() -> arrow_array::RecordBatch {
    let vector = |row: i32| {
        (Some((500, vec![0, 1 + row % 20])), vec![f64::from(row % 7) / 3.0, f64::from(row % 3) - 0.5])
    };
    let column = |value: fn(i32) -> f64| doubles((0..120).map(value));
    table([
        ("features", vectors((0..120).map(vector).collect())),
        ("label", column(|row| 1e9 + f64::from(row % 7 + row % 20 / 10))),
        ("weight", column(|row| f64::from(1 + row % 2))),
        ("validates", column(|row| (row % 11 == 0).into())),
    ])
}

fn resumed(fit: Fit) -> Training {
    let checkpoint = include_bytes!("stored/checkpoint-1").to_vec();
    let training = fit.prepare_with(Arc::new(Solo), Some(Resume::Saved(checkpoint))).unwrap();
    assert_eq!(training.rounds_done(), 2);
    training
}

#[test]
fn a_stored_checkpoint_resumes_on_the_stored_data_set_and_on_its_rows() {
    let manifest = Arc::new(Manifest::from_bytes(include_bytes!("stored/manifest-1")).unwrap());
    let mut from_parts = Fit::from_dataset(params(SETTINGS), Regression, manifest, placement()).unwrap();
    from_parts.push_part(0, include_bytes!("stored/part-1.arrows")).unwrap();
    let mut from_rows = Fit::new(params(SETTINGS), Regression, columns(&rows()), placement()).unwrap();
    from_rows.push(&rows()).unwrap();
    let expected = fit(Regression, SETTINGS, &rows()).to_bytes();
    assert!([from_parts, from_rows].into_iter().all(|fit| finish(resumed(fit)).to_bytes() == expected));
}

//! Labels and weights as users have them.

mod support;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, RecordBatch, StringArray};
use emberwood::{Classes, Objective, Task::*};
use support::*;

fn with_labels(labels: ArrayRef) -> RecordBatch {
    table([("x", doubles((0..labels.len()).map(|row| (row % 6) as f64))), ("label", labels)])
}

fn cycling<const N: usize>(labels: [f64; N]) -> RecordBatch {
    with_labels(doubles((0..120).map(|row| labels[row % N])))
}

#[test]
fn any_two_labels_train_as_zero_and_one() {
    let expected = fit(Classification, "numRounds=3", &cycling([1.0, 0.0]));
    let texts = shared(StringArray::from_iter_values((0..120).map(|row| ["yes", "no"][row % 2])));
    let cases = [
        (cycling([2.0, 1.0]), Classes::Numbers(vec![1.0, 2.0])),
        (cycling([1.0, -1.0]), Classes::Numbers(vec![-1.0, 1.0])),
        (
            with_labels(shared((0..120).map(|row| Some(row % 2 == 0)).collect::<BooleanArray>())),
            Classes::Booleans,
        ),
        (with_labels(texts), Classes::Texts(vec!["no".to_owned(), "yes".to_owned()])),
    ];
    for (batch, classes) in cases {
        let model = fit(Classification, "numRounds=3", &batch);
        assert_eq!((model.trees(), &model.header().classes), (expected.trees(), &Some(classes)));
    }
}

#[test]
fn a_class_that_is_absent_keeps_its_place() {
    let batch = cycling([0.0, 1.0, 3.0]);
    let model = fit(Classification, "numRounds=20", &batch);
    assert_eq!((model.header().objective, model.outputs()), (Objective::Softprob, 4));
    let third_row = &predict(&model, &batch)[8..12];
    assert!(third_row[3] > 0.9 && third_row[2] < 1e-3 && (third_row.iter().sum::<f64>() - 1.0).abs() < 1e-12);
}

#[test]
fn degenerate_tables_give_valid_models() {
    assert!(predict(&fit(Classification, "", &cycling([1.0])), &cycling([1.0])).iter().all(|&p| p > 0.999));
    assert_eq!(predict(&fit(Classification, "", &cycling([5.0])), &cycling([5.0])), [1.0; 120]);
    let one_row = table([("x", shared(Float64Array::from(vec![None]))), ("label", doubles([2.5]))]);
    assert_eq!(predict(&fit(Regression, "", &one_row), &one_row), [2.5]);
    assert_eq!(predict(&fit(Regression, "numRounds=0", &cycling([1.0, 2.0])), &one_row), [1.5]);
}

#[test]
fn labels_far_from_zero_keep_their_precision() {
    let labels = [1.7e15, 1.7e15 + 1.0, 1.7e15 + 5.0];
    assert_eq!(predict(&fit(Regression, "", &cycling(labels)), &cycling(labels))[..3], labels);
}

#[test]
fn one_huge_label_does_not_stop_the_rest_from_learning() {
    let truth = |row: usize| if row == 0 { 1e9 } else { 1.0 + (row % 50) as f64 / 100.0 };
    let column = doubles((0..20_000).map(|row| if row == 0 { -1.0 } else { (row % 50) as f64 }));
    let batch = table([("x", column), ("label", doubles((0..20_000).map(truth)))]);
    let predicted = predict(&fit(Regression, "numRounds=200", &batch), &batch);
    assert!((1..20_000).all(|row| (predicted[row] - truth(row)).abs() < 0.01), "{:?}", &predicted[..10]);
}

#[test]
fn a_weight_counts_as_that_many_rows() {
    let weighted = |rows: Vec<(usize, f64)>| {
        table([
            ("x", doubles(rows.iter().map(|&(row, _)| row as f64))),
            ("label", doubles(rows.iter().map(|&(row, _)| (row as f64 / 9.0).sin()))),
            ("weight", doubles(rows.iter().map(|&(_, weight)| weight))),
        ])
    };
    let by_weight = weighted((0..150).map(|row| (row, (row % 3) as f64)).collect());
    let by_copies = weighted((0..150).flat_map(|row| vec![(row, 1.0); row % 3]).collect());
    let [first, second] = [&by_weight, &by_copies]
        .map(|batch| predict(&fit(Regression, "numRounds=3 maxDepth=3", batch), &by_weight));
    assert!(first.iter().zip(second).all(|(first, second)| (first - second).abs() < 1e-6));
}

#[test]
fn bad_targets_are_refused_with_the_column_and_the_value() {
    let weighted = |weights| {
        table([("x", doubles([1.0, 2.0])), ("label", doubles([0.0, 1.0])), ("weight", doubles(weights))])
    };
    let cases = [
        (Classification, "", cycling([0.0, 0.25]), "label column 'label' holds 0.25, but class labels"),
        (Regression, "", cycling([0.0, f64::NAN]), "label column 'label' holds NaN;"),
        (Regression, "", cycling([0.0, f64::INFINITY]), "label column 'label' holds inf;"),
        (
            Regression,
            "",
            with_labels(shared(Float64Array::from(vec![Some(1.0), None]))),
            "label column 'label' holds null;",
        ),
        (
            Regression,
            "",
            with_labels(shared(StringArray::from(vec!["1"]))),
            "label column 'label' has type Utf8",
        ),
        (Regression, "", weighted([1.0, -2.0]), "weight column 'weight' holds -2.0;"),
        (Regression, "", weighted([0.0, 0.0]), "weight column 'weight' is zero in every row"),
        (
            Classification,
            "",
            with_labels(doubles((0..10_001).map(f64::from))),
            "label column 'label' has more than 10000",
        ),
        (
            Classification,
            "objective=binary:logistic",
            cycling([0.0, 1.0, 2.0]),
            "label column 'label' has 3 classes",
        ),
        (
            Regression,
            "objective=binary:logistic",
            cycling([0.0]),
            "objective 'binary:logistic' belongs to the classifier",
        ),
        (Regression, "", cycling([0.0]).slice(0, 0), "there are no rows"),
    ];
    for (task, settings, batch, expected) in cases {
        let message = refusal(task, settings, &batch);
        assert!(message.starts_with(expected), "{message}");
    }
}

//! The same values give the same trees, whichever Arrow shape they come in.

mod support;

use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::*;
use emberwood::{Fit, Task::*};
use support::*;

const ROWS: usize = 300;

fn cell(row: usize, feature: usize) -> Option<f64> {
    let value = (row * (feature + 3) % 11) as f64;
    (!(row + feature).is_multiple_of(13)).then_some(if value < 5.0 { 0.0 } else { value })
}

fn rows() -> impl Iterator<Item = Vec<Option<f64>>> {
    (0..ROWS).map(|row| (0..3).map(|feature| cell(row, feature)).collect())
}

fn labels() -> ArrayRef {
    doubles(rows().map(|row| row.iter().map(|value| value.unwrap_or(-4.0)).sum()))
}

fn plain() -> RecordBatch {
    let column = |feature| shared((0..ROWS).map(|row| cell(row, feature)).collect::<Float64Array>());
    table([("a", column(0)), ("b", column(1)), ("c", column(2)), ("label", labels())])
}

#[test]
fn columns_arrays_and_vectors_agree() {
    let mixed = rows().enumerate().map(|(index, row)| {
        let values: Vec<f64> = row.iter().map(|value| value.unwrap_or(f64::NAN)).collect();
        let (indices, entries) = (0..).zip(values.clone()).filter(|&(_, value)| value != 0.0).unzip();
        if index % 2 == 0 { (None, values) } else { (Some((3, indices)), entries) }
    });
    let floats = rows().map(|row| Some(row.into_iter().map(|value| value.map(|value| value as f32))));
    let shapes = [
        shared(ListArray::from_iter_primitive::<Float64Type, _, _>(rows().map(Some))),
        shared(LargeListArray::from_iter_primitive::<Float64Type, _, _>(rows().map(Some))),
        shared(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(floats, 3)),
        vectors(mixed.collect()),
    ];
    let expected = fit(Regression, "numRounds=5", &plain());
    for shape in shapes {
        let batch = table([("features", shape), ("label", labels())]);
        // Slices have offsets, which a reader must honour.
        let model = finish(
            prepare(Regression, "numRounds=5", &[batch.slice(0, 77), batch.slice(77, ROWS - 77)]).unwrap(),
        );
        assert_eq!(model.trees(), expected.trees());
        assert_eq!(model.header().features.name(2), "features[2]");
        assert_eq!(predict(&expected, &batch.slice(5, 290)), predict(&expected, &plain())[5..295]);
    }
}

#[test]
fn every_numeric_type_agrees_with_doubles() {
    let values = || (0..ROWS).map(|row| cell(row, 0));
    macro_rules! column {
        ($array:ty, $native:ty) => {
            shared(values().map(|value| value.map(|value| value as $native)).collect::<$array>())
        };
    }
    let trees = |column| {
        fit(Regression, "numRounds=3", &table([("x", column), ("label", labels())]).slice(3, 290))
            .trees()
            .to_vec()
    };
    let expected = trees(column!(Float64Array, f64));
    let columns = [
        column!(Int8Array, i8),
        column!(Int16Array, i16),
        column!(Int32Array, i32),
        column!(Int64Array, i64),
        column!(UInt8Array, u8),
        column!(UInt64Array, u64),
        column!(Float32Array, f32),
        column!(Date32Array, i32),
        column!(TimestampMicrosecondArray, i64),
        shared(
            values()
                .map(|value| value.map(|value| value as i64 * 1000))
                .collect::<TimestampNanosecondArray>(),
        ),
        doubles(values().map(|value| value.unwrap_or(f64::NAN))),
    ];
    columns.into_iter().for_each(|column| assert_eq!(trees(column), expected));

    let flags = || values().map(|value| value.map(|value| value > 0.0));
    let as_numbers = shared(flags().map(|flag| flag.map(f64::from)).collect::<Float64Array>());
    assert_eq!(trees(shared(flags().collect::<BooleanArray>())), trees(as_numbers));
}

#[test]
fn a_missing_marker_acts_as_null_in_training_and_scoring() {
    let marked = |feature| {
        shared(Float32Array::from_iter_values(
            (0..ROWS).map(|row| cell(row, feature).unwrap_or(-999.9) as f32),
        ))
    };
    let batch = table([("a", marked(0)), ("b", marked(1)), ("c", marked(2)), ("label", labels())]);
    let (model, expected) =
        (fit(Regression, "numRounds=5 missing=-999.9", &batch), fit(Regression, "numRounds=5", &plain()));
    assert_eq!(model.trees(), expected.trees());
    assert_eq!(predict(&model, &batch), predict(&expected, &plain()));
}

#[test]
fn a_missing_marker_spares_its_neighbours() {
    let column = doubles((0..200).map(|row| [99_999_999.0, 100_000_000.0][row % 2]));
    let batch = table([("x", column), ("label", doubles((0..200).map(|row| (row % 2) as f64)))]);
    let predicted = predict(&fit(Regression, "missing=99999999", &batch), &batch);
    assert!(predicted[0] < 0.01 && predicted[1] > 0.99);
}

#[test]
fn null_arrays_are_all_missing_even_before_the_width_is_known() {
    let lists = rows().enumerate().map(|(index, row)| (index >= 40).then_some(row));
    let batch = table([
        ("features", shared(ListArray::from_iter_primitive::<Float64Type, _, _>(lists))),
        ("label", labels()),
    ]);
    let in_parts = finish(
        prepare(Regression, "numRounds=3", &[batch.slice(0, 30), batch.slice(30, ROWS - 30)]).unwrap(),
    );
    assert_eq!(in_parts.to_bytes(), fit(Regression, "numRounds=3", &batch).to_bytes());
    assert!(refusal(Regression, "", &batch.slice(0, 40)).contains("null in every row"));
}

#[test]
fn close_timestamps_and_infinities_can_be_split() {
    let seconds = (0..600).map(|second| 1_700_000_000 + second);
    let infinite = (0..600)
        .map(|row| if row > 300 { f64::INFINITY } else { [f64::NEG_INFINITY, 0.0, f64::MAX][row % 3] });
    for column in [shared(Int64Array::from_iter_values(seconds)), doubles(infinite)] {
        let batch = table([("t", column), ("label", doubles((0..600).map(|row| (row > 300).into())))]);
        let predicted = predict(&fit(Classification, "numRounds=10", &batch), &batch);
        assert!(predicted.iter().enumerate().filter(|&(row, &p)| (p > 0.5) != (row > 300)).count() < 6);
    }
}

#[test]
fn unusable_features_are_refused_by_name() {
    let with = |column| table([("x", column), ("label", doubles([0.0, 1.0]))]);
    let refused = |column| refusal(Regression, "", &with(column));
    assert!(refused(shared(Date64Array::from(vec![1, 2]))).starts_with("feature column 'x' has type Date64"));
    assert!(
        refused(vectors(vec![(None, vec![1.0]), (None, vec![1.0, 2.0])]))
            .starts_with("column 'x' has a row of 2 values where 1")
    );
    for indices in [vec![0, 3], vec![-1, 0], vec![1, 1], vec![0]] {
        assert!(
            refused(vectors(vec![(Some((3, indices)), vec![1.0, 2.0]); 2]))
                .contains("malformed sparse vector")
        );
    }
    assert!(
        refused(vectors(vec![(Some((i32::MAX, vec![])), vec![]); 2]))
            .contains("a fit needs from 1 to 16777216")
    );

    let model = fit(Regression, "", &with(shared(Date32Array::from(vec![1, 2]))));
    let scoring_error = |batch| try_predict(&model, "", &batch).unwrap_err().to_string();
    assert!(
        scoring_error(with(shared(TimestampSecondArray::from(vec![1, 2]))))
            .contains("'x' holds a local_timestamp where a date")
    );
    assert_eq!(scoring_error(plain()), "there are 3 feature columns where 1 are expected");
}

#[test]
fn a_refused_batch_loses_nothing() {
    let good = plain();
    let mut bad = good.columns().to_vec();
    bad[3] = doubles((0..ROWS).map(|row| if row == 200 { f64::NAN } else { 1.0 }));
    let mut fit_in_progress =
        Fit::new(params("numRounds=3"), Regression, columns(&good), placement()).unwrap();
    fit_in_progress.push(&good.slice(0, 100)).unwrap();
    fit_in_progress.push(&RecordBatch::try_new(good.schema(), bad).unwrap()).unwrap_err();
    fit_in_progress.push(&good.slice(100, ROWS - 100)).unwrap();
    assert_eq!(
        finish(fit_in_progress.prepare().unwrap()).to_bytes(),
        fit(Regression, "numRounds=3", &good).to_bytes()
    );
}

//! Sparse vectors cost by their entries.

mod support;

use arrow_array::RecordBatch;
use emberwood::Task::*;
use support::*;

const ROWS: usize = 4000;

/// The same thousand features in use, spread over any width.
fn sample(width: i32) -> RecordBatch {
    let rng = &mut fastrand::Rng::with_seed(1);
    let rows: Vec<Vec<i32>> =
        (0..ROWS).map(|_| (0..1000).filter(|&rank| rng.i32(0..rank + 2) == 0).collect()).collect();
    let labels = doubles(rows.iter().map(|ranks| ranks.iter().filter(|&rank| rank % 7 == 0).count() as f64));
    let vector = |ranks: Vec<i32>| {
        (Some((width, ranks.iter().map(|rank| rank * (width / 1000)).collect())), vec![1.5; ranks.len()])
    };
    table([("features", vectors(rows.into_iter().map(vector).collect())), ("label", labels)])
}

#[test]
fn width_changes_neither_the_memory_nor_the_predictions() {
    let [narrow, wide] = [1000, 16_000_000].map(|width| {
        let batch = sample(width);
        let training = prepare(Regression, "numRounds=5", std::slice::from_ref(&batch)).unwrap();
        let (bytes, codes) = (training.host_bytes(), training.plan().choices.codes_bytes());
        let model = finish(training);
        (bytes, codes, predict(&model, &batch), model.to_bytes().len())
    });
    assert_eq!((narrow.0, &narrow.2), (wide.0, &wide.2));
    // Four-bit codes for a thousand dense features would take 500 bytes a row.
    assert!(wide.1 < 40 * ROWS && wide.3 < 2 * narrow.3, "{} and {}", wide.1, wide.3);
}

#[test]
fn null_and_empty_vectors_among_sparse_ones_train_as_dense_rows_do() {
    let row = |index: usize| (0..40).map(|feature| f64::from(index % 45 == feature)).collect::<Vec<_>>();
    let labels =
        || doubles((0..900).map(|index| if index % 100 < 3 { 9.0 } else { (index % 45 % 4) as f64 }));
    let trees = |stored: Vec<VectorRow>| {
        let (fields, columns, _) =
            vectors(stored).as_any().downcast_ref::<arrow_array::StructArray>().unwrap().clone().into_parts();
        let nulls = (0..900).map(|index| index % 100 >= 3).collect();
        let batch = table([
            ("x", shared(arrow_array::StructArray::new(fields, columns, Some(nulls)))),
            ("label", labels()),
        ]);
        finish(prepare(Regression, "numRounds=3", &[batch.slice(0, 2), batch.slice(2, 898)]).unwrap())
            .to_bytes()
    };
    let sparse = |index: usize| {
        (
            Some((40, (index % 45 < 40).then_some(index as i32 % 45).into_iter().collect())),
            vec![1.0; usize::from(index % 45 < 40)],
        )
    };
    assert_eq!(
        trees((0..900).map(sparse).collect()),
        trees((0..900).map(|index| (None, row(index))).collect())
    );

    let empty = table([
        ("x", vectors(vec![(Some((100, vec![])), vec![]); 4])),
        ("label", doubles([1.0, 2.0, 3.0, 6.0])),
    ]);
    assert_eq!(predict(&fit(Regression, "", &empty), &empty), [3.0; 4]);
}

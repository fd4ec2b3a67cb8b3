//! Text and nominal features.

mod support;

use arrow_array::types::Int32Type;
use arrow_array::{DictionaryArray, RecordBatch, StringArray, StringViewArray};
use emberwood::{Columns, Fit, Task::*};
use support::*;

fn effect(category: usize) -> f64 {
    (category * 7919 % 13) as f64
}

fn with_texts(
    texts: impl Iterator<Item = Option<String>>,
    labels: impl IntoIterator<Item = f64>,
) -> RecordBatch {
    table([("town", shared(texts.collect::<StringArray>())), ("label", doubles(labels))])
}

#[test]
fn thousands_of_categories_are_learnt_from_any_kind_of_column() {
    let category = |row: usize| row % 3000;
    let (texts, labels) = (
        || (0..12_000).map(|row| format!("{:04}", category(row))),
        || doubles((0..12_000).map(|row| effect(category(row)))),
    );
    let batch = table([("town", shared(StringArray::from_iter_values(texts()))), ("label", labels())]);
    let model = fit(Regression, "numRounds=40 maxDepth=12 eta=0.5", &batch);
    assert!(
        predict(&model, &batch)
            .iter()
            .enumerate()
            .all(|(row, found)| (found - effect(category(row))).abs() < 0.5)
    );

    let (expected, owned) = (fit(Regression, "numRounds=2", &batch), texts().collect::<Vec<_>>());
    let dictionary: DictionaryArray<Int32Type> = owned.iter().rev().map(String::as_str).collect();
    let reversed = table([
        ("town", shared(dictionary)),
        ("label", doubles((0..12_000).rev().map(|row| effect(category(row))))),
    ]);
    for other in
        [table([("town", shared(StringViewArray::from_iter_values(texts()))), ("label", labels())]), reversed]
    {
        assert_eq!(fit(Regression, "numRounds=2", &other).to_bytes(), expected.to_bytes());
    }
    let codes = table([("town", doubles((0..12_000).map(|row| category(row) as f64))), ("label", labels())]);
    let mut nominal = Fit::new(
        params("numRounds=2"),
        Regression,
        Columns { nominal: vec![0], ..columns(&codes) },
        placement(),
    )
    .unwrap();
    nominal.push(&codes).unwrap();
    assert_eq!(finish(nominal.prepare().unwrap()).trees(), expected.trees());
}

#[test]
fn with_num_leaves_small_categories_are_not_told_apart() {
    // Four towns of 200 rows, and two of 5 rows whose labels differ by 9.
    let town = |row: usize| if row < 10 { 4 + row % 2 } else { row % 4 };
    let labels = (0..810).map(|row| town(row).pow(2) as f64);
    let batch = with_texts((0..810).map(|row| Some(town(row).to_string())), labels);
    let gap = |settings: &str| {
        let found = predict(&fit(Regression, &format!("numLeaves=8 {settings}"), &batch), &batch);
        found[1] - found[0]
    };
    assert_eq!([gap(""), gap("minDataPerGroup=0")], [0.0; 2]);
    assert!(gap("catSmooth=5 catL2=0 minDataPerGroup=5") > 8.9);
}

#[test]
fn an_unseen_category_scores_as_the_rare_ones_and_null_as_missing() {
    let town = |row: usize| match row % 4 {
        0 => Some("Ayr".to_owned()),
        1 => Some(String::new()),
        2 => None,
        _ => Some(format!("hamlet {row}")),
    };
    let model = fit(
        Regression,
        "maxCategories=2 missing=0",
        &with_texts((0..400).map(town), (0..400).map(|row| (row % 4) as f64)),
    );
    assert_eq!(model.header().dictionaries[&0], ["", "Ayr"]);
    let scored = with_texts([0, 1, 2, 7, 99_999].into_iter().map(town), [0.0; 5]);
    assert!(
        predict(&model, &scored)
            .iter()
            .zip([0.0, 1.0, 2.0, 3.0, 3.0])
            .all(|(found, expected)| (found - expected).abs() < 1e-3)
    );
    let numbers = table([("town", doubles([0.0])), ("label", doubles([0.0]))]);
    assert!(
        try_predict(&model, "", &numbers)
            .unwrap_err()
            .to_string()
            .contains("'town' holds a number where a text")
    );
}

#[test]
fn a_column_of_unique_ids_is_counted_exactly_within_a_small_budget() {
    // Every hundredth id comes again far away, after its table has gone to disk.
    let id = |row: usize| {
        Some(format!("{:060}", if row >= 100_000 && row.is_multiple_of(100) { row - 100_000 } else { row }))
    };
    let batches: Vec<_> = (0..40)
        .map(|batch| with_texts((batch * 5000..(batch + 1) * 5000).map(id), (0..5000).map(f64::from)))
        .collect();
    let training = prepare(Regression, "numRounds=1 maxCategories=1002 memoryBudget=12m", &batches).unwrap();
    assert!(training.peak_host_bytes() <= 12 << 20);
    let expected: Vec<String> = (0..100_000).step_by(100).chain([1, 2]).filter_map(id).collect();
    assert_eq!(finish(training).header().dictionaries[&0], expected);
}

//! Fits that start from bin codes: the user's own, or those of a saved data set.

mod support;

use std::sync::Arc;

use arrow_array::{RecordBatch, UInt8Array};
use emberwood::{Columns, Fit, Manifest, Quantised, Result, Solo, Task, Task::*, Training};
use support::*;

const ROWS: usize = 2000;

fn code(row: usize, feature: usize) -> Option<u8> {
    (!(row + feature).is_multiple_of(17)).then_some((row * (2 * feature + 1) % [256, 5][feature]) as u8)
}

fn with_features(column: impl Fn(usize) -> arrow_array::ArrayRef) -> RecordBatch {
    let label = |row| f64::from(code(row, 0).unwrap_or(9) / 50 + code(row, 1).unwrap_or(7));
    table([("a", column(0)), ("b", column(1)), ("label", doubles((0..ROWS).map(label)))])
}

fn codes() -> RecordBatch {
    with_features(|feature| shared((0..ROWS).map(|row| code(row, feature)).collect::<UInt8Array>()))
}

fn quantised(settings: &str, cuts: Option<Vec<Vec<f64>>>, batch: &RecordBatch) -> Result<Training> {
    let columns = Columns { quantised: Some(Quantised { cuts }), ..columns(batch) };
    let mut fit = Fit::new(params(settings), Regression, columns, placement())?;
    fit.push(batch)?;
    fit.prepare()
}

#[test]
fn codes_give_the_model_that_sketching_them_gives_on_either_device() {
    let _sim = emberwood_cuda_sim::install();
    let expected = fit(Regression, "numRounds=3 maxBin=257 subsample=0.8", &codes());
    for device in ["cpu", "cuda"] {
        let model =
            finish(quantised(&format!("numRounds=3 subsample=0.8 device={device}"), None, &codes()).unwrap());
        assert_eq!(model.to_bytes(), expected.to_bytes());
    }
}

#[test]
fn with_cuts_the_model_scores_raw_values() {
    let cuts = [255, 4].map(|count| (1..=count).map(|code| f64::from(code) * 10.0 - 100.0).collect());
    let raw = with_features(|feature| {
        doubles((0..ROWS).map(|row| {
            code(row, feature).map_or(f64::NAN, |code| f64::from(code) * 10.0 - 100.0 + (row % 10) as f64)
        }))
    });
    let [of_codes, of_values] =
        [None, Some(cuts.to_vec())].map(|cuts| finish(quantised("numRounds=3", cuts, &codes()).unwrap()));
    assert_eq!(predict(&of_values, &raw), predict(&of_codes, &codes()));
}

#[test]
fn bad_codes_and_cuts_are_refused_by_name() {
    let refusal = |cuts: Option<Vec<Vec<f64>>>, value: f64| {
        quantised("", cuts, &table([("x", doubles([0.0, value])), ("label", doubles([0.0, 1.0]))]))
            .err()
            .unwrap()
            .to_string()
    };
    for value in [-1.0, 0.5, 65_535.0, f64::INFINITY] {
        assert!(refusal(None, value).starts_with(&format!("feature 'x' holds {value:?}, but its bin codes")));
    }
    assert!(refusal(Some(vec![vec![3.0]]), 2.0).contains("whole numbers from 0 to 1"));
    assert!(refusal(Some(vec![]), 1.0).starts_with("there are cuts for 0 features, but the rows have 1"));
    for cuts in [vec![2.0, 2.0], vec![f64::NAN], vec![f64::NEG_INFINITY]] {
        assert!(refusal(Some(vec![cuts]), 1.0).starts_with("the cuts of feature 'x' must be"));
    }
}

struct Saved {
    manifest: Vec<u8>,
    parts: Vec<Vec<u8>>,
}

impl Saved {
    fn new(task: Task, settings: &str, batch: &RecordBatch) -> Saved {
        let mut fit = Fit::new(params(settings), task, columns(batch), placement()).unwrap();
        fit.push(batch).unwrap();
        let mut writer = fit.into_dataset(Arc::new(Solo)).unwrap();
        let parts = std::iter::from_fn(|| writer.next_part().unwrap()).map(|(_, bytes)| bytes).collect();
        Saved { parts, manifest: writer.finish().unwrap() }
    }

    fn prepare(&self, task: Task, settings: &str) -> Result<Training> {
        let manifest = Arc::new(Manifest::from_bytes(&self.manifest)?);
        let mut fit = Fit::from_dataset(params(settings), task, manifest, placement())?;
        self.parts.iter().enumerate().try_for_each(|(index, bytes)| fit.push_part(index, bytes))?;
        fit.prepare()
    }
}

#[test]
fn a_saved_data_set_trains_with_other_parameters_but_keeps_what_it_froze() {
    let saved = Saved::new(Classification, "maxBin=40 missing=3", &codes());
    let model = finish(saved.prepare(Classification, "numRounds=2 maxDepth=3 missing=3.0").unwrap());
    assert_eq!(
        model.to_bytes(),
        fit(Classification, "numRounds=2 maxDepth=3 maxBin=40 missing=3", &codes()).to_bytes()
    );
    for (task, settings, expected) in [
        (Classification, "maxBin=256", "parameter 'maxBin' is 256, but the data set was saved with 40"),
        (Classification, "missing=NaN", "parameter 'missing' is NaN, but the data set was saved with 3"),
        (Regression, "", "the data set belongs to the classifier"),
    ] {
        assert!(saved.prepare(task, settings).err().unwrap().to_string().starts_with(expected));
    }
}

#[test]
fn the_widest_codes_survive_saving() {
    let batch = table([
        ("x", doubles((0..70_000).map(f64::from))),
        ("label", doubles((0..70_000).map(|row| (row > 69_000).into()))),
    ]);
    let model =
        finish(Saved::new(Regression, "maxBin=65536", &batch).prepare(Regression, "numRounds=1").unwrap());
    assert_eq!(model.to_bytes(), fit(Regression, "maxBin=65536 numRounds=1", &batch).to_bytes());
}

#[test]
fn a_damaged_or_incomplete_data_set_is_refused() {
    let refusal = |damage: fn(&mut Saved)| {
        let mut saved = Saved::new(Regression, "", &codes());
        damage(&mut saved);
        saved.prepare(Regression, "").err().unwrap().to_string()
    };
    assert!(refusal(|saved| saved.manifest[40] ^= 1).starts_with("the data set is truncated or altered"));
    assert!(refusal(|saved| saved.manifest.clear()).starts_with("this is not an Emberwood data set"));
    for damage in [(|saved| saved.parts[0][900] ^= 1) as fn(&mut Saved), |saved| saved.parts[0].truncate(900)]
    {
        assert!(
            refusal(damage)
                .starts_with("file 'part-00000-00000.arrows' of the data set is truncated or altered")
        );
    }
    assert!(refusal(|saved| saved.parts.clear()).starts_with("the workers were given 0 parts"));
}

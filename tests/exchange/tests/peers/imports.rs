//! Models that the peers trained.

use std::fs;
use std::sync::LazyLock;

use emberwood_exchange::{ImportOptions, Rounds, import};
use emberwood_model::{Model, Objective};
use serde::Deserialize;

use crate::exports::{Export, assert_xgboost_agrees};
use crate::python;
use crate::rows::Rows;
use crate::scores::{Scores, disagreements};

#[derive(Deserialize)]
struct Case {
    file: String,
    rows: Rows,
    scores: Scores,
    rounds: Option<String>,
    missing: Option<f64>,
    #[serde(default)]
    category_codes: bool,
}

static IMPORTS: LazyLock<Vec<(Case, Model)>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let cases: Vec<Case> = python::run("train_peers.py", folder.path());
    let imported = |case: Case| {
        let options = ImportOptions {
            rounds: case
                .rounds
                .as_ref()
                .map(|rounds| if rounds == "best" { Rounds::Best } else { Rounds::All }),
            missing: case.missing,
            category_codes: case.category_codes,
            absent_is_missing: None,
        };
        let model = import(&fs::read(folder.path().join(&case.file)).unwrap(), options);
        let bytes = model.unwrap_or_else(|error| panic!("{}: {error}", case.file)).to_bytes();
        (case, Model::from_bytes(&bytes).unwrap())
    };
    cases.into_iter().map(imported).collect()
});

#[test]
fn imports_agree_with_their_makers() {
    let compare = |(case, model): &(Case, Model)| disagreements(&case.file, model, &case.rows, &case.scores);
    let problems: Vec<String> = IMPORTS.iter().flat_map(compare).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn xgboost_agrees_with_imports_of_every_objective_exported_again() {
    let export = |(case, model): &(Case, Model)| {
        // LightGBM's thresholds fall anywhere between floats.
        let float_inputs = case.file.starts_with("lightgbm");
        let mut rows = case.rows.clone();
        for cell in rows.iter_mut().flatten().filter(|cell| float_inputs && cell.is_f64()) {
            *cell = f64::from(cell.as_f64().unwrap() as f32).into();
        }
        Export { name: case.file.replace('.', "-"), model: model.clone(), rows, float_inputs }
    };
    let exports: Vec<Export> =
        IMPORTS.iter().filter(|(case, _)| !case.file.ends_with(".ubj")).map(export).collect();
    for &objective in Objective::ALL {
        assert!(exports.iter().any(|export| export.model.header().objective == objective), "{objective:?}");
    }
    assert_xgboost_agrees(&exports);
}

//! Has XGBoost score exports.

use std::fs;

use emberwood_exchange::{Encoding, ExportOptions, export_xgboost};
use emberwood_model::{Link, Model};
use serde_json::json;

use crate::python;
use crate::rows::{self, Rows};
use crate::scores::{Scores, disagreements};

pub struct Export {
    pub name: String,
    pub model: Model,
    pub rows: Rows,
    pub float_inputs: bool,
}

pub fn assert_xgboost_agrees(exports: &[Export]) {
    let folder = tempfile::tempdir().unwrap();
    let (mut files, mut listed) = (Vec::new(), Vec::new());
    for export @ Export { name, model, rows, float_inputs } in exports {
        for (encoding, extension) in [(Encoding::Json, "json"), (Encoding::Ubjson, "ubj")] {
            let (file, missing) = (format!("{name}.{extension}"), model.header().missing);
            let bytes =
                export_xgboost(model, ExportOptions { encoding, missing, float_inputs: *float_inputs });
            fs::write(folder.path().join(&file), bytes.unwrap_or_else(|error| panic!("{name}: {error}")))
                .unwrap();
            listed.push(json!({"file": file, "rows": rows::coded(rows, model.header()), "missing": missing, "dictionaries": model.header().dictionaries}));
            files.push((file, export));
        }
    }
    fs::write(folder.path().join("exports.json"), json!(listed).to_string()).unwrap();
    let scores: Vec<Scores> = python::run("score_exports.py", folder.path());
    assert_eq!(scores.len(), files.len());

    let mut problems = Vec::new();
    for ((file, Export { model, rows, .. }), mut scores) in files.into_iter().zip(scores) {
        // XGBoost numbers leaves by their nodes, and sorts even the margins of quantiles.
        let model = model.clone().with_leaf_numbers(Vec::new()).unwrap();
        if model.header().link() == Link::Sorted {
            scores.remove("margins");
        }
        // A model without trees is given a round of single leaves.
        if model.trees().is_empty() {
            scores.remove("leaves");
        }
        problems.extend(disagreements(&file, &model, rows, &scores));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

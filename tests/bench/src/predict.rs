//! Scores a table into a file.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use emberwood::{Model, Predictor};

use crate::settings::Settings;
use crate::table::Table;
use crate::worker::timed;

/// `features` are the table's columns, in the model's order. Returns the time, without reading and writing.
pub fn predict(
    model: Arc<Model>,
    settings: Settings,
    table: &Table,
    features: &[usize],
    out: &Path,
) -> Result<Duration> {
    let mut clock = Duration::ZERO;
    let predictor =
        timed(&mut clock, || Predictor::new(model.clone(), &settings.params, settings.placement))?;
    let mut predictions = Vec::new();
    for batch in table.batches(0..table.rows())? {
        let batch = batch?.project(features)?;
        let responses = timed(&mut clock, || {
            let mut margins = predictor.margins(&batch)?;
            model.responses(&mut margins);
            anyhow::Ok(margins)
        })?;
        predictions.extend(responses.into_iter().flat_map(|response| (response as f32).to_le_bytes()));
    }
    std::fs::write(out, predictions).with_context(|| format!("cannot write {}", out.display()))?;
    Ok(clock)
}

/// The time for the SHAP values of the table's first `rows`.
pub fn explain(
    model: Arc<Model>,
    settings: Settings,
    table: &Table,
    features: &[usize],
    rows: usize,
) -> Result<Duration> {
    let mut clock = Duration::ZERO;
    let predictor = timed(&mut clock, || Predictor::new(model, &settings.params, settings.placement))?;
    for batch in table.batches(0..rows)? {
        let batch = batch?.project(features)?;
        timed(&mut clock, || predictor.contributions(&batch))?;
    }
    Ok(clock)
}

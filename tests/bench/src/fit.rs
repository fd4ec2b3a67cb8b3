//! Times one fit and its predictions.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use emberwood::{Fit, Model, Params, Placement, Predictor, Task};
use sha2::{Digest, Sha256};

use crate::table::{Table, release_readers_memory};

#[derive(clap::Args)]
pub struct FitArgs {
    #[arg(long)]
    train: PathBuf,
    #[arg(long)]
    test: PathBuf,
    /// Where to write the test rows' predictions, as row-major little-endian f32.
    #[arg(long)]
    predictions: PathBuf,
    /// Feed the training file batch by batch and keep none of it.
    #[arg(long)]
    stream: bool,
    /// Parameters such as objective=binary:logistic or maxDepth=8.
    #[arg(value_name = "NAME=VALUE", value_parser = name_and_value)]
    params: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("a parameter is written as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn timed<T>(clock: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = work();
    *clock += start.elapsed();
    outcome
}

pub fn fit(args: FitArgs) -> Result<serde_json::Value> {
    let params = Params::parse(args.params)?;
    let placement = Placement::with_cores(std::thread::available_parallelism()?.get());
    let is_classification = params.objective.is_some_and(|objective| objective.is_classification());
    let task = if is_classification { Task::Classification } else { Task::Regression };
    let (train, test) = (Table::open(&args.train)?, Table::open(&args.test)?);
    let (columns, test_features) = (train.columns()?, test.positions_of(&train)?);
    let batches: Box<dyn Iterator<Item = Result<RecordBatch>>> = if args.stream {
        Box::new(train.batches()?)
    } else {
        Box::new(train.batches()?.collect::<Vec<_>>().into_iter())
    };

    let [mut start_time, mut bin_time, mut train_time, mut predict_time] = [Duration::ZERO; 4];
    // A process pays once for its GPU context, so that is reported apart from the fit.
    timed(&mut start_time, || emberwood::warm_up(&params, &placement))?;
    let mut fit = timed(&mut bin_time, || Fit::new(params.clone(), task, columns, placement.clone()))?;
    for batch in batches {
        let batch = batch?;
        timed(&mut bin_time, || fit.push(&batch))?;
    }
    release_readers_memory();
    let mut training = timed(&mut bin_time, || fit.prepare())?;
    while !training.is_done() {
        timed(&mut train_time, || training.boost_round())?;
    }
    let (device, peak_bytes) = (training.device_name().to_owned(), training.peak_host_bytes());
    let peak_device_bytes = training.peak_device_bytes();
    let model: Arc<Model> = Arc::new(training.into_model());

    let predictor = timed(&mut predict_time, || Predictor::new(model.clone(), &params, placement))?;
    let mut predictions = Vec::new();
    for batch in test.batches()? {
        let batch = batch?.project(&test_features)?;
        let responses = timed(&mut predict_time, || {
            let mut margins = predictor.margins(&batch)?;
            model.responses(&mut margins);
            anyhow::Ok(margins)
        })?;
        predictions.extend(responses.into_iter().flat_map(|response| (response as f32).to_le_bytes()));
    }
    std::fs::write(&args.predictions, predictions)
        .with_context(|| format!("cannot write {}", args.predictions.display()))?;
    Ok(serde_json::json!({
        "device": device,
        "start_s": start_time.as_secs_f64(),
        "bin_s": bin_time.as_secs_f64(),
        "train_s": train_time.as_secs_f64(),
        "predict_s": predict_time.as_secs_f64(),
        "peak_bytes": peak_bytes,
        "peak_device_bytes": peak_device_bytes,
        "model_sha256": hex::encode(Sha256::digest(model.to_bytes())),
    }))
}

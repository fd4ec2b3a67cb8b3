//! Times one fit and its predictions.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use emberwood::{Model, Sharing};
use emberwood_net::Traffic;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::predict::{explain, predict};
use crate::settings::{ParamArgs, Settings};
use crate::source::Source;
use crate::table::Table;
use crate::team::{TeamArgs, in_parallel};
use crate::worker::{Outcome, timed, work};

#[derive(clap::Args)]
pub struct FitArgs {
    /// A Parquet file, or a folder that `save` wrote.
    #[arg(long)]
    train: PathBuf,
    /// A Parquet file to score.
    #[arg(long, requires = "predictions")]
    test: Option<PathBuf>,
    /// Where to write the test rows' predictions, as row-major little-endian f32.
    #[arg(long, requires = "test")]
    predictions: Option<PathBuf>,
    /// Also time the SHAP values of so many test rows.
    #[arg(long, default_value_t = 0, requires = "test")]
    explain: usize,
    /// Feed the training file batch by batch and keep none of it.
    #[arg(long)]
    stream: bool,
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    params: ParamArgs,
}

pub fn fit(args: FitArgs) -> Result<Value> {
    let ranks = usize::from(args.team.ranks);
    let settings = Settings::new(&args.params, ranks)?;
    let test = args.test.as_deref().map(Table::open).transpose()?;
    // A process pays once for its GPU context, so that is reported apart from the fit.
    let mut start_time = Duration::ZERO;
    timed(&mut start_time, || emberwood::warm_up(&settings.params, &settings.placement))?;

    let opened = Instant::now();
    let source = Source::open(&args.train, args.stream)?;
    let test_features = test.as_ref().map(|test| source.features_in(test)).transpose()?;
    let fits = in_parallel(0..ranks, |rank| source.fill(settings.clone(), rank, ranks));
    source.release();
    let workers = args.team.run(fits.into_iter().collect::<Result<_>>()?, work)?;

    let mut report = summarise(&workers, opened)?;
    report["start_s"] = start_time.as_secs_f64().into();
    if let (Some(test), Some(features), Some(out)) = (test, test_features, args.predictions) {
        let (saved, mut load_time) = (workers[0].model.to_bytes(), Duration::ZERO);
        let model = Arc::new(timed(&mut load_time, || Model::from_bytes(&saved))?);
        let settings = Settings::new(&args.params, 1)?;
        report["load_s"] = load_time.as_secs_f64().into();
        report["predict_s"] =
            predict(model.clone(), settings.clone(), &test, &features, &out)?.as_secs_f64().into();
        if args.explain > 0 {
            report["explain_s"] =
                explain(model, settings, &test, &features, args.explain)?.as_secs_f64().into();
        }
    }
    Ok(report)
}

/// Times and sizes are the largest of any worker's.
fn summarise(workers: &[Outcome], opened: Instant) -> Result<Value> {
    let model = workers[0].model.to_bytes();
    ensure!(workers.iter().all(|worker| worker.model.to_bytes() == model), "the workers' models differ");
    let seconds =
        |time: &dyn Fn(&Outcome) -> Duration| workers.iter().map(time).max().map(|time| time.as_secs_f64());
    let most = |count: fn(&Outcome) -> u64| workers.iter().map(count).max();
    let traffic = |of: fn(&Outcome) -> Traffic| {
        let sent = workers.iter().map(|worker| of(worker).bytes_sent);
        json!({
            "exchanges": of(&workers[0]).exchanges,
            "bytes": sent.clone().sum::<u64>(),
            "busiest_bytes": sent.max(),
        })
    };
    Ok(json!({
        "device": workers[0].device,
        "sharding": match workers[0].sharing {
            Sharing::Alone => "none",
            Sharing::ByRows { .. } => "rows",
            Sharing::ByFeatures => "features",
        },
        "bin_s": seconds(&|worker| worker.bin_time),
        "train_s": seconds(&|worker| worker.train_time),
        "first_round_s": seconds(&|worker| worker.first_round - opened),
        "ingested_bytes": most(|worker| worker.ingested_bytes),
        "peak_bytes": most(|worker| worker.peak_bytes),
        "peak_device_bytes": most(|worker| worker.peak_device_bytes),
        "train_file_bytes": most(|worker| worker.train_reads.file_bytes),
        "train_disk_bytes": most(|worker| worker.train_reads.disk_bytes),
        "bin_traffic": traffic(|worker| worker.bin_traffic),
        "train_traffic": traffic(|worker| worker.train_traffic),
        "model_sha256": hex::encode(Sha256::digest(model)),
    }))
}

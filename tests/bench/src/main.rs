//! Drives the native engine without a JVM, for profiling and benchmarks.

mod custom;
mod dataset;
mod fit;
mod generate;
mod predict;
mod settings;
mod source;
mod table;
mod team;
mod worker;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(about, version)]
enum Command {
    /// Trains on a Parquet file or a saved data set, and prints the timings as one line of JSON.
    ///
    /// Every column but label, weight, qid, base_margin and validation is a feature.
    Fit(fit::FitArgs),
    /// Bins a Parquet file and saves it as a data set.
    Save(dataset::SaveArgs),
    /// Writes a synthetic table with a binary label.
    Generate(generate::GenerateArgs),
}

fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn")).init();
    let outcome = match Command::parse() {
        Command::Fit(args) => fit::fit(args).map(|report| println!("{report}")),
        Command::Save(args) => dataset::save(args),
        Command::Generate(args) => generate::generate(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("emberwood-bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}

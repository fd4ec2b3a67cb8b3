//! Drives the native engine without a JVM, for profiling and benchmarks.

mod fit;
mod generate;
mod table;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(about, version)]
enum Command {
    /// Trains on one Parquet file, scores another, and prints the timings as one line of JSON.
    ///
    /// Every column but label, weight and qid is a feature.
    Fit(fit::FitArgs),
    /// Writes a synthetic table with a binary label.
    Generate(generate::GenerateArgs),
}

fn main() -> ExitCode {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("warn")).init();
    let outcome = match Command::parse() {
        Command::Fit(args) => fit::fit(args).map(|report| println!("{report}")),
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

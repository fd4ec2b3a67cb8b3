//! The parameters on the command line, and what follows from them.

use anyhow::{Context, Result};
use emberwood::{Params, Placement, Task};

#[derive(clap::Args)]
pub struct ParamArgs {
    /// Parameters such as objective=binary:logistic or maxDepth=8.
    #[arg(value_name = "NAME=VALUE", value_parser = name_and_value)]
    params: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("a parameter is written as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[derive(Clone)]
pub struct Settings {
    pub params: Params,
    pub task: Task,
    pub placement: Placement,
}

impl Settings {
    /// For each of `workers` that share this machine's cores.
    pub fn new(args: &ParamArgs, workers: usize) -> Result<Settings> {
        let params = Params::parse(args.params.iter().cloned())?;
        let task = match params.objective {
            Some(objective) if objective.is_classification() => Task::Classification,
            Some(objective) if objective.is_ranking() => Task::Ranking,
            _ => Task::Regression,
        };
        Ok(Settings {
            params,
            task,
            placement: Placement::with_cores(std::thread::available_parallelism()?.get().div_ceil(workers)),
        })
    }
}

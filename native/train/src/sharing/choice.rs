//! Whether workers should each hold some rows or some features.

use emberwood_data::{Budget, MAX_ROWS, Result, Sharding, Team, TrainingData};

use crate::device::TreeBounds;
use crate::params::Params;

/// Rough nanoseconds to pack, send and add a histogram cell.
const CELL_COST: f64 = 8.0;
/// The same for a row's gradients and leaf, and for routing it down one level.
const ROW_COST: f64 = 10.0;
const LEVEL_COST: f64 = 6.0;
/// About what a device and the host hold for each row, besides its codes.
const ROW_STATE_BYTES: u64 = 48;

/// Sharding by rows exchanges histograms. Sharding by features repeats each row's own work on every worker.
pub fn choose_sharding(
    params: &Params,
    data: &TrainingData,
    team: &Team,
    budget: &Budget,
) -> Result<Sharding> {
    let (raw, rows, workers) = (&data.raw, data.targets.total_rows, team.size() as f64);
    if team.size() == 1 || raw.columns() < team.size() || rows > MAX_ROWS as u64 {
        return Ok(Sharding::Rows);
    }
    if let Some(sharding) = params.sharding {
        return Ok(sharding);
    }
    let (entries, memory) =
        team.reduce((raw.entries(), budget.target()), |one, other| (one.0 + other.0, one.1.min(other.1)))?;
    let (bins, sparse) = (params.max_bin.min(rows as usize + 1), raw.columns() - raw.dense_columns());
    let cells = raw.dense_columns() * bins + (sparse * bins).min(entries + 2 * sparse);
    let jobs = TreeBounds::new(params, rows as usize).jobs;
    let exchanging = jobs as f64 * cells as f64 * CELL_COST;
    // Every worker also sends every other a bit for each row.
    let per_row = ROW_COST + f64::from(jobs.ilog2() + 1) * (LEVEL_COST + workers / 8.0);
    let repeating = rows as f64 * (1.0 - 1.0 / workers) * per_row;
    let outputs = data.targets.classes.as_ref().map_or(1, |classes| classes.count()) as u64;
    let fits = rows * (ROW_STATE_BYTES + 4 * outputs) <= memory / 4;
    Ok(if fits && repeating < exchanging { Sharding::Features } else { Sharding::Rows })
}

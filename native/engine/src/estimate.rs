//! The memory plan for a table that is described rather than read.

use emberwood_cpu::CpuSizing;
use emberwood_cuda::CudaSizing;
use emberwood_data::{
    Budget, ColumnShape, Error, FeatureSource, MAX_CLASSES, MAX_FEATURES, MAX_ROWS, Result,
};
use emberwood_model::Objective;
use emberwood_train::{DeviceChoice, Loading, Params, Plan, Room, Shape, Sharing, TreeBounds};

use crate::placement::{Placement, thread_pool};

#[derive(Clone, Copy, Debug)]
pub struct TableSize {
    pub rows: usize,
    pub features: usize,
    /// None for regression.
    pub classes: Option<usize>,
    pub is_weighted: bool,
}

/// Plans one worker as if every feature were a dense float that fills `maxBin`, for a GPU if `device` is `cuda`
/// and otherwise for the CPU.
///
/// The fit may run elsewhere, so this machine's memory plays no part: an automatic budget has no limit.
pub fn estimate(params: &Params, table: TableSize, placement: &Placement) -> Result<Plan> {
    let TableSize { rows, features, classes, is_weighted } = table;
    for (what, count, most) in [
        ("rows", rows, MAX_ROWS),
        ("features", features, MAX_FEATURES),
        ("classes", classes.unwrap_or(1), MAX_CLASSES),
    ] {
        if !(1..=most).contains(&count) {
            return Err(Error::Data(format!("a plan needs from 1 to {most} {what}, not {}", count as i64)));
        }
    }
    let softmax_outputs =
        classes.filter(|&classes| classes != 2 || params.objective == Some(Objective::Softprob));
    let column =
        |feature| ColumnShape { feature, bins: params.max_bin.min(rows + 1), absent_code: 0, entries: None };
    let shape = Shape {
        rows,
        columns: (0..features as u32).map(column).collect(),
        is_sampled: params.subsample < 1.0,
        sharing: Sharing::Alone,
        outputs: softmax_outputs.unwrap_or(if params.objective == Some(Objective::Quantile) {
            params.quantiles.len()
        } else {
            1
        }),
        rules: Vec::new(),
        label_columns: 1,
        is_weighted,
        has_validation: false,
        has_frozen_scores: params.num_parallel_tree > 1,
        has_normalisers: softmax_outputs.is_some(),
        bounds: TreeBounds::new(params, rows),
    };
    let [host, gpu] =
        [params.memory_budget, params.device_memory_budget].map(|budget| budget.unwrap_or(u64::MAX));
    // A fit holds these while it plans.
    let held = (shape.cuts_bytes()
        + rows * size_of::<f32>() * (1 + usize::from(is_weighted) + usize::from(shape.is_sampled)))
        as u64;
    let room = Room::host(host.saturating_sub(held), host);
    let plan = if params.device == DeviceChoice::Cuda {
        Plan::choose(
            &CudaSizing,
            &shape,
            room,
            Some(Room { name: "the GPU".to_owned(), free: gpu, total: gpu }),
        )
    } else {
        thread_pool(placement.threads(params))?.install(|| Plan::choose(&CpuSizing, &shape, room, None))
    };
    // Raw values stay in memory while half of the budget is free.
    let raw = (rows * features * size_of::<f32>()) as u64;
    let raw_in_memory = raw.min(host / 2);
    let (chunk_rows, decoders) = FeatureSource::chunking(features, &Budget::host(host));
    let decoding =
        rows.min(chunk_rows * decoders.min(placement.threads(params))) * features * size_of::<f64>();
    let earlier_peak = held + raw_in_memory + decoding as u64;
    Ok(plan?
        .with_loading(Loading { earlier_peak, held, raw_in_memory, raw_on_disk: raw - raw_in_memory }, host))
}

//! The memory plan for a table that is described rather than read.

use emberwood_cpu::CpuSizing;
use emberwood_cuda::CudaSizing;
use emberwood_data::{Error, MAX_CLASSES, MAX_FEATURES, MAX_ROWS, Result};
use emberwood_model::Objective;
use emberwood_train::{DeviceChoice, Params, Plan, Room, Shape, TreeBounds};

use crate::placement::{Placement, thread_pool};

#[derive(Clone, Copy, Debug)]
pub struct TableSize {
    pub rows: usize,
    pub features: usize,
    /// None for regression.
    pub classes: Option<usize>,
    pub is_weighted: bool,
}

/// Plans as if every feature filled `maxBin`, for a GPU if `device` is `cuda` and otherwise for the CPU.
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
    let shape = Shape {
        rows,
        feature_bins: vec![params.max_bin.min(rows + 1); features],
        outputs: softmax_outputs.unwrap_or(1),
        is_weighted,
        has_normalisers: softmax_outputs.is_some(),
        bounds: TreeBounds::new(params.max_depth, rows),
    };
    let [host, gpu] =
        [params.memory_budget, params.device_memory_budget].map(|budget| budget.unwrap_or(u64::MAX));
    // A fit holds these while it plans.
    let held = shape.cuts_bytes() + rows * size_of::<f32>() * (1 + usize::from(is_weighted));
    let host = Room::host(host.saturating_sub(held as u64), host);
    if params.device == DeviceChoice::Cuda {
        return Plan::choose(
            &CudaSizing,
            &shape,
            host,
            Some(Room { name: "the GPU".to_owned(), free: gpu, total: gpu }),
        );
    }
    thread_pool(placement.threads(params))?.install(|| Plan::choose(&CpuSizing, &shape, host, None))
}

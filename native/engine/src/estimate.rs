//! The memory plan for a table that is described rather than read.

use emberwood_cpu::CpuSizing;
use emberwood_cuda::CudaSizing;
use emberwood_data::{
    Budget, ColumnShape, Error, FeatureSource, MAX_CLASSES, MAX_FEATURES, MAX_ROWS, Result, Task,
};
use emberwood_model::Objective;
use emberwood_train::params::ClassWeight;
use emberwood_train::{
    DeviceChoice, Loading, Params, Plan, QUERY_BYTES_PER_ROW, Room, Setup, Shape, Sharing, TreeBounds,
};

use crate::placement::{Placement, thread_pool};

#[derive(Clone, Copy, Debug)]
pub struct TableSize {
    pub task: Task,
    pub rows: usize,
    /// Beyond `rows`.
    pub validation_rows: usize,
    pub features: usize,
    /// It counts only for classification.
    pub classes: usize,
    pub label_columns: usize,
    pub is_weighted: bool,
    pub has_base_margins: bool,
}

impl TableSize {
    /// With one label, of two classes for classification, and no other column.
    pub fn new(task: Task, rows: usize, features: usize) -> TableSize {
        TableSize {
            task,
            rows,
            validation_rows: 0,
            features,
            classes: 2,
            label_columns: 1,
            is_weighted: false,
            has_base_margins: false,
        }
    }

    fn check(&self) -> Result<()> {
        for (what, count, least, most) in [
            ("rows", self.rows, 1, MAX_ROWS),
            ("validation rows", self.validation_rows, 0, MAX_ROWS.saturating_sub(self.rows)),
            ("features", self.features, 1, MAX_FEATURES),
            ("classes", self.classes, 1, MAX_CLASSES),
            ("label columns", self.label_columns, 1, MAX_CLASSES),
        ] {
            if !(least..=most).contains(&count) {
                return Err(Error::Data(format!(
                    "a plan needs from {least} to {most} {what}, not {}",
                    count as i64
                )));
            }
        }
        Ok(())
    }

    /// What the rounds depend on, and the bytes for each row that the host holds beside them.
    fn shape(&self, params: &Params) -> (Shape, usize) {
        use Objective::*;
        let (rows, has_validation) = (self.rows + self.validation_rows, self.validation_rows > 0);
        let (objective, is_ranking) = (params.objective, self.task == Task::Ranking);
        let has_class_outputs =
            self.task == Task::Classification && (self.classes != 2 || objective == Some(Softprob));
        let outputs = match objective {
            _ if has_class_outputs => self.classes,
            Some(Quantile) => params.quantiles.len(),
            Some(Aft) => 1,
            _ => self.label_columns,
        };
        let derives_on_host = is_ranking || matches!(objective, Some(Cox | Custom));
        let has_own_weights = self.is_weighted || has_validation;
        let has_class_weights = params.scale_pos_weight != 1.0
            || !matches!(&params.class_weight, ClassWeight::Listed(weights) if weights.is_empty());
        let bins = params.max_bin.min(self.rows + 1);
        let column = |feature| ColumnShape { feature, bins, absent_code: 0, entries: None };
        let shape = Shape {
            rows,
            columns: (0..self.features as u32).map(column).collect(),
            is_sampled: params.subsample < 1.0,
            sharing: Sharing::Alone,
            outputs,
            rules: Vec::new(),
            label_columns: if objective == Some(Aft) { 2 } else { self.label_columns },
            is_weighted: has_own_weights || has_class_weights,
            has_validation,
            has_frozen_scores: !derives_on_host && params.num_parallel_tree > 1,
            has_normalisers: !derives_on_host && has_class_outputs,
            bounds: TreeBounds::new(params, rows),
        };
        let floats = [
            (true, self.label_columns),
            (has_own_weights, 1),
            (has_validation, 1),
            (has_class_weights, 1),
            (shape.is_sampled, 1),
            (objective == Some(Cox), 1),
            (objective == Some(Aft), 2),
            // Gradients and hessians.
            (derives_on_host, 2 * outputs),
            // The margins, and the scores that start from them.
            (self.has_base_margins, 2 * outputs),
        ];
        let floats: usize = floats.iter().map(|&(is_held, count)| usize::from(is_held) * count).sum();
        (shape, floats * size_of::<f32>() + usize::from(is_ranking) * QUERY_BYTES_PER_ROW)
    }
}

/// Plans one worker as if every feature were a dense float that fills `maxBin`, for a GPU if `device` is `cuda`
/// and otherwise for the CPU.
///
/// The fit may run elsewhere, so this machine's memory plays no part: an automatic budget has no limit.
pub fn estimate(params: &Params, table: TableSize, placement: &Placement) -> Result<Plan> {
    table.check()?;
    Setup::label_rule(params, table.task)?;
    let (shape, held_per_row) = table.shape(params);
    let (rows, features) = (shape.rows, table.features);
    let [host, gpu] =
        [params.memory_budget, params.device_memory_budget].map(|budget| budget.unwrap_or(u64::MAX));
    // A fit holds these while it plans.
    let held = (shape.cuts_bytes() + rows * held_per_row) as u64;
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

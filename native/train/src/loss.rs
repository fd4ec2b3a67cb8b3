//! The training loss, for reports of progress. No model depends on it.

use emberwood_data::Result;
use emberwood_formula::Loss;

use crate::device::{RowValue, Rows};
use crate::plan::Shape;

const BLOCK_VALUES: usize = 1 << 16;

/// Add up the workers' totals and their weights, then divide.
#[derive(Clone, Copy, Debug)]
pub struct LossTotal {
    pub name: &'static str,
    pub total: f64,
    pub weight: f64,
}

/// The loss of the first `count` rows.
pub(crate) fn measure(rows: &mut dyn Rows, count: usize, shape: &Shape, loss: Loss) -> Result<LossTotal> {
    let name = [(Loss::Logistic, "logloss"), (Loss::Softmax, "mlogloss")]
        .into_iter()
        .find(|named| named.0 == loss)
        .map_or("mse", |named| named.1);
    let (mut sum, block_rows) =
        (LossTotal { name, total: 0.0, weight: 0.0 }, BLOCK_VALUES.div_ceil(shape.outputs));
    for first_row in (0..count).step_by(block_rows) {
        let mut read = |value: RowValue| {
            let mut values = vec![0.0; block_rows.min(count - first_row)];
            rows.read(value, first_row, &mut values).map(|()| values)
        };
        let (labels, weights) =
            (read(RowValue::Label)?, shape.is_weighted.then(|| read(RowValue::Weight)).transpose()?);
        let scores =
            (0..shape.outputs).map(|output| read(RowValue::Score(output))).collect::<Result<Vec<_>>>()?;
        for (row, &label) in labels.iter().enumerate() {
            let weight = f64::from(weights.as_ref().map_or(1.0, |weights| weights[row]));
            sum.total += weight * loss.value(label, |output| scores[output][row], shape.outputs);
            sum.weight += weight;
        }
    }
    Ok(sum)
}

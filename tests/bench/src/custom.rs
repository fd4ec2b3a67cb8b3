//! The objective that `objective=custom` stands for here.

use emberwood::{Custom, Result, Scored};

pub struct SquaredError;

impl Custom for SquaredError {
    fn derivatives(&mut self, rows: &Scored, gradients: &mut [f32], hessians: &mut [f32]) -> Result<()> {
        for ((gradient, margin), label) in gradients.iter_mut().zip(rows.margins).zip(rows.labels) {
            *gradient = (margin - label) as f32;
        }
        hessians.fill(1.0);
        Ok(())
    }
}

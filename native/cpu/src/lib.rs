//! The [`Device`] on threads and vector instructions. It runs on the caller's rayon pool.

mod bin;
mod count_keys;
mod gradients;
mod histogram;
mod leaves;
mod predict;
mod route;
mod rows;
mod scan;
mod search;
mod vector;

use emberwood_data::sketch::{KeyCounter, SketchInput};
use emberwood_data::{Budget, Result};
use emberwood_train::{Device, Rows, RowsInput};

pub use predict::predict;
pub use vector::Instructions;

pub struct CpuDevice {
    pub budget: Budget,
    pub instructions: Instructions,
}

impl Device for CpuDevice {
    fn key_counter<'a>(&'a self, input: SketchInput<'a>) -> Result<Box<dyn KeyCounter + 'a>> {
        Ok(Box::new(count_keys::CpuKeyCounter { input, instructions: self.instructions }))
    }

    fn load(&self, input: RowsInput) -> Result<Box<dyn Rows>> {
        Ok(Box::new(rows::CpuRows::load(input, self)?))
    }
}

//! The [`Device`] on threads and vector instructions. It runs on the caller's rayon pool.

mod bin;
mod codes;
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
use emberwood_data::{Budget, RawTable, Result};
use emberwood_train::{Choices, Device, Footprint, Needs, Room, Rows, RowsInput, Shape, Sizing};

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

    fn gpu_room(&self) -> Result<Option<Room>> {
        Ok(None)
    }

    fn sizing(&self) -> &dyn Sizing {
        &CpuSizing
    }

    fn load(&self, raw: &mut RawTable, input: RowsInput) -> Result<Box<dyn Rows>> {
        Ok(Box::new(rows::CpuRows::load(raw, input, self)?))
    }
}

pub struct CpuSizing;

impl Sizing for CpuSizing {
    fn footprint(&self, shape: &Shape, choices: &Choices) -> Footprint {
        let host = vec![
            ("bins", codes::Codes::bytes(choices)),
            ("row state", shape.row_state_bytes()),
            ("working histograms", search::Searcher::working_bytes(shape, choices)),
            ("kept histograms", choices.pool_bytes()),
        ];
        Footprint { host: Needs(host), gpu: Needs::default() }
    }

    fn useful_extra_builds(&self, shape: &Shape, choices: &Choices) -> usize {
        search::useful_streams(shape, choices)
    }
}

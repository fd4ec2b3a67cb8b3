//! The device of a worker that has no rows. It adds nothing to any sum, and still scans its share of features.

use bytemuck::Zeroable;
use emberwood_data::sketch::{Cell, CountRequest, KeyCounter, SketchInput};
use emberwood_data::{RawTable, Result};

use crate::device::{Derive, Device, Found, Job, Rows, RowsInput, Scoring, Sums};
use crate::histogram::Bin;
use crate::plan::{Choices, Footprint, Room, Shape, Sizing};
use crate::route::Routes;
use crate::scales::{ExponentCounts, Scales};

pub(crate) struct Idle;

impl Device for Idle {
    fn key_counter<'a>(&'a self, _: SketchInput<'a>) -> Result<Box<dyn KeyCounter + 'a>> {
        Ok(Box::new(Idle))
    }

    fn gpu_room(&self) -> Result<Option<Room>> {
        Ok(None)
    }

    fn sizing(&self) -> &dyn Sizing {
        self
    }

    fn load(&self, _: &mut RawTable, _: RowsInput) -> Result<Box<dyn Rows>> {
        Ok(Box::new(Idle))
    }
}

impl KeyCounter for Idle {
    fn max_requests(&self) -> usize {
        usize::MAX
    }

    fn count(&mut self, _: &[CountRequest], cells: &mut [Cell]) -> Result<()> {
        cells.fill(Cell::default());
        Ok(())
    }
}

impl Sizing for Idle {
    fn footprint(&self, _: &Shape, _: &Choices) -> Footprint {
        Footprint::default()
    }

    fn useful_extra_builds(&self, _: &Shape, _: &Choices) -> usize {
        0
    }
}

impl Rows for Idle {
    fn normalise(&mut self) -> Result<()> {
        Ok(())
    }

    fn gradients(&mut self, _: Derive) -> Result<ExponentCounts> {
        Ok(ExponentCounts::zeroed())
    }

    fn freeze_scores(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn write_derivatives(&mut self, _: [&[f32]; 2]) -> Result<()> {
        Ok(())
    }

    fn quantise(&mut self, _: &Scales) -> Result<Sums> {
        Ok(Sums::default())
    }

    fn return_to_root(&mut self) -> Result<()> {
        Ok(())
    }

    fn route(&mut self, _: &Routes) -> Result<()> {
        Ok(())
    }

    fn find_splits(&mut self, _: &Routes, jobs: &[Job], _: Scoring) -> Result<Vec<Found>> {
        Ok(vec![Found::default(); jobs.len()])
    }

    fn histograms(&mut self, _: &Routes, _: &[Job], histograms: &mut [Bin]) -> Result<()> {
        histograms.fill(Bin::zeroed());
        Ok(())
    }

    fn leaf_sums(&mut self, routes: &Routes) -> Result<Vec<Sums>> {
        Ok(vec![Sums::default(); routes.nodes])
    }

    fn add_leaves(&mut self, _: usize, _: &[f32]) -> Result<()> {
        Ok(())
    }

    fn edit_nodes(&mut self, edit: &mut dyn FnMut(&mut [u32]) -> Result<()>) -> Result<()> {
        edit(&mut [])
    }

    fn read_scores(&mut self, _: usize, _: usize, _: &mut [f32]) -> Result<()> {
        Ok(())
    }
}

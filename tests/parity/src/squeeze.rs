//! Makes the planner page small tables, by telling it that anything roomier would not fit.

use emberwood_data::sketch::{KeyCounter, SketchInput};
use emberwood_data::{RawTable, Result};
use emberwood_train::{Choices, Device, Footprint, Residence, Room, Rows, RowsInput, Shape, Sizing};
use fastrand::Rng;

/// The most that a plan may choose.
#[derive(Clone, Copy, Debug)]
pub struct Squeeze {
    pub residence: Residence,
    groups_in_tile: usize,
    tiles_in_page: usize,
    extra_builds: usize,
    slots: usize,
    subtracts: bool,
    host_pages: usize,
    gpu_pages: usize,
}

impl Squeeze {
    pub fn random(residences: &[Residence], rng: &mut Rng) -> Squeeze {
        let residence = residences[rng.usize(..residences.len())];
        let mut if_paged =
            |most: usize| if residence == Residence::Resident { usize::MAX } else { rng.usize(1..=most) };
        let (groups_in_tile, tiles_in_page) = (if_paged(5), if_paged(3));
        Squeeze {
            residence,
            groups_in_tile,
            tiles_in_page,
            extra_builds: rng.usize(..6),
            slots: rng.usize(..4),
            subtracts: rng.u32(..4) > 0,
            host_pages: rng.usize(2..5),
            gpu_pages: rng.usize(1..4),
        }
    }

    fn allows(
        &self,
        Choices {
            layout,
            residence,
            extra_builds,
            slots,
            extra_exchanged,
            owned_slots,
            host_pages,
            gpu_pages,
        }: &Choices,
    ) -> bool {
        *residence == self.residence
            && layout.tiles().iter().all(|tile| tile.is_sparse() || tile.groups.len() <= self.groups_in_tile)
            && layout.max_of_pages(|page| page.tiles.len()) <= self.tiles_in_page
            && *extra_builds.max(extra_exchanged) <= self.extra_builds
            && *slots.max(owned_slots) <= self.slots
            && *host_pages <= self.host_pages
            && *gpu_pages <= self.gpu_pages
    }
}

pub struct Squeezed<'a> {
    pub device: &'a dyn Device,
    pub squeeze: Squeeze,
}

impl Device for Squeezed<'_> {
    fn key_counter<'a>(&'a self, input: SketchInput<'a>) -> Result<Box<dyn KeyCounter + 'a>> {
        self.device.key_counter(input)
    }

    fn gpu_room(&self) -> Result<Option<Room>> {
        self.device.gpu_room()
    }

    fn sizing(&self) -> &dyn Sizing {
        self
    }

    fn load(&self, raw: &mut RawTable, input: RowsInput) -> Result<Box<dyn Rows>> {
        self.device.load(raw, input)
    }
}

impl Sizing for Squeezed<'_> {
    fn footprint(&self, shape: &Shape, choices: &Choices) -> Footprint {
        let mut footprint = self.device.sizing().footprint(shape, choices);
        if !self.squeeze.allows(choices) {
            footprint.host.0 = vec![("more than there is", usize::MAX)];
        }
        footprint
    }

    fn useful_extra_builds(&self, shape: &Shape, choices: &Choices) -> usize {
        self.device.sizing().useful_extra_builds(shape, choices)
    }

    fn gains_by_subtraction(&self, _: &Shape, _: &Choices) -> bool {
        self.squeeze.subtracts
    }
}

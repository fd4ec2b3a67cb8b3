//! Searches for the fastest choices that fit.

use std::iter::repeat;
use std::sync::Arc;

use emberwood_data::{BinLayout, Error, OutOfMemory, Phase, Result, TILE_WORDS};

use super::report::Size;
use super::{Choices, Footprint, Loading, Needs, Plan, Residence, Room, Shape, Sharing, Sizing};
use crate::histogram::Bin;
use crate::sharing::Reducer;

/// With larger pages, the first takes long to arrive and nothing overlaps it.
const MAX_PAGE_BYTES: usize = 64 << 20;
/// Beyond this, the nodes are so many and so small that rebuilding their histograms costs little more.
const MAX_POOL_BYTES: usize = 1 << 30;
const GPU_MARGIN_BYTES: u64 = 64 << 20;

struct Planner<'a> {
    device: &'a dyn Sizing,
    shape: &'a Shape,
    host: Room,
    gpu: Option<Room>,
}

/// The largest number up to `most` that passes, given that 0 does and that passing numbers come first.
fn largest(most: usize, passes: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = high - (high - low) / 2;
        if passes(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

impl Planner<'_> {
    fn footprint(&self, choices: &Choices) -> Footprint {
        let mut footprint = self.device.footprint(self.shape, choices);
        if let Sharing::ByRows { owned_bins, workers } = self.shape.sharing {
            footprint.host.0.extend([
                ("exchanged histograms", Reducer::working_bytes(choices, owned_bins, workers)),
                ("kept histograms", choices.owned_slots * owned_bins * size_of::<Bin>()),
            ]);
        }
        footprint
    }

    /// The first memory that `choices` overflow.
    fn overflow(&self, choices: &Choices) -> Option<(&Room, Needs)> {
        let Footprint { host, gpu, .. } = self.footprint(choices);
        let rooms = self.gpu.as_ref().map(|room| (room, gpu)).into_iter().chain([(&self.host, host)]);
        rooms.into_iter().find(|(room, needs)| needs.total() > room.free)
    }

    /// Whether `choices` take at most `share` of the memory that `base` leaves free.
    fn is_within(&self, base: &Choices, choices: &Choices, share: f64) -> bool {
        let [base, grown] = [base, choices].map(|choices| self.footprint(choices));
        let within = |room: &Room, base: &Needs, grown: &Needs| {
            grown.total().saturating_sub(base.total()) <= ((room.free - base.total()) as f64 * share) as u64
        };
        within(&self.host, &base.host, &grown.host)
            && self.gpu.as_ref().is_none_or(|gpu| within(gpu, &base.gpu, &grown.gpu))
    }

    fn smallest(&self, residence: Residence, max_stride: usize, max_page_words: usize) -> Choices {
        Choices {
            layout: Arc::new(BinLayout::new(
                &self.shape.columns,
                self.shape.rows,
                max_stride,
                max_page_words,
            )),
            residence,
            extra_builds: 0,
            slots: 0,
            extra_exchanged: 0,
            owned_slots: 0,
            host_pages: 2,
            gpu_pages: 1,
        }
    }

    fn place_bins(&self) -> Result<Choices> {
        let resident = self.smallest(Residence::Resident, TILE_WORDS, usize::MAX);
        if self.overflow(&resident).is_none() {
            return Ok(resident);
        }
        let mut cheapest = resident.clone();
        let homes = self.gpu.iter().map(|_| Residence::Host).chain([Residence::Disk]);
        // A second page on a GPU is worth more than wide tiles are.
        let ways = [2, 1].map(|gpu_pages| [TILE_WORDS, TILE_WORDS / 2, 1].map(|stride| (gpu_pages, stride)));
        for (residence, &(gpu_pages, stride)) in homes.flat_map(|home| repeat(home).zip(ways.as_flattened()))
        {
            let paged = Choices { gpu_pages, ..self.smallest(residence, stride, 0) };
            let with_words = |words| Choices {
                layout: Arc::new(BinLayout::clone(&paged.layout).with_pages(words)),
                ..paged.clone()
            };
            if self.overflow(&paged).is_none() {
                // With many pages, those that stay fill the memory well, and routing reads fewer bytes.
                let most = (MAX_PAGE_BYTES / size_of::<u32>()).min(paged.layout.words() / 16);
                return Ok(with_words(largest(most, |words| {
                    self.is_within(&paged, &with_words(words), 0.5)
                })));
            }
            let cost = |choices: &Choices| {
                let Footprint { host, gpu, .. } = self.footprint(choices);
                (gpu.total(), host.total())
            };
            cheapest = std::cmp::min_by_key(cheapest, paged, cost);
        }
        Err(self.refusal(&cheapest, &resident))
    }

    /// Raises one count by up to `most`, for at most `share` of the memory that is left.
    fn raise(
        &self,
        choices: Choices,
        count: fn(&mut Choices) -> &mut usize,
        most: usize,
        share: f64,
    ) -> Choices {
        let with_more = |more| {
            let mut raised = choices.clone();
            *count(&mut raised) += more;
            raised
        };
        with_more(largest(most, |more| self.is_within(&choices, &with_more(more), share)))
    }

    /// No share is all that is left, which keeps room for a driver's rounding and for neighbours.
    fn spend_the_rest(&self, base: Choices) -> Choices {
        let (shape, pages) = (self.shape, base.layout.pages().len());
        let most_slots =
            |bins: usize| shape.bounds.histograms.min(MAX_POOL_BYTES / size_of::<Bin>() / bins.max(1));
        let builds = self.device.useful_extra_builds(shape, &base);
        let mut choices = self.raise(base, |choices| &mut choices.extra_builds, builds, 0.25);
        if let Sharing::ByRows { owned_bins, .. } = shape.sharing {
            let batch = Reducer::useful_batch(shape, &choices);
            choices = self.raise(choices, |choices| &mut choices.extra_exchanged, batch - 1, 0.33);
            choices = self.raise(choices, |choices| &mut choices.owned_slots, most_slots(owned_bins), 0.75);
        } else if self.device.gains_by_subtraction(shape, &choices) {
            let slots = most_slots(choices.layout.histogram_bins());
            choices = self.raise(choices, |choices| &mut choices.slots, slots, 0.75);
        }
        // Pages that are held need not be fetched again.
        let [gpu_pages, host_pages] =
            [choices.gpu_pages, choices.host_pages].map(|held| pages.saturating_sub(held));
        choices = self.raise(choices, |choices| &mut choices.gpu_pages, gpu_pages, 0.9);
        self.raise(choices, |choices| &mut choices.host_pages, host_pages, 0.9)
    }

    fn refusal(&self, cheapest: &Choices, resident: &Choices) -> Error {
        let (room, needs) = self.overflow(cheapest).expect("nothing fitted");
        let (is_host, unpaged) = (std::ptr::eq(room, &self.host), self.footprint(resident));
        let (setting, unpaged) =
            if is_host { ("memoryBudget", unpaged.host) } else { ("deviceMemoryBudget", unpaged.gpu) };
        let held = room.total.saturating_sub(room.free);
        // A larger budget also has larger buffers for reading, or a larger margin on a GPU.
        let setting_for =
            |bytes: u64| (bytes + held + ((bytes + held) / 7).min(GPU_MARGIN_BYTES)).div_ceil(1 << 20);
        let details = format!(
            "\n  the smallest plan: {needs}\n  held by labels, other fits or other programs: {}\
             \n  to succeed, free memory or set {setting} to {}m, or to {}m for no paging; \
             fewer rows or classes also need less",
            Size(held),
            setting_for(needs.total()),
            setting_for(unpaged.total().max(needs.total())),
        );
        let (device, free, total) = (room.name.clone(), room.free, room.total);
        let (phase, purpose) = (Phase::Planning, "the smallest plan");
        OutOfMemory { device, phase, purpose, requested: needs.total(), free, total, details }.into()
    }
}

impl Plan {
    pub fn choose(device: &dyn Sizing, shape: &Shape, host: Room, gpu: Option<Room>) -> Result<Plan> {
        // A driver rounds allocations up, so a GPU is filled to the brim only if nothing else would fit.
        let margin =
            |room: &Room| Room { free: room.free - (room.free / 8).min(GPU_MARGIN_BYTES), ..room.clone() };
        let mut planner = Planner { device, shape, host, gpu: gpu.as_ref().map(margin) };
        let mut base = planner.place_bins();
        if base.is_err() && gpu.is_some() {
            planner.gpu = gpu;
            base = planner.place_bins();
        }
        let choices = planner.spend_the_rest(base?);
        Ok(Plan { footprint: planner.footprint(&choices), choices, loading: Loading::default() })
    }
}

//! Decides, before anything is binned, how a fit's rounds will fit in memory.
//!
//! A device says what a set of [`Choices`] would cost, and the planner takes the fastest that fits.
//! Smaller choices make a fit slower and never change its model.

use std::fmt;
use std::iter::repeat;

use emberwood_data::{BinLayout, Error, LANES, OutOfMemory, PageStore, Phase, Result, TILE_WORDS};

use crate::device::{Sums, TreeBounds};

/// With larger pages, the first takes long to arrive and nothing overlaps it.
const MAX_PAGE_BYTES: usize = 64 << 20;
/// Beyond this, the nodes are so many and so small that rebuilding their histograms costs little more.
const MAX_POOL_BYTES: usize = 1 << 30;
const GPU_MARGIN_BYTES: u64 = 64 << 20;
const BIN_BYTES: usize = LANES * size_of::<Sums>();

/// What the memory of a fit depends on.
#[derive(Clone, Debug)]
pub struct Shape {
    pub rows: usize,
    pub feature_bins: Vec<usize>,
    pub outputs: usize,
    pub is_weighted: bool,
    pub has_normalisers: bool,
    pub bounds: TreeBounds,
}

impl Shape {
    pub fn cuts_bytes(&self) -> usize {
        self.feature_bins.iter().sum::<usize>() * size_of::<f64>()
    }

    /// Labels, weights, scores, derivatives in two forms, the node and a list entry.
    pub fn row_state_bytes(&self) -> usize {
        self.rows * 4 * (7 + self.outputs + usize::from(self.is_weighted) + usize::from(self.has_normalisers))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// On the device that trains, in one page.
    Resident,
    /// In host memory, for a GPU.
    Host,
    Disk,
}

#[derive(Clone, Debug)]
pub struct Choices {
    pub layout: BinLayout,
    pub residence: Residence,
    /// How many histograms are built side by side, beyond the one that is always needed.
    pub extra_builds: usize,
    /// How many histograms are kept for subtraction.
    pub slots: usize,
    /// How many pages from the disk are in host memory at a time.
    pub host_pages: usize,
    /// How many pages are on a GPU at a time. With one, copies cannot overlap its work.
    pub gpu_pages: usize,
}

impl Choices {
    pub fn pool_bytes(&self) -> usize {
        self.slots * self.layout.histogram_bins() * BIN_BYTES
    }

    /// What a page store takes in host memory.
    pub fn store_bytes(&self) -> usize {
        match self.residence {
            Residence::Resident => 0,
            Residence::Host => self.layout.words() * size_of::<u32>(),
            Residence::Disk => PageStore::slot_bytes(&self.layout, self.host_pages),
        }
    }
}

/// Bytes by purpose.
#[derive(Clone, Debug, Default)]
pub struct Needs(pub Vec<(&'static str, usize)>);

impl Needs {
    pub fn total(&self) -> u64 {
        self.0.iter().map(|&(_, bytes)| bytes as u64).sum()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub host: Needs,
    pub gpu: Needs,
}

/// One kind of memory, as the planner finds it.
#[derive(Clone, Debug)]
pub struct Room {
    pub name: String,
    /// What the plan may use.
    pub free: u64,
    pub total: u64,
}

impl Room {
    pub fn host(free: u64, total: u64) -> Room {
        Room { name: "host".to_owned(), free, total }
    }
}

/// What a kind of device needs. It can be asked without having such a device.
pub trait Sizing {
    /// What the device holds through the rounds.
    fn footprint(&self, shape: &Shape, choices: &Choices) -> Footprint;

    /// The [`Choices::extra_builds`] beyond which it is no faster.
    fn useful_extra_builds(&self, shape: &Shape, choices: &Choices) -> usize;
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub choices: Choices,
    pub footprint: Footprint,
}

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
    /// The first memory that `choices` overflow.
    fn overflow(&self, choices: &Choices) -> Option<(&Room, Needs)> {
        let Footprint { host, gpu } = self.device.footprint(self.shape, choices);
        let rooms = self.gpu.as_ref().map(|room| (room, gpu)).into_iter().chain([(&self.host, host)]);
        rooms.into_iter().find(|(room, needs)| needs.total() > room.free)
    }

    /// Whether `choices` take at most `share` of the memory that `base` leaves free.
    fn is_within(&self, base: &Choices, choices: &Choices, share: f64) -> bool {
        let [base, grown] = [base, choices].map(|choices| self.device.footprint(self.shape, choices));
        let within = |room: &Room, base: &Needs, grown: &Needs| {
            grown.total().saturating_sub(base.total()) <= ((room.free - base.total()) as f64 * share) as u64
        };
        within(&self.host, &base.host, &grown.host)
            && self.gpu.as_ref().is_none_or(|gpu| within(gpu, &base.gpu, &grown.gpu))
    }

    fn smallest(&self, residence: Residence, max_stride: usize, max_page_words: usize) -> Choices {
        let layout = BinLayout::new(&self.shape.feature_bins, self.shape.rows, max_stride, max_page_words);
        Choices { layout, residence, extra_builds: 0, slots: 0, host_pages: 2, gpu_pages: 1 }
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
            let with_words = |words| Choices { gpu_pages, ..self.smallest(residence, stride, words) };
            let paged = with_words(0);
            if self.overflow(&paged).is_none() {
                // With many pages, those that stay fill the memory well, and routing reads fewer bytes.
                let most = (MAX_PAGE_BYTES / size_of::<u32>()).min(paged.layout.words() / 16);
                return Ok(with_words(largest(most, |words| {
                    self.is_within(&paged, &with_words(words), 0.5)
                })));
            }
            let cost = |choices: &Choices| {
                let Footprint { host, gpu } = self.device.footprint(self.shape, choices);
                (gpu.total(), host.total())
            };
            cheapest = std::cmp::min_by_key(cheapest, paged, cost);
        }
        Err(self.refusal(&cheapest, &resident))
    }

    /// Spends most of what is left on pages that then need not be fetched again.
    fn hold_pages(&self, mut choices: Choices, held: fn(&mut Choices) -> &mut usize) -> Choices {
        let most = choices.layout.pages().len().saturating_sub(*held(&mut choices));
        let with_more = |pages| {
            let mut grown = choices.clone();
            *held(&mut grown) += pages;
            grown
        };
        with_more(largest(most, |pages| self.is_within(&choices, &with_more(pages), 0.9)))
    }

    fn refusal(&self, cheapest: &Choices, resident: &Choices) -> Error {
        let (room, needs) = self.overflow(cheapest).expect("nothing fitted");
        let (is_host, unpaged) =
            (std::ptr::eq(room, &self.host), self.device.footprint(self.shape, resident));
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
        let base = planner.place_bins().or_else(|_| {
            planner.gpu = gpu;
            planner.place_bins()
        })?;
        // Neither share is all that is left, which keeps room for a driver's rounding and for neighbours.
        let with_builds = |extra_builds| Choices { extra_builds, ..base.clone() };
        let most = device.useful_extra_builds(shape, &base);
        let base = with_builds(largest(most, |builds| planner.is_within(&base, &with_builds(builds), 0.25)));
        let with_slots = |slots| Choices { slots, ..base.clone() };
        let most = shape.bounds.histograms.min(MAX_POOL_BYTES / with_slots(1).pool_bytes());
        let choices = with_slots(largest(most, |slots| planner.is_within(&base, &with_slots(slots), 0.75)));
        let choices = planner.hold_pages(choices, |choices| &mut choices.gpu_pages);
        let choices = planner.hold_pages(choices, |choices| &mut choices.host_pages);
        Ok(Plan { footprint: device.footprint(shape, &choices), choices })
    }
}

struct Size(u64);

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.1} MiB", self.0 as f64 / f64::from(1 << 20))
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let used = self.0.iter().filter(|&&(_, bytes)| bytes > 0);
        let parts: Vec<String> =
            used.map(|&(purpose, bytes)| format!("{purpose} {}", Size(bytes as u64))).collect();
        write!(formatter, "{} ({})", Size(self.total()), parts.join(", "))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Choices { layout, residence, slots, .. } = &self.choices;
        let (size, pages) = (Size((layout.words() * size_of::<u32>()) as u64), layout.pages().len());
        let place = match residence {
            Residence::Resident => "resident".to_owned(),
            Residence::Host => format!("in host memory in {pages} pages; more GPU memory would avoid paging"),
            Residence::Disk => format!("on disk in {pages} pages; a larger memoryBudget would avoid that"),
        };
        write!(formatter, "memory plan: {slots} kept histograms, and {size} of bins {place}")?;
        let memories = [("host", &self.footprint.host), ("GPU", &self.footprint.gpu)];
        memories
            .iter()
            .filter(|(_, needs)| needs.total() > 0)
            .try_for_each(|(name, needs)| write!(formatter, "\n  {name}: {needs}"))
    }
}

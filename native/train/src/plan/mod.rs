//! Decides, before anything is binned, how a fit's rounds will fit in memory.
//!
//! A device says what a set of [`Choices`] would cost, and the planner takes the fastest that fits.
//! Smaller choices make a fit slower and never change its model.

mod planner;
mod report;
mod turn;

use std::sync::Arc;

use emberwood_data::{BinLayout, Column, ColumnShape, PageStore};

pub(crate) use self::turn::Turn;
use crate::constraints::ColumnRule;
use crate::device::TreeBounds;
use crate::histogram::Bin;

/// What the memory of one worker depends on.
#[derive(Clone, Debug)]
pub struct Shape {
    pub rows: usize,
    pub columns: Vec<ColumnShape>,
    /// Empty if every column is a number with no constraint.
    pub rules: Vec<ColumnRule>,
    pub outputs: usize,
    pub label_columns: usize,
    pub is_weighted: bool,
    pub is_sampled: bool,
    pub has_validation: bool,
    pub has_normalisers: bool,
    pub has_frozen_scores: bool,
    pub bounds: TreeBounds,
    pub sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Alone,
    /// The worker adds up and scans a part of every histogram, of this many bins.
    ByRows {
        owned_bins: usize,
        workers: usize,
    },
    ByFeatures,
}

impl Shape {
    pub fn cuts_bytes(&self) -> usize {
        let each = size_of::<Column>() + size_of::<ColumnShape>();
        self.columns.iter().map(|column| each + column.bins * size_of::<f64>()).sum::<usize>()
            + size_of_val(&*self.rules)
    }

    pub fn has_categories(&self) -> bool {
        self.rules.iter().any(|rule| rule.last_category != 0)
    }

    /// Whether so many rows have no derivatives that leaving them out of histograms saves time.
    pub fn skips_rows(&self) -> bool {
        self.is_sampled || self.has_validation
    }

    /// Labels, weights, sampling keys, scores, derivatives in two forms, the node and a list entry.
    pub fn row_state_bytes(&self) -> usize {
        let optional = [self.is_weighted, self.is_sampled, self.has_normalisers, self.has_frozen_scores]
            .map(usize::from);
        self.rows * 4 * (6 + self.label_columns + self.outputs + optional.iter().sum::<usize>())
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
    pub layout: Arc<BinLayout>,
    pub residence: Residence,
    /// How many histograms are built side by side, beyond the one that is always needed.
    pub extra_builds: usize,
    /// How many histograms the device keeps for subtraction.
    pub slots: usize,
    /// Among workers that share rows: the histograms in one exchange beyond the first, and how many of its own
    /// parts the worker keeps on the host.
    pub extra_exchanged: usize,
    pub owned_slots: usize,
    /// How many pages from the disk are in host memory at a time.
    pub host_pages: usize,
    /// How many pages are on a GPU at a time. With one, copies cannot overlap its work.
    pub gpu_pages: usize,
}

impl Choices {
    pub fn codes_bytes(&self) -> usize {
        self.layout.words() * size_of::<u32>()
    }

    pub fn pool_bytes(&self) -> usize {
        self.slots * self.layout.histogram_bins() * size_of::<Bin>()
    }

    /// What a page store takes in host memory.
    pub fn store_bytes(&self) -> usize {
        match self.residence {
            Residence::Resident => 0,
            Residence::Host => self.codes_bytes(),
            Residence::Disk => PageStore::slot_bytes(&self.layout, self.host_pages),
        }
    }
}

/// Bytes by purpose.
#[derive(Clone, Debug, Default)]
pub struct Needs(pub Vec<(&'static str, usize)>);

impl Needs {
    pub fn total(&self) -> u64 {
        self.0.iter().fold(0, |total, &(_, bytes)| total.saturating_add(bytes as u64))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// What is held through the rounds.
    pub host: Needs,
    pub gpu: Needs,
    /// The host memory that the device needs beside the raw values, until they are binned.
    pub binning: usize,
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
    fn footprint(&self, shape: &Shape, choices: &Choices) -> Footprint;

    /// The [`Choices::extra_builds`] beyond which it is no faster.
    fn useful_extra_builds(&self, shape: &Shape, choices: &Choices) -> usize;

    /// Whether keeping histograms makes it faster.
    fn gains_by_subtraction(&self, _shape: &Shape, _choices: &Choices) -> bool {
        true
    }
}

/// The host's memory and disk before binning starts, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Loading {
    pub earlier_peak: u64,
    /// Labels, weights and cuts.
    pub held: u64,
    pub raw_in_memory: u64,
    pub raw_on_disk: u64,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub choices: Choices,
    pub footprint: Footprint,
    pub loading: Loading,
}

impl Plan {
    /// Raw values give way to the disk if binning would take the host beyond `target`.
    pub fn with_loading(self, mut loading: Loading, target: u64) -> Plan {
        let room = target.saturating_sub(loading.held + self.footprint.binning as u64);
        let displaced = loading.raw_in_memory.saturating_sub(room);
        (loading.raw_in_memory, loading.raw_on_disk) =
            (loading.raw_in_memory - displaced, loading.raw_on_disk + displaced);
        Plan { loading, ..self }
    }

    /// The most host memory that the fit holds at any time, from its first batch to its last round.
    pub fn peak_host_bytes(&self) -> u64 {
        let Loading { earlier_peak, held, raw_in_memory, .. } = self.loading;
        earlier_peak
            .max(held + self.footprint.host.total().max(raw_in_memory + self.footprint.binning as u64))
    }

    /// The local disk that the fit needs.
    pub fn disk_bytes(&self) -> u64 {
        let paged = if self.choices.residence == Residence::Disk { self.choices.codes_bytes() } else { 0 };
        self.loading.raw_on_disk + paged as u64
    }
}

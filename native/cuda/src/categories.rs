//! Finds the splits of categorical features. Each lane's best comes back to the host with its categories.

use emberwood_data::{LANES, Phase, Result};
use emberwood_kernels::abi::{self, Candidate, ScanCategoriesArgs, Scanning};
use emberwood_train::{Choices, Found, MAX_LISTED, Shape, Split};

use crate::CudaDevice;
use crate::bin::LoadedPage;
use crate::memory::DeviceArray;
use crate::search::split_of;
use crate::stream::Stream;

/// The codes from both ends of a node's order of categories.
type Orders = [u16; 2 * MAX_LISTED];

pub struct CategoryScanner {
    /// The categorical lanes of all pages, ascending.
    lanes: Vec<u32>,
    device_lanes: DeviceArray<u32>,
    candidates: DeviceArray<Candidate>,
    orders: DeviceArray<Orders>,
}

fn categorical_columns(shape: &Shape) -> impl Iterator<Item = usize> {
    (0..shape.rules.len()).filter(|&column| shape.rules[column].last_category != 0)
}

impl CategoryScanner {
    pub fn new(device: &CudaDevice, shape: &Shape, choices: &Choices, batch: usize) -> Result<Self> {
        const {
            assert!(
                abi::MAX_LISTED as usize == MAX_LISTED
                    && abi::MIN_SMOOTHED_CATEGORIES == emberwood_train::MIN_SMOOTHED_CATEGORIES
                    && abi::FIRST_CATEGORY_CODE == emberwood_data::FIRST_CATEGORY_CODE
            )
        };
        let mut lanes: Vec<u32> =
            categorical_columns(shape).map(|column| choices.layout.lane_number(column)).collect();
        lanes.sort_unstable();
        let (phase, purpose) = (Phase::Setup, "split candidates");
        Ok(CategoryScanner {
            device_lanes: device.copy_of(&lanes, phase, purpose)?,
            candidates: device.allocate(2 * batch * lanes.len(), phase, purpose)?,
            orders: device.allocate(2 * batch * lanes.len(), phase, purpose)?,
            lanes,
        })
    }

    pub fn bytes(shape: &Shape, batch: usize) -> usize {
        categorical_columns(shape).count()
            * (size_of::<u32>() + 2 * batch * (size_of::<Candidate>() + size_of::<Orders>()))
    }

    /// Improves on `best` with the page's categorical features.
    pub fn scan(
        &mut self,
        stream: &Stream,
        page: Scanning,
        loaded: &LoadedPage,
        best: &mut [Found],
    ) -> Result<()> {
        let [first_lane, end_lane] =
            [loaded.page.groups.start, loaded.page.groups.end].map(|group| group * LANES);
        let [first, end] =
            [first_lane, end_lane].map(|bound| self.lanes.partition_point(|&lane| (lane as usize) < bound));
        let (lanes, count) = (end - first, 2 * best.len() * (end - first));
        if lanes == 0 {
            return Ok(());
        }
        self.orders.clear(count)?;
        let args = ScanCategoriesArgs {
            page,
            lanes: self.device_lanes.input_from(first),
            first_lane: first_lane as u64,
            candidates: self.candidates.output(),
            orders: self.orders.output(),
        };
        stream.launch([lanes, best.len()], args)?;
        for (place, (candidate, orders)) in
            self.candidates.to_vec(count)?.into_iter().zip(self.orders.to_vec(count)?).enumerate()
        {
            let last = candidate.bin as usize;
            let mut categories = orders[last / MAX_LISTED * MAX_LISTED..=last].to_vec();
            categories.sort_unstable();
            Split::keep_best(
                &mut best.as_flattened_mut()[place / lanes],
                split_of(candidate).map(|split| Split { categories, ..split }),
            );
        }
        Ok(())
    }
}

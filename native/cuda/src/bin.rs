//! Turns raw values into bin codes, a page at a time.

use emberwood_data::{BinLayout, LANES, Page, Phase, RawTable, Result, Slab};
use emberwood_kernels::abi::{self, BinArgs, In};
use emberwood_train::{Choices, RowsInput};

use crate::CudaDevice;
use crate::memory::DeviceArray;
use crate::pager::{NewPage, Pager};
use crate::window::{Filled, Run, Window};

/// The pages of codes, and the tables that kernels find their way through every page with.
pub struct Bins {
    layout: BinLayout,
    /// Each group's words and bins count from the start of its page.
    groups: DeviceArray<abi::Group>,
    lane_features: DeviceArray<u32>,
    pager: Pager,
}

/// The page that is on the device now.
pub struct LoadedPage<'a> {
    pub index: usize,
    pub page: &'a Page,
    pub codes: In,
    pub groups: In,
    pub lane_features: In,
}

impl Bins {
    pub fn device_bytes(choices: &Choices) -> usize {
        let group_bytes = size_of::<abi::Group>() + LANES * size_of::<u32>();
        Pager::device_bytes(choices) + choices.layout.groups().len() * group_bytes
    }

    pub fn from_raw(device: &CudaDevice, raw: &RawTable, input: RowsInput) -> Result<Bins> {
        let (layout, phase) = (&input.choices.layout, Phase::Binning);
        let (mut groups, mut lane_features) = (Vec::new(), Vec::new());
        for group in layout.groups() {
            let position = layout.position(group.features[0]);
            groups.push(abi::Group {
                first_word: position.first_word as u64,
                first_bin: (group.first_bin - layout.pages()[position.page].bins.start) as u64,
                stride: position.stride as u32,
                bits: group.bits as u32,
                bins: group.bins as u32,
                lanes: group.features.len() as u32,
            });
            lane_features
                .extend((0..LANES).map(|lane| group.features.get(lane).map_or(0, |&feature| feature as u32)));
        }
        let groups = device.copy_of(&groups, phase, "the layout of bins")?;
        let lane_features = device.copy_of(&lane_features, phase, "the layout of bins")?;
        let mut pager = Pager::new(device, input.choices, input.scratch)?;
        for page in layout.pages() {
            let groups = groups.input_from(page.groups.start);
            pager.push(page.words, |codes| Bins::fill(device, raw, input, page, groups, codes))?;
        }
        Ok(Bins { layout: layout.clone(), groups, lane_features, pager })
    }

    fn fill(
        device: &CudaDevice,
        raw: &RawTable,
        input: RowsInput,
        page: &Page,
        groups: In,
        codes: &mut NewPage,
    ) -> Result<()> {
        let features = input.choices.layout.features_of(page);
        let (mut thresholds, mut starts) = (Vec::new(), vec![0]);
        for &feature in &features {
            thresholds.extend_from_slice(input.cuts[feature].thresholds());
            starts.push(thresholds.len() as u64);
        }
        let thresholds = device.copy_of(&thresholds, Phase::Binning, "cuts")?;
        let starts = device.copy_of(&starts, Phase::Binning, "cuts")?;
        let launch = |filled: Filled| {
            let args = BinArgs {
                window: filled.window,
                groups,
                threshold_starts: starts.input(),
                thresholds: thresholds.input(),
                codes: codes.output(),
            };
            device.stream.launch(filled.thread_per_row(), args)
        };
        let mut window = Window::new(device, raw.rows() * features.len(), LANES, Phase::Binning)?;
        raw.scan(&features, &device.host, Phase::Binning, |slabs| {
            let runs = slabs.iter().flat_map(|&Slab { first_row, rows, ref columns }| {
                columns.chunks(LANES).enumerate().map(move |(tag, group)| Run {
                    tag,
                    first_row,
                    rows,
                    columns: group.to_vec(),
                })
            });
            window.slide(runs, launch)
        })
    }

    pub fn layout(&self) -> &BinLayout {
        &self.layout
    }

    /// The codes, if they are all on the device.
    pub fn resident_codes(&self) -> Option<In> {
        self.pager.resident_codes()
    }

    /// Brings each wanted page to the device, in any order.
    pub fn visit(&mut self, wanted: &[usize], mut visit: impl FnMut(LoadedPage) -> Result<()>) -> Result<()> {
        self.pager.visit(wanted, |index, codes| {
            let page = &self.layout.pages()[index];
            let groups = self.groups.input_from(page.groups.start);
            let lane_features = self.lane_features.input_from(page.groups.start * LANES);
            visit(LoadedPage { index, page, codes, groups, lane_features })
        })
    }
}

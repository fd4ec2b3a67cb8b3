//! Turns raw values into bin codes that stay on the device.

use emberwood_data::{BinLayout, LANES, Phase, Result};
use emberwood_kernels::abi::{self, BinArgs};
use emberwood_train::RowsInput;

use crate::CudaDevice;
use crate::memory::DeviceArray;
use crate::window::{Run, Window};

/// The codes, and the tables that kernels find their way through them with.
pub struct Bins {
    pub codes: DeviceArray<u32>,
    pub groups: DeviceArray<abi::Group>,
    pub lane_features: DeviceArray<u32>,
    pub histogram_bins: usize,
}

fn lane_features(layout: &BinLayout) -> impl Iterator<Item = usize> {
    layout.groups().iter().flat_map(|group| group.features.iter().copied())
}

impl Bins {
    /// Reserves the codes. [`Bins::fill`] writes them.
    pub fn allocate(device: &CudaDevice, layout: &BinLayout) -> Result<Bins> {
        let groups = layout.groups().iter().map(|group| {
            let position = layout.position(group.features[0]);
            abi::Group {
                first_word: position.first_word as u64,
                first_bin: group.first_bin as u64,
                stride: position.stride as u32,
                bits: group.bits as u32,
                bins: group.bins as u32,
                lanes: group.features.len() as u32,
            }
        });
        let features: Vec<u32> = lane_features(layout).map(|feature| feature as u32).collect();
        Ok(Bins {
            codes: device.allocate(layout.words(), Phase::Binning, "bin codes")?,
            groups: device.copy_of(&groups.collect::<Vec<_>>(), Phase::Binning, "the layout of bins")?,
            lane_features: device.copy_of(&features, Phase::Binning, "the layout of bins")?,
            histogram_bins: layout.histogram_bins(),
        })
    }

    pub fn fill(&mut self, device: &CudaDevice, input: RowsInput) -> Result<()> {
        let (mut thresholds, mut starts) = (Vec::new(), vec![0]);
        for feature in lane_features(input.layout) {
            thresholds.extend_from_slice(input.cuts[feature].thresholds());
            starts.push(thresholds.len() as u64);
        }
        let thresholds = device.copy_of(&thresholds, Phase::Binning, "cuts")?;
        let starts = device.copy_of(&starts, Phase::Binning, "cuts")?;

        let runs = input.raw.chunks().iter().flat_map(|(first_row, chunk)| {
            input.layout.groups().iter().enumerate().map(move |(tag, group)| {
                let columns = group.features.iter().map(|&feature| chunk.column(feature)).collect();
                Run { tag, first_row: *first_row, rows: chunk.rows(), columns }
            })
        });
        Window::new(device, input.raw.rows() * input.cuts.len(), LANES, Phase::Binning)?.slide(
            runs,
            |filled| {
                let args = BinArgs {
                    window: filled.window,
                    groups: self.groups.input(),
                    threshold_starts: starts.input(),
                    thresholds: thresholds.input(),
                    codes: self.codes.output(),
                };
                device.stream.launch(filled.thread_per_row(), args)
            },
        )
    }
}

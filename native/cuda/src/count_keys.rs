//! Counts keys for the sketch, a window of raw values at a time.

use emberwood_data::sketch::{
    Cell, CountRequest, KeyCounter, KeyRange, SketchInput, cells_per_request, max_ranges_per_request,
};
use emberwood_data::{Phase, Piece, Result, Slab};
use emberwood_kernels::abi::CountKeysArgs;
use emberwood_train::Shape;

use crate::CudaDevice;
use crate::memory::DeviceArray;
use crate::window::{Filled, Run, Window};

/// More features at a time would not fill the GPU any better.
const MAX_COUNT_BYTES: usize = 16 << 20;

/// The counts that come back to the host, memory permitting.
pub fn host_bytes(shape: &Shape) -> usize {
    let bins = shape.columns.iter().map(|column| column.bins).max().unwrap_or(0);
    MAX_COUNT_BYTES.min(shape.columns.len() * cells_per_request(bins) * size_of::<Cell>())
}

pub struct CudaKeyCounter<'a> {
    device: &'a CudaDevice,
    input: SketchInput<'a>,
    range_starts: DeviceArray<u32>,
    ranges: DeviceArray<KeyRange>,
    cells: DeviceArray<Cell>,
    window: Window,
}

impl<'a> CudaKeyCounter<'a> {
    pub fn new(device: &'a CudaDevice, input: SketchInput<'a>) -> Result<Self> {
        let (cells, ranges) = (cells_per_request(input.max_bin), max_ranges_per_request(input.max_bin));
        let room = MAX_COUNT_BYTES.min(device.free_bytes()? / 2).min(device.host.working_room() / 4);
        let requests = (room / (cells * size_of::<Cell>() + ranges * size_of::<KeyRange>()))
            .clamp(1, input.raw.dense_columns());
        let columns = 1 + usize::from(input.weights.is_some());
        Ok(CudaKeyCounter {
            device,
            input,
            range_starts: device.allocate(requests + 1, Phase::Sketch, "key ranges")?,
            ranges: device.allocate(requests * ranges, Phase::Sketch, "key ranges")?,
            cells: device.allocate(requests * cells, Phase::Sketch, "key counts")?,
            window: Window::new(device, input.raw.rows() * requests * columns, columns, Phase::Sketch)?,
        })
    }
}

impl KeyCounter for CudaKeyCounter<'_> {
    fn max_requests(&self) -> usize {
        self.range_starts.len() - 1
    }

    fn count(&mut self, requests: &[CountRequest], cells: &mut [Cell]) -> Result<()> {
        let (mut ranges, mut range_starts) = (Vec::new(), vec![0]);
        for request in requests {
            ranges.extend_from_slice(&request.ranges);
            range_starts.push(ranges.len() as u32);
        }
        self.ranges.upload(&ranges)?;
        self.range_starts.upload(&range_starts)?;
        self.cells.clear(cells.len())?;

        let SketchInput { raw, weights, max_bin, budget, .. } = self.input;
        let columns: Vec<usize> = requests.iter().map(|request| request.column).collect();
        let launch = |filled: Filled| {
            let args = CountKeysArgs {
                window: filled.window,
                range_starts: self.range_starts.input(),
                ranges: self.ranges.input(),
                cells: self.cells.output(),
                cells_per_request: cells_per_request(max_bin) as u32,
                is_weighted: weights.is_some().into(),
            };
            self.device.stream.launch([filled.strips, 1], args)
        };
        raw.scan(&columns, budget, Phase::Sketch, |slabs| {
            let runs = slabs.iter().flat_map(|&Slab { first_row, rows, ref columns }| {
                let weights = weights.map(|weights| Piece::from_f32(&weights[first_row..][..rows]));
                let with_weights = move |&piece| [piece].into_iter().chain(weights).collect();
                columns.iter().map(with_weights).enumerate().map(move |(tag, columns)| Run {
                    tag,
                    first_row,
                    rows,
                    columns,
                })
            });
            self.window.slide(runs, launch)
        })?;
        self.cells.download(cells)
    }
}

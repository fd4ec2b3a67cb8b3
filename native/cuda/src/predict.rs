//! Scores raw rows with a forest that is resident on the device.

use emberwood_data::{CHUNK_ROWS, FeatureSource, Phase, RawChunk, Result};
use emberwood_kernels::abi::PredictArgs;
use emberwood_model::{Forest, ForestNode, ForestTree};

use crate::CudaDevice;
use crate::memory::DeviceArray;
use crate::window::{Run, Window};

/// With many classes, a chunk is scored in parts so that its margins stay within this.
const MAX_MARGINS: usize = 8 * CHUNK_ROWS;

pub struct CudaForest {
    device: CudaDevice,
    features: usize,
    trees: DeviceArray<ForestTree>,
    nodes: DeviceArray<ForestNode>,
    values: DeviceArray<f32>,
    category_words: DeviceArray<u32>,
    base_margins: DeviceArray<f64>,
    margins: DeviceArray<f64>,
    window: Window,
}

impl CudaForest {
    /// Reserves all that scoring will need.
    pub fn new(device: CudaDevice, forest: &Forest) -> Result<CudaForest> {
        let (phase, features, outputs) =
            (Phase::Prediction, forest.features().len(), forest.base_margins().len());
        let margins = MAX_MARGINS.min(device.free_bytes()? / 4 / size_of::<f64>());
        let rows = FeatureSource::chunking(features, &device.host).0.min(margins / outputs).max(1);
        Ok(CudaForest {
            features,
            trees: device.copy_of(forest.trees(), phase, "the model")?,
            nodes: device.copy_of(forest.nodes(), phase, "the model")?,
            values: device.copy_of(forest.values(), phase, "the model")?,
            category_words: device.copy_of(forest.category_words(), phase, "the model")?,
            base_margins: device.copy_of(forest.base_margins(), phase, "the model")?,
            margins: device.allocate(rows * outputs, phase, "margins")?,
            window: Window::new(&device, rows * features.max(1), features, phase)?,
            device,
        })
    }

    /// Fills row-major `margins`. The chunk's columns are the forest's features.
    pub fn predict(&mut self, chunk: &RawChunk, margins: &mut [f64]) -> Result<()> {
        let outputs = self.base_margins.len();
        for (part, margins) in margins.chunks_mut(self.margins.len()).enumerate() {
            let (start, rows) = (part * self.margins.len() / outputs, margins.len() / outputs);
            let columns =
                (0..self.features).map(|place| chunk.column(place).slice(start..start + rows)).collect();
            self.window.slide([Run { tag: 0, first_row: 0, rows, columns }].into_iter(), |filled| {
                let args = PredictArgs {
                    window: filled.window,
                    trees: self.trees.input(),
                    nodes: self.nodes.input(),
                    values: self.values.input(),
                    category_words: self.category_words.input(),
                    base_margins: self.base_margins.input(),
                    margins: self.margins.output(),
                    tree_count: self.trees.len() as u32,
                    outputs: outputs as u32,
                };
                self.device.stream.launch(filled.thread_per_row(), args)
            })?;
            self.margins.download(margins)?;
        }
        Ok(())
    }
}

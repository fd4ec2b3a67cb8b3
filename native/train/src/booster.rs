//! The boosting loop.

use emberwood_data::sketch::{self, SketchInput};
use emberwood_data::{BinLayout, Budget, Cuts, Result, TrainingData};
use emberwood_formula::Loss;
use emberwood_model::{Header, Model, Tree};

use crate::device::{Device, Rows, RowsInput, TreeBounds};
use crate::grow::Grower;
use crate::objective::Setup;
use crate::params::Params;
use crate::scales::{Scales, diverged};

pub struct Booster {
    params: Params,
    header: Header,
    loss: Loss,
    cuts: Vec<Cuts>,
    layout: BinLayout,
    rows: Box<dyn Rows>,
    trees: Vec<Tree>,
}

impl Booster {
    /// Sketches and bins the data on `device`. The booster does not need the raw values afterwards.
    pub fn new(
        device: &dyn Device,
        data: &TrainingData,
        params: &Params,
        budget: &Budget,
    ) -> Result<Booster> {
        let Setup { header, loss, initial_scores } =
            Setup::new(params, data.features.clone(), &data.targets)?;
        let cuts = find_cuts(device, data, params.max_bin, budget)?;
        let layout = BinLayout::new(&cuts, data.raw.rows());
        let rows = device.load(RowsInput {
            raw: &data.raw,
            cuts: &cuts,
            layout: &layout,
            labels: &data.targets.labels,
            weights: data.targets.weights.as_deref(),
            loss,
            initial_scores: &initial_scores,
            bounds: TreeBounds::new(params.max_depth, layout.rows()),
        })?;
        Ok(Booster { params: params.clone(), header, loss, cuts, layout, rows, trees: Vec::new() })
    }

    pub fn is_done(&self) -> bool {
        self.trees.len() / self.header.base_margins.len() >= self.params.num_rounds as usize
    }

    /// Adds one tree for each output.
    pub fn boost_round(&mut self) -> Result<()> {
        if self.loss == Loss::Softmax {
            self.rows.normalise()?;
        }
        for output in 0..self.header.base_margins.len() {
            let scales = Scales::choose(&self.rows.gradients(output)?, self.params.seed, self.trees.len())?;
            let grower = Grower { params: &self.params, cuts: &self.cuts, layout: &self.layout, scales };
            let tree = grower.grow(self.rows.as_mut(), output as u32)?;
            let values: Vec<f32> = tree.nodes.iter().map(|node| node.value).collect();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(diverged());
            }
            self.rows.add_leaves(output, &values)?;
            self.trees.push(tree);
        }
        Ok(())
    }

    pub fn into_model(self) -> Model {
        Model::new(self.header, self.trees).expect("the grower makes valid trees")
    }
}

fn find_cuts(device: &dyn Device, data: &TrainingData, max_bin: usize, budget: &Budget) -> Result<Vec<Cuts>> {
    let weights = data
        .targets
        .weights
        .as_deref()
        .map(|weights| sketch::integer_weights(weights, budget))
        .transpose()?;
    let input =
        SketchInput { raw: &data.raw, features: data.features.len(), weights: weights.as_deref(), max_bin };
    let mut counter = device.key_counter(input)?;
    sketch::sketch(input, counter.as_mut(), budget)
}

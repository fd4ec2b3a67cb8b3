//! The boosting loop.

use emberwood_data::sketch::{self, SketchInput};
use emberwood_data::{Budget, Cuts, Error, Lease, Phase, RawTable, Result, Scratch, TrainingData};
use emberwood_formula::Loss;
use emberwood_model::{Header, Model, Tree};
use parking_lot::Mutex;

use crate::device::{Device, Rows, RowsInput, TreeBounds};
use crate::grow::Grower;
use crate::objective::Setup;
use crate::params::Params;
use crate::plan::{Choices, Plan, Room, Shape};
use crate::scales::{Scales, diverged};

/// Held from a fit's plan until its memory is allocated, so that two fits never plan on the same free bytes.
static RESERVING: Mutex<()> = Mutex::new(());
/// What a fit gets beyond its minimum, when that minimum is already over its target.
const SLACK_BYTES: u64 = 64 << 20;

pub struct Booster {
    params: Params,
    header: Header,
    loss: Loss,
    cuts: Vec<Cuts>,
    _cuts_lease: Lease,
    plan: Plan,
    rows: Box<dyn Rows>,
    trees: Vec<Tree>,
}

impl Booster {
    /// Sketches the data, plans the memory and bins on `device`. `host` is the data's own budget.
    pub fn new(
        device: &dyn Device,
        data: &mut TrainingData,
        params: &Params,
        host: &Budget,
        scratch: &Scratch,
    ) -> Result<Booster> {
        let Setup { header, loss, initial_scores } =
            Setup::new(params, data.features.clone(), &data.targets)?;
        let cuts = find_cuts(device, data, params.max_bin, host)?;
        let TrainingData { raw, targets, .. } = data;
        let shape = Shape {
            rows: raw.rows(),
            feature_bins: cuts.iter().map(Cuts::bins).collect(),
            outputs: initial_scores.len(),
            is_weighted: targets.weights.is_some(),
            has_normalisers: loss == Loss::Softmax,
            bounds: TreeBounds::new(params.max_depth, raw.rows()),
        };
        let cuts_bytes = shape.cuts_bytes();
        raw.make_room(cuts_bytes as u64, host)?;
        let cuts_lease = host.lease(cuts_bytes, Phase::Sketch, "cuts")?;

        let _reserving = RESERVING.lock();
        let plan = make_plan(device, &shape, raw, host)?;
        let input = RowsInput {
            cuts: &cuts,
            shape: &shape,
            choices: &plan.choices,
            labels: &targets.labels,
            weights: targets.weights.as_deref(),
            loss,
            initial_scores: &initial_scores,
            scratch,
        };
        let rows = device.load(raw, input)?;
        Ok(Booster {
            params: params.clone(),
            header,
            loss,
            cuts,
            _cuts_lease: cuts_lease,
            plan,
            rows,
            trees: Vec::new(),
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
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
            let Choices { layout, slots, .. } = &self.plan.choices;
            let grower = Grower { params: &self.params, cuts: &self.cuts, layout, slots: *slots, scales };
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

fn make_plan(device: &dyn Device, shape: &Shape, raw: &RawTable, host: &Budget) -> Result<Plan> {
    // Raw values can always move to disk, as long as there is room to read them back.
    let reading = raw.min_scan_bytes(shape.feature_bins.len());
    let usable = |free: u64| free.saturating_add(raw.memory_bytes()).saturating_sub(reading);
    let within =
        |free: u64| Plan::choose(device.sizing(), shape, Room::host(free, host.limit()), device.gpu_room()?);
    match within(usable(host.free())) {
        Err(Error::OutOfMemory(refusal)) if host.target() < host.limit() => {
            within(usable(host.available()).min(refusal.requested + SLACK_BYTES))
        }
        outcome => outcome,
    }
}

fn find_cuts(
    device: &dyn Device,
    data: &mut TrainingData,
    max_bin: usize,
    budget: &Budget,
) -> Result<Vec<Cuts>> {
    let TrainingData { features, raw, targets } = data;
    raw.make_room(budget.target() / 3 + targets.weights.as_deref().map_or(0, size_of_val) as u64, budget)?;
    let weights =
        targets.weights.as_deref().map(|weights| sketch::integer_weights(weights, budget)).transpose()?;
    let input = SketchInput { raw, features: features.count(), weights: weights.as_deref(), max_bin, budget };
    sketch::sketch(input, device.key_counter(input)?.as_mut())
}

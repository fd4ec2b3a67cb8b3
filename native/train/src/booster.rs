//! The boosting loop.

use emberwood_data::{Error, Lease, Phase, Result, Sharding, Team, TrainingData, mix, row_keys};
use emberwood_formula::Loss;
use emberwood_model::{Header, Model, Tree};
use parking_lot::Mutex;

use crate::checkpoint::{self, Resume};
use crate::device::{RowState, TreeBounds};
use crate::grow::Grower;
use crate::loss::{self, LossTotal};
use crate::objective::Setup;
use crate::params::Params;
use crate::plan::{Plan, Shape, Sharing};
use crate::prepare::{Context, Devices};
use crate::sampling::{Draw, FeatureSampler};
use crate::scales::{Scales, diverged};
use crate::sharing::{SharedRows, choose_sharding, owned_layout};

/// Held from a fit's plan until its memory is allocated, so that two fits never plan on the same free bytes.
/// Nothing waits for another worker meanwhile.
static RESERVING: Mutex<()> = Mutex::new(());

pub struct Booster {
    params: Params,
    header: Header,
    loss: Loss,
    fingerprint: u64,
    total_rows: u64,
    team: Team,
    shape: Shape,
    plan: Plan,
    rows: SharedRows,
    _cuts_lease: Lease,
    /// Whole rounds that every worker has confirmed.
    trees: Vec<Tree>,
}

impl Booster {
    /// Finds the cuts, plans the memory and bins the rows, with every worker of the team.
    pub fn new(
        devices: &mut Devices,
        mut data: TrainingData,
        context: Context,
        resume: Option<&Resume>,
    ) -> Result<Booster> {
        let Context { params, team, budget, .. } = context;
        let Setup { header, loss, initial_scores } = Setup::new(params, &data, team)?;
        let (fingerprint, total_rows) = (data.fingerprint, data.targets.total_rows);
        let trees = resume.map_or(Ok(Vec::new()), |resume| resume.trees(&header, fingerprint, params))?;
        if choose_sharding(params, &data, team, budget)? == Sharding::Features {
            data.shard_by_features(team, budget)?;
        }
        let (binning, entries) = devices.find_binning(&mut data, context)?;
        let columns = binning.shapes(&entries);
        let shape = Shape {
            rows: data.raw.rows(),
            outputs: initial_scores.len(),
            is_weighted: data.targets.weights.is_some(),
            is_sampled: params.subsample < 1.0,
            has_normalisers: loss == Loss::Softmax,
            bounds: TreeBounds::new(params.max_depth, total_rows as usize),
            sharing: match data.sharding {
                _ if team.size() == 1 => Sharing::Alone,
                Sharding::Rows => {
                    Sharing::ByRows { owned_bins: owned_layout(&columns, team).histogram_bins() }
                }
                Sharding::Features => Sharing::ByFeatures,
            },
            columns,
        };
        data.raw.make_room(shape.cuts_bytes() as u64, budget)?;
        let cuts_lease = budget.lease(shape.cuts_bytes(), Phase::Sketch, "cuts")?;
        let keys = shape.is_sampled.then(|| row_keys(&mut data, &binning, team, budget)).transpose()?;

        let reserving = RESERVING.lock();
        let (labels, weights) = (&*data.targets.labels, data.targets.weights.as_deref());
        let state =
            RowState { labels, weights, keys: keys.as_deref(), loss, initial_scores: &initial_scores };
        let (plan, local) = devices.load(&mut data.raw, &binning, &shape, state, context)?;
        drop((data, keys));
        let mut rows = SharedRows::new(local, binning, &shape, &plan.choices, team, budget)?;
        drop(reserving);

        rows.agree_on_limits()?;
        if trees.iter().any(|tree| tree.nodes.len() > shape.bounds.nodes) {
            return Err(Error::Model(
                "the checkpoint has a tree too large for its parameters; remove it".to_owned(),
            ));
        }
        trees.iter().try_for_each(|tree| rows.replay(tree))?;
        let (params, team) = (params.clone(), team.clone());
        Ok(Booster {
            params,
            header,
            loss,
            fingerprint,
            total_rows,
            team,
            shape,
            plan,
            rows,
            _cuts_lease: cuts_lease,
            trees,
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn rounds_done(&self) -> usize {
        self.trees.len() / self.shape.outputs
    }

    pub fn is_done(&self) -> bool {
        self.rounds_done() >= self.params.num_rounds as usize
    }

    /// Adds one tree for each output.
    pub fn boost_round(&mut self) -> Result<()> {
        if self.loss == Loss::Softmax {
            self.rows.local.normalise()?;
        }
        let trees = (0..self.shape.outputs).map(|output| self.boost(output)).collect::<Result<Vec<_>>>()?;
        let digests = self.team.gather(digest(&trees))?;
        if let Some(rank) = digests.iter().position(|&digest| digest != digests[0]) {
            return Err(Error::Device(format!(
                "workers 0 and {rank} grew different trees in round {}; check those machines' memory and GPUs",
                self.rounds_done() + 1
            )));
        }
        self.trees.extend(trees);
        Ok(())
    }

    fn boost(&mut self, output: usize) -> Result<Tree> {
        let (params, number) = (&self.params, self.trees.len() + output);
        let counts = self.rows.gradients(output, Draw::of_rows(params, number))?;
        let grower = Grower {
            params,
            total_rows: self.total_rows,
            scales: Scales::choose(&counts, params.seed, number)?,
            sampler: FeatureSampler::new(params, number, self.header.features.count()),
        };
        let tree = grower.grow(&mut self.rows, output as u32)?;
        if !tree.nodes.iter().all(|node| node.value.is_finite()) {
            return Err(diverged());
        }
        self.rows.add_leaves(&tree).map(|()| tree)
    }

    /// The loss of this worker's rows. It takes a pass over them, and no other worker.
    pub fn loss(&mut self) -> Result<LossTotal> {
        let rows = if self.rows.is_duplicate() { 0 } else { self.shape.rows };
        loss::measure(self.rows.local.as_mut(), rows, &self.shape, self.loss)
    }

    pub fn checkpoint(&self) -> Vec<u8> {
        checkpoint::encode(&model_of(self.header.clone(), self.trees.clone()), self.fingerprint, &self.params)
    }

    pub fn into_model(self) -> Model {
        model_of(self.header, self.trees)
    }
}

fn model_of(header: Header, trees: Vec<Tree>) -> Model {
    Model::new(header, trees).expect("the grower makes valid trees")
}

fn digest(trees: &[Tree]) -> u64 {
    let words = trees.iter().flat_map(|tree| &tree.nodes).flat_map(|node| {
        let split = node.branch.map_or([0; 2], |branch| {
            [u64::from(branch.feature) << 1 | u64::from(branch.missing_goes_left), branch.threshold.to_bits()]
        });
        [node.value.to_bits().into(), split[0], split[1]]
    });
    words.fold(0, |digest, word| mix(digest ^ word))
}

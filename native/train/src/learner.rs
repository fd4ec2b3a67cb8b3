//! A worker's loaded rows with their objective: it turns scores into derivatives, and those into trees.

use emberwood_data::{
    Buffer, Error, Lease, Phase, Result, Sharding, Targets, Team, TrainingData, mix, row_keys,
};
use emberwood_formula::Loss;
use emberwood_metric::RankKind;
use emberwood_model::{Model, Objective, Tree};

use crate::constraints::Constraints;
use crate::custom::Custom;
use crate::device::{Derive, Extra, RowState, TreeBounds};
use crate::evaluation::check_labels;
use crate::grow::Grower;
use crate::objective::{Queries, RiskSets, Setup};
use crate::params::Params;
use crate::plan::{Plan, Shape, Sharing};
use crate::prepare::{Context, Devices};
use crate::sampling::{FeatureSampler, Sample};
use crate::scales::{Scales, diverged};
use crate::scored::Block;
use crate::sharing::{Growth, SharedRows, choose_sharding, owned_layout};
use crate::start::set_start_scores;

pub(crate) struct Learner {
    pub params: Params,
    pub setup: Setup,
    pub team: Team,
    pub shape: Shape,
    pub plan: Plan,
    pub rows: SharedRows,
    pub targets: Targets,
    pub queries: Option<Queries>,
    risk_sets: Option<RiskSets>,
    /// Gradients and hessians that the host computes, output by output. Empty for a pointwise loss.
    given: [Buffer<f32>; 2],
    constraints: Constraints,
    _cuts_lease: Lease,
}

fn rank_kind(objective: Objective) -> Option<RankKind> {
    match objective {
        Objective::RankNdcg => Some(RankKind::Ndcg),
        Objective::RankMap => Some(RankKind::Map),
        Objective::RankPairwise => Some(RankKind::Pairwise),
        _ => None,
    }
}

impl Learner {
    /// Finds the cuts, plans the memory and bins the rows, with every worker of the team.
    pub fn new(
        devices: &mut Devices,
        mut data: TrainingData,
        setup: Setup,
        start: Option<&Model>,
        context: Context,
    ) -> Result<Learner> {
        let (Context { params, team, budget, .. }, objective) = (context, setup.header.objective);
        let constraints = Constraints::new(params, &data.features)?;
        if let Some(kind) = rank_kind(objective) {
            check_labels(
                &data.targets,
                |label| kind.check_label(params.rank_settings, label),
                objective.name(),
            )?;
        }
        set_start_scores(&mut data, &setup, start, team, budget)?;
        if choose_sharding(params, &data, team, budget)? == Sharding::Features {
            data.shard_by_features(team, budget)?;
        }
        let (binning, entries) = devices.find_binning(&mut data, context)?;
        let (columns, rows, outputs) = (binning.shapes(&entries), data.raw.rows(), setup.outputs.len());
        let (is_sampled, row_mates) = (params.subsample < 1.0, data.column_mates(team));
        let keys = (is_sampled || data.targets.groups.is_some())
            .then(|| row_keys(&mut data, &binning, team, budget))
            .transpose()?;

        data.raw.make_room(budget.target() / 2, budget)?;
        let targets = &data.targets;
        let (labels, weights) =
            (setup.device_labels(targets, budget)?, setup.device_weights(targets, budget)?);
        let queries = targets
            .groups
            .as_ref()
            .zip(keys.as_ref())
            .map(|(groups, keys)| Queries::new(targets, groups, keys, &row_mates, budget));
        let risk_sets = (objective == Objective::Cox).then(|| RiskSets::new(targets, &row_mates, budget));
        let (queries, risk_sets) = (queries.transpose()?, risk_sets.transpose()?);
        let given = || {
            budget.zeroed(
                if setup.loss.is_none() { rows * outputs } else { 0 },
                Phase::Setup,
                "derivatives on the host",
            )
        };
        let (given, mut sample_keys) = (
            [given()?, given()?],
            budget.zeroed(usize::from(is_sampled) * rows, Phase::Sketch, "keys for sampling rows")?,
        );
        // Ranking samples whole queries.
        let sources = targets.groups.as_deref().or(keys.as_deref()).unwrap_or_default();
        sample_keys.iter_mut().zip(sources).for_each(|(key, &source)| *key = mix(source) as u32);
        drop(keys);

        let state = RowState {
            labels: labels.as_ref().unwrap_or(&targets.labels),
            weights: weights.as_deref().or(targets.weights.as_deref()),
            keys: is_sampled.then_some(&sample_keys),
            initial_scores: &setup.outputs.iter().map(|output| output.initial_score).collect::<Vec<_>>(),
            start_scores: &data.start_scores,
        };
        let shape = Shape {
            rows,
            rules: constraints.column_rules(&binning, &data.features),
            outputs,
            label_columns: state.labels.len(),
            is_weighted: state.weights.is_some(),
            is_sampled,
            has_validation: targets.validation_weights.is_some(),
            has_normalisers: setup.loss == Some(Loss::Softmax),
            has_frozen_scores: setup.loss.is_some() && params.num_parallel_tree > 1,
            bounds: TreeBounds::new(params, targets.total_rows as usize),
            sharing: match data.sharding {
                _ if team.size() == 1 => Sharing::Alone,
                Sharding::Rows => Sharing::ByRows {
                    owned_bins: owned_layout(&columns, team).histogram_bins(),
                    workers: team.size(),
                },
                Sharding::Features => Sharing::ByFeatures,
            },
            columns,
        };
        data.raw.make_room(shape.cuts_bytes() as u64, budget)?;
        let cuts_lease = budget.lease(shape.cuts_bytes(), Phase::Sketch, "cuts")?;

        let (plan, local, turn) = devices.load(&mut data.raw, &binning, &shape, state, context)?;
        data.raw.release();
        let mut rows = SharedRows::new(local, binning, &shape, &plan.choices, team, budget)?;
        drop(turn);
        rows.agree_on_limits()?;
        let (params, team, targets) = (
            params.clone(),
            team.clone(),
            Targets { base_margins: Vec::new(), groups: None, ..data.targets },
        );
        Ok(Learner {
            params,
            setup,
            team,
            shape,
            plan,
            rows,
            targets,
            queries,
            risk_sets,
            given,
            constraints,
            _cuts_lease: cuts_lease,
        })
    }

    /// The rows that this worker adds to a sum over the team.
    pub fn counted_rows(&self) -> usize {
        if self.rows.is_duplicate() { 0 } else { self.shape.rows }
    }

    /// Takes a custom objective's derivatives for the coming round.
    pub fn ask_custom(&mut self, custom: &mut dyn Custom) -> Result<()> {
        let Learner { rows, setup, targets, given, shape, .. } = self;
        let count = if setup.header.objective == Objective::Custom { shape.rows } else { 0 };
        for block in Block::read(rows.local.as_mut(), count, shape.outputs) {
            let block = block?;
            let [mut gradients, mut hessians] = [(); 2].map(|()| vec![0.0; shape.outputs * block.rows.len()]);
            block.with_scored(setup, targets, |scored| {
                custom.derivatives(&scored, &mut gradients, &mut hessians)
            })?;
            let pairs = gradients.into_iter().zip(hessians);
            for ((gradient, hessian), (output, row)) in
                pairs.zip((0..).flat_map(|output| block.rows.clone().map(move |row| (output, row))))
            {
                let weight = setup.weight_of(targets, row);
                if weight > 0.0 && !(gradient.is_finite() && hessian.is_finite() && hessian >= 0.0) {
                    return Err(Error::Data(format!(
                        "the custom objective gave the gradient {gradient:?} and the hessian {hessian:?}; \
                         both must be finite, and the hessian not negative"
                    )));
                }
                let weighted = if weight > 0.0 { [gradient * weight, hessian * weight] } else { [0.0; 2] };
                given
                    .iter_mut()
                    .zip(weighted)
                    .for_each(|(given, value)| given[output * shape.rows + row] = value);
            }
        }
        Ok(())
    }

    /// Grows a round's trees, and adds them to the scores `weight` times. `round` counts from a model's first.
    pub fn grow_round(&mut self, round: usize, weight: f32) -> Result<Vec<Tree>> {
        self.prepare_round()?;
        let (mut trees, parallel) = (Vec::new(), self.params.num_parallel_tree as usize);
        for output in 0..self.shape.outputs {
            if self.shape.has_frozen_scores {
                self.rows.local.freeze_scores(output)?;
            }
            let derive = self.derivation(output)?;
            for _ in 0..parallel {
                let (tree, values) = self.grow_tree(derive, round, trees.len())?;
                if !tree.nodes.iter().all(|node| node.value.is_finite()) {
                    return Err(diverged());
                }
                self.rows
                    .local
                    .add_leaves(output, &values.iter().map(|value| value * weight).collect::<Vec<_>>())?;
                trees.push(tree);
            }
        }
        Ok(trees)
    }

    /// Computes what all the trees of a round share.
    fn prepare_round(&mut self) -> Result<()> {
        let [gradients, hessians] = self.given.each_mut().map(|given| &mut **given);
        if let Some((queries, kind)) = self.queries.as_ref().zip(rank_kind(self.setup.header.objective)) {
            self.rows.local.read_scores(0, 0, gradients)?;
            queries.derive(kind, self.params.rank_settings, [gradients, hessians])
        } else if let Some(risk_sets) = &self.risk_sets {
            self.rows.local.read_scores(0, 0, gradients)?;
            risk_sets.derive(&self.targets, [gradients, hessians])
        } else if self.shape.has_normalisers {
            self.rows.local.normalise()
        } else {
            Ok(())
        }
    }

    fn derivation(&mut self, output: usize) -> Result<Derive> {
        let crate::objective::Output { label, parameter, extra, .. } = self.setup.outputs[output];
        let derive = Derive { loss: self.setup.loss, output, label, parameter, extra, sample: Sample::ALL };
        if extra != Extra::ResidualScale {
            return Ok(derive);
        }
        // The sums of a tree with one leaf are exact, and stay on the device.
        let counts = self.rows.gradients(Derive { loss: Some(Loss::RootResidual), ..derive })?;
        let scales = Scales::choose(&counts, 0, 0)?;
        self.rows.quantise(&scales)?;
        let [roots, weights] =
            scales.fine_totals(self.rows.leaf_sums(&Growth { nodes: 1, ..Growth::default() })?[0]);
        Ok(Derive { extra: Extra::Constant(((roots / weights) * (roots / weights)) as f32), ..derive })
    }

    /// `place` is the tree's among those of its round.
    fn grow_tree(&mut self, derive: Derive, round: usize, place: usize) -> Result<(Tree, Vec<f32>)> {
        let Learner { params, rows, shape, given, .. } = self;
        if derive.loss.is_none() {
            rows.local.write_derivatives(
                given.each_ref().map(|given| &given[derive.output * shape.rows..][..shape.rows]),
            )?;
        }
        let sample = Sample::of_tree(params, round, place, || rows.gradients(derive))?;
        let counts = rows.gradients(Derive { sample, ..derive })?;
        let number = round * self.setup.header.trees_per_round() + place;
        let mut grower = Grower {
            params,
            constraints: &self.constraints,
            bounds: shape.bounds,
            sampled_rows: counts.rows_with_hessian(),
            scales: Scales {
                hessian_factor: self.setup.hessian_factor,
                ..Scales::choose(&counts, params.seed, number)?
            },
            sampler: FeatureSampler::new(params, number, self.setup.header.features.count()),
        };
        grower.grow(rows, derive.output as u32)
    }
}

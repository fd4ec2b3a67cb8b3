//! The model, by its definition.
//!
//! It sorts where the product counts, keeps a list of rows for each node, and tries every split in turn.
//! It has no bins, histogram subtraction, threads or packed integers, and shares no growth code with the
//! product: only the formulas, the hashes and draws, the choice of scales, and the choice of cuts from sorted values.

use std::collections::{BTreeMap, VecDeque};
use std::num::Wrapping;

use emberwood_data::sketch::{Cell, cuts_from_distinct_keys, integer_weights, key_of};
use emberwood_data::{Budget, RowHash, Team};
use emberwood_formula::{Penalties, leaf_weight, node_score, quantise, softmax_normaliser, split_score};
use emberwood_model::{Branch, Model, Node, Tree};
use emberwood_train::{Draw, ExponentCounts, FeatureFilter, FeatureSampler, NodePath, Scales, Setup};

use crate::case::Case;

pub fn reference_model(case: &Case) -> Model {
    let data = case.ingest(&[case.batch(&(0..case.rows()).collect::<Vec<_>>())]);
    let data = data.finish(&Team::solo()).expect("the case is valid");
    let Setup { header, loss, initial_scores } =
        Setup::new(&case.params, &data, &Team::solo()).expect("the case is valid");
    let weights = data.targets.weights.as_deref().map_or_else(|| vec![1.0; case.rows()], <[f32]>::to_vec);
    let thresholds: Vec<_> =
        case.features.iter().map(|column| thresholds(column, &weights, case.params.max_bin)).collect();
    let keys = row_keys(case, &thresholds, &data.targets.labels, &weights);

    let mut scores = vec![initial_scores.clone(); case.rows()];
    let mut trees = Vec::new();
    for _ in 0..case.params.num_rounds {
        let before = scores.clone();
        for output in 0..initial_scores.len() {
            let derivatives =
                before.iter().zip(&*data.targets.labels).zip(&weights).map(|((scores, &label), &weight)| {
                    let normaliser =
                        scores.iter().copied().reduce(softmax_normaliser).expect("there is an output");
                    loss.derivatives(scores[output], label, weight, output as f32, normaliser)
                });
            let sample = Draw::of_rows(&case.params, trees.len());
            let sampled =
                derivatives.zip(&keys).map(|(pair, &key)| if sample.passes(key) { pair } else { [0.0; 2] });
            let tree = TreeProblem::new(case, &thresholds, sampled.collect(), trees.len()).grow(output);
            scores
                .iter_mut()
                .enumerate()
                .for_each(|(row, scores)| scores[output] += leaf_value(&tree, case, row));
            trees.push(tree);
        }
    }
    Model::new(header, trees).expect("the trees are valid")
}

/// Row-major margins for the case's own rows.
pub fn reference_margins(model: &Model, case: &Case) -> Vec<f64> {
    let rows = (0..case.rows()).flat_map(|row| {
        let mut margins = vec![0.0; model.outputs()];
        model
            .trees()
            .iter()
            .for_each(|tree| margins[tree.output as usize] += f64::from(leaf_value(tree, case, row)));
        margins.into_iter().zip(&model.header().base_margins).map(|(sum, base)| sum + base)
    });
    rows.collect()
}

fn goes_left(branch: &Branch, case: &Case, row: usize) -> bool {
    let value = case.features[branch.feature as usize][row];
    if value.is_nan() { branch.missing_goes_left } else { value < branch.threshold }
}

fn leaf_value(tree: &Tree, case: &Case, row: usize) -> f32 {
    let mut node = &tree.nodes[0];
    while let Some(branch) = &node.branch {
        node = &tree.nodes[branch.left as usize + usize::from(!goes_left(branch, case, row))];
    }
    node.value
}

fn thresholds(column: &[f64], weights: &[f32], max_bin: usize) -> Vec<f64> {
    let weights =
        integer_weights(weights, &Team::solo(), &Budget::host(u64::MAX)).expect("the budget has no limit");
    let mut sorted = BTreeMap::new();
    for (&value, &weight) in
        column.iter().zip(&*weights).filter(|&(value, &weight)| !value.is_nan() && weight > 0.0)
    {
        *sorted.entry(key_of(value)).or_default() += weight as u64;
    }
    let cells: Vec<Cell> =
        sorted.into_iter().map(|(key, weight)| Cell { weight, not_lowest: !key, highest: key }).collect();
    cuts_from_distinct_keys(&cells, max_bin).thresholds().to_vec()
}

fn row_keys(case: &Case, thresholds: &[Vec<f64>], labels: &[f32], weights: &[f32]) -> Vec<u32> {
    let (absent, mut seen) = (if case.params.missing == Some(0.0) { f64::NAN } else { 0.0 }, BTreeMap::new());
    let keys = (0..case.rows()).map(|row| {
        let mut hash = RowHash::default();
        for ((column, thresholds), feature) in case.features.iter().zip(thresholds).zip(0..) {
            let code = |value: f64| thresholds.partition_point(|&threshold| threshold <= value) as i64;
            hash.add(RowHash::of_feature(feature), code(column[row]) - code(absent));
        }
        let hash = hash.with_targets(labels[row], weights[row]);
        let earlier: &mut usize = seen.entry(hash).or_default();
        *earlier += 1;
        hash.key(*earlier - 1)
    });
    keys.collect()
}

struct TreeProblem<'a> {
    sampler: FeatureSampler<'a>,
    case: &'a Case,
    thresholds: &'a [Vec<f64>],
    scales: Scales,
    coarse: Vec<[i64; 2]>,
    fine: Vec<[i64; 2]>,
}

fn sum<'a>(steps: &[[i64; 2]], rows: impl IntoIterator<Item = &'a usize>) -> [i64; 2] {
    rows.into_iter().fold([0, 0], |sum, &row| [sum[0] + steps[row][0], sum[1] + steps[row][1]])
}

fn real(sums: [i64; 2]) -> [f64; 2] {
    sums.map(|sum| sum as f64)
}

impl<'a> TreeProblem<'a> {
    fn new(case: &'a Case, thresholds: &'a [Vec<f64>], derivatives: Vec<[f32; 2]>, tree: usize) -> Self {
        let mut counts = ExponentCounts([[0; 256]; 2]);
        for (pair, plane) in derivatives.iter().flat_map(|pair| [(pair, 0), (pair, 1)]) {
            counts.0[plane][(pair[plane].abs().to_bits() >> 23) as usize] += 1;
        }
        let scales = Scales::choose(&counts, case.params.seed, tree).expect("the case does not diverge");
        let coarse = derivatives
            .iter()
            .map(|&pair| quantise(pair, scales.coarse, Wrapping(scales.salt)).map(|steps| steps as i64));
        let fine = derivatives.iter().map(|pair| {
            [0, 1].map(|plane| (f64::from(pair[plane]) * scales.fine[plane]).round_ties_even() as i64)
        });
        TreeProblem {
            sampler: FeatureSampler::new(&case.params, tree, case.features.len()),
            case,
            thresholds,
            scales,
            coarse: coarse.collect(),
            fine: fine.collect(),
        }
    }

    fn grow(&self, output: usize) -> Tree {
        let params = &self.case.params;
        let penalties = Penalties { l1: params.reg_alpha, l2: params.reg_lambda, min_child_hessian: 0.0 };
        let mut queue = VecDeque::from([((0..self.case.rows()).collect::<Vec<_>>(), 0, NodePath::default())]);
        let mut nodes = Vec::new();
        while let Some((rows, depth, path)) = queue.pop_front() {
            let left = (nodes.len() + 1 + queue.len()) as u32;
            let filter = self.sampler.level(depth).node(path);
            let branch = if depth < params.max_depth { self.best_branch(&rows, filter, left) } else { None };
            if let Some(branch) = &branch {
                let (left, right) = rows.iter().partition(|&&row| goes_left(branch, self.case, row));
                queue.extend([(left, depth + 1, path.children()[0]), (right, depth + 1, path.children()[1])]);
            }
            let [gradient, hessian] = real(sum(&self.fine, &rows));
            let totals = [gradient / self.scales.fine[0], hessian / self.scales.fine[1]];
            let weight = if hessian > 0.0 { leaf_weight(totals, penalties) } else { 0.0 };
            nodes.push(Node {
                branch,
                value: (weight * params.learning_rate) as f32,
                cover: totals[1] as f32,
            });
        }
        Tree { output: output as u32, nodes, category_sets: Vec::new() }
    }

    fn best_branch(&self, rows: &[usize], filter: FeatureFilter, left_child: u32) -> Option<Branch> {
        let (total, penalties) = (sum(&self.coarse, rows), self.scales.penalties(&self.case.params));
        let unsplit = node_score(real(total), penalties);
        let (mut best_score, mut best) = (0.0, None);
        for (feature, column) in
            self.case.features.iter().enumerate().filter(|&(feature, _)| filter.allows(feature as u32))
        {
            let (missing, mut present): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&row| column[row].is_nan());
            present.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
            let (missing, mut below, mut rest) = (sum(&self.coarse, &missing), [0, 0], present.as_slice());
            for &threshold in &self.thresholds[feature] {
                let passed = sum(
                    &self.coarse,
                    rest.split_off(..rest.partition_point(|&row| column[row] < threshold))?,
                );
                below = [below[0] + passed[0], below[1] + passed[1]];
                for (left, takes_missing) in
                    [([below[0] + missing[0], below[1] + missing[1]], true), (below, false)]
                {
                    let score = split_score(real(left), real(total), penalties);
                    if score > best_score {
                        let missing_goes_left =
                            if missing == [0, 0] { left[1] >= total[1] - left[1] } else { takes_missing };
                        let gain = self.scales.gain(score - unsplit);
                        (best_score, best) = (
                            score,
                            Some(Branch {
                                feature: feature as u32,
                                threshold,
                                categories: None,
                                missing_goes_left,
                                left: left_child,
                                gain,
                            }),
                        );
                    }
                }
            }
        }
        best.filter(|_| best_score - unsplit > 1e-12 * unsplit)
    }
}

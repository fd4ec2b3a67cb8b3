//! Grows one tree, strictly one split at a time.

use std::collections::{BTreeSet, VecDeque};
use std::num::Wrapping;

use emberwood_formula::{
    Penalties, bounded_gain, bounded_leaf, leaf_weight, node_score, quantise, split_score,
};
use emberwood_model::{Branch, Node, Tree};
use emberwood_train::{ExponentCounts, FeatureSampler, NodePath, Scales, Setup, Smoothing};

use super::Column;
use crate::case::Case;

pub fn exponent_counts(derivatives: &[[f32; 2]]) -> ExponentCounts {
    let mut counts = ExponentCounts([[0; 256]; 2]);
    for (pair, plane) in derivatives.iter().flat_map(|pair| [(pair, 0), (pair, 1)]) {
        counts.0[plane][(pair[plane].abs().to_bits() >> 23) as usize] += 1;
    }
    counts
}

pub struct TreeProblem<'a> {
    case: &'a Case,
    columns: &'a [Column],
    sampler: FeatureSampler<'a>,
    scales: Scales,
    penalties: Penalties<f64>,
    smoothing: Smoothing,
    coarse: Vec<[i64; 2]>,
    fine: Vec<[i64; 2]>,
}

#[derive(Clone)]
struct Place {
    rows: Vec<usize>,
    depth: u32,
    path: NodePath,
    bounds: [f64; 2],
    /// The features that the way here has split on.
    used: BTreeSet<u32>,
}

struct Choice {
    gain: f64,
    branch: Branch,
    categories: Vec<u32>,
}

fn sum<'a>(steps: &[[i64; 2]], rows: impl IntoIterator<Item = &'a usize>) -> [i64; 2] {
    rows.into_iter().fold([0, 0], |sum, &row| [sum[0] + steps[row][0], sum[1] + steps[row][1]])
}

fn less(sums: [i64; 2], part: [i64; 2]) -> [i64; 2] {
    [sums[0] - part[0], sums[1] - part[1]]
}

fn real(sums: [i64; 2]) -> [f64; 2] {
    sums.map(|sum| sum as f64)
}

impl<'a> TreeProblem<'a> {
    pub(super) fn new(
        case: &'a Case,
        setup: &Setup,
        columns: &'a [Column],
        derivatives: Vec<[f32; 2]>,
        number: usize,
    ) -> Self {
        let counts = exponent_counts(&derivatives);
        let scales = Scales::choose(&counts, case.params.seed, number)
            .unwrap_or_else(|_| panic!("seed {} diverges", case.seed));
        let scales = Scales { hessian_factor: setup.hessian_factor, ..scales };
        let coarse = derivatives
            .iter()
            .map(|&pair| quantise(pair, scales.coarse, Wrapping(scales.salt)).map(|steps| steps as i64));
        let coarse: Vec<[i64; 2]> = coarse.collect();
        let fine = derivatives.iter().map(|pair| {
            [0, 1].map(|plane| (f64::from(pair[plane]) * scales.fine[plane]).round_ties_even() as i64)
        });
        let row_hessian = coarse.iter().map(|steps| steps[1]).sum::<i64>() as f64
            / counts.rows_with_hessian().max(1) as f64;
        let (sampler, penalties) = (
            FeatureSampler::new(&case.params, number, columns.len()),
            scales.penalties(&case.params, row_hessian),
        );
        let smoothing = scales.smoothing(&case.params, row_hessian);
        TreeProblem { case, columns, sampler, scales, penalties, smoothing, coarse, fine: fine.collect() }
    }

    pub fn grow(&mut self, output: usize) -> Tree {
        let params = &self.case.params;
        let most = params.max_delta_step.map_or(f64::INFINITY, |step| step / self.scales.weight_step());
        let root = Place {
            rows: (0..self.case.rows()).collect(),
            depth: 0,
            path: NodePath::default(),
            bounds: [-most, most],
            used: BTreeSet::new(),
        };
        // Each node with its best split, and its left child once it has been split.
        let mut grown = vec![(self.best_choice(&root), root, None)];
        for _ in 1..params.max_leaves.unwrap_or(usize::MAX) {
            let open = grown.iter().enumerate().filter_map(|(node, (choice, _, left))| {
                Some((node, choice.as_ref().filter(|_| left.is_none())?.gain))
            });
            let Some((node, _)) =
                open.reduce(|best, next| if params.is_leafwise && next.1 > best.1 { next } else { best })
            else {
                break;
            };
            grown[node].2 = Some(grown.len());
            for child in self.children(&grown[node].1, grown[node].0.as_ref().expect("it is open")) {
                grown.push((self.best_choice(&child), child, None));
            }
        }

        let (mut tree, mut queue) = (
            Tree { output: output as u32, nodes: Vec::new(), category_sets: Vec::new() },
            VecDeque::from([0]),
        );
        while let Some((choice, place, left)) = queue.pop_front().map(|node| &grown[node]) {
            let branch = choice.as_ref().zip(*left).map(|(choice, left)| {
                let (number, set) = (tree.nodes.len() + 1 + queue.len(), tree.category_sets.len());
                queue.extend([left, left + 1]);
                tree.category_sets.extend(choice.branch.categories.map(|_| choice.categories.clone()));
                Branch {
                    left: number as u32,
                    categories: choice.branch.categories.map(|_| set as u32),
                    ..choice.branch
                }
            });
            let [gradient, hessian] = real(sum(&self.fine, &place.rows));
            let totals =
                [gradient / self.scales.fine[0], hessian / self.scales.fine[1] * self.scales.hessian_factor];
            let penalties = Penalties { l1: params.reg_alpha, l2: params.reg_lambda, min_child_hessian: 0.0 };
            let [low, high] = place.bounds.map(|bound| bound * self.scales.weight_step());
            let weight = if hessian > 0.0 { leaf_weight(totals, penalties) } else { 0.0 }.clamp(low, high);
            let value = (weight * (params.learning_rate / f64::from(params.num_parallel_tree))) as f32;
            tree.nodes.push(Node { branch, value, cover: totals[1] as f32 });
        }
        tree
    }

    fn children(&self, parent: &Place, Choice { branch, categories, .. }: &Choice) -> [Place; 2] {
        let rule = Tree { output: 0, nodes: Vec::new(), category_sets: vec![categories.clone()] };
        let rows: (Vec<usize>, Vec<usize>) = parent
            .rows
            .iter()
            .partition(|&&row| rule.goes_left(branch, self.columns[branch.feature as usize].values[row]));
        let used = &parent.used | &BTreeSet::from([branch.feature]);
        let mut children = [(rows.0, 0), (rows.1, 1)].map(|(rows, side)| Place {
            rows,
            depth: parent.depth + 1,
            path: parent.path.children()[side],
            bounds: parent.bounds,
            used: used.clone(),
        });
        let [left, right] = children.each_ref().map(|child| {
            bounded_leaf(real(sum(&self.coarse, &child.rows)), self.penalties, parent.bounds)[0]
        });
        match self.case.directions[branch.feature as usize] {
            1 => {
                (children[0].bounds[1], children[1].bounds[0]) = (left.midpoint(right), left.midpoint(right))
            }
            -1 => {
                (children[0].bounds[0], children[1].bounds[1]) = (left.midpoint(right), left.midpoint(right))
            }
            _ => {}
        }
        children
    }

    fn may_follow(&self, used: &BTreeSet<u32>, feature: u32) -> bool {
        let (all, groups) = (used | &BTreeSet::from([feature]), &self.case.interactions);
        groups.is_empty()
            || all.len() == 1
            || groups.iter().any(|group| all.iter().all(|feature| group.contains(feature)))
    }

    fn best_choice(&mut self, place: &Place) -> Option<Choice> {
        let (params, penalties, total) = (&self.case.params, self.penalties, sum(&self.coarse, &place.rows));
        let filter = (place.depth < params.max_depth).then(|| self.sampler.node(place.depth, place.path))?;
        let is_bounded =
            params.max_delta_step.is_some() || self.case.directions.iter().any(|&direction| direction != 0);
        let unsplit = if is_bounded {
            bounded_leaf(real(total), penalties, place.bounds)[1].abs()
        } else {
            node_score(real(total), penalties)
        };
        let (mut best_score, mut best) = (0.0, None);
        for (column, feature) in self
            .columns
            .iter()
            .zip(0..)
            .filter(|&(_, feature)| filter.allows(feature) && self.may_follow(&place.used, feature))
        {
            let missing = sum(&self.coarse, place.rows.iter().filter(|&&row| column.values[row].is_nan()));
            let smoothing = self.smoothing_of(column);
            let penalties = Penalties {
                l2: penalties.l2 + smoothing.score_l2,
                min_child_hessian: penalties.min_child_hessian.max(smoothing.min_child_hessian),
                ..penalties
            };
            for (threshold, categories, right) in self.candidates(column, &place.rows, less(total, missing)) {
                for (left, takes_missing) in
                    [(less(total, right), true), (less(less(total, right), missing), false)]
                {
                    let direction = self.case.directions[feature as usize].into();
                    let score = if is_bounded {
                        bounded_gain(real(left), real(total), penalties, place.bounds, direction)
                    } else {
                        split_score(real(left), real(total), penalties)
                    };
                    if score > best_score {
                        let gain = if is_bounded { score } else { score - unsplit };
                        let missing_goes_left =
                            if missing == [0, 0] { left[1] >= total[1] - left[1] } else { takes_missing };
                        let branch = Branch {
                            feature,
                            threshold,
                            categories: column.categories.map(|_| 0),
                            missing_goes_left,
                            left: 0,
                            gain: self.scales.gain(gain),
                        };
                        (best_score, best) = (
                            score,
                            Some(Choice { gain, branch, categories: categories.iter().copied().collect() }),
                        );
                    }
                }
            }
        }
        best.filter(|choice| {
            choice.gain > 1e-12 * unsplit && f64::from(choice.branch.gain) >= params.min_split_loss
        })
    }

    fn smoothing_of(&self, column: &Column) -> Smoothing {
        if column.categories > Some(3) { self.smoothing } else { Smoothing::default() }
    }

    /// Each threshold or set of categories in turn, with the sums of the values that it sends right.
    fn candidates(
        &self,
        column: &Column,
        rows: &[usize],
        mut right: [i64; 2],
    ) -> Vec<(f64, BTreeSet<u32>, [i64; 2])> {
        let mut present: Vec<usize> =
            rows.iter().copied().filter(|&row| !column.values[row].is_nan()).collect();
        present.sort_by(|&a, &b| column.values[a].total_cmp(&column.values[b]));
        let (mut rest, mut found) = (present.as_slice(), Vec::new());
        let Some(count) = column.categories else {
            for &threshold in &column.thresholds {
                let (passed, later) =
                    rest.split_at(rest.partition_point(|&row| column.values[row] < threshold));
                (right, rest) = (less(right, sum(&self.coarse, passed)), later);
                found.push((threshold, BTreeSet::new(), right));
            }
            return found;
        };
        let alike = present
            .chunk_by(|&a, &b| column.values[a] == column.values[b])
            .map(|rows| (column.values[rows[0]], sum(&self.coarse, rows)));
        let smoothing = self.smoothing_of(column);
        let known: Vec<_> = alike
            .filter(|&(code, sums)| {
                (0.0..f64::from(count)).contains(&code) && real(sums)[1] > smoothing.min_category_hessian
            })
            .collect();
        for sign in [-1.0, 1.0] {
            let (mut order, mut listed, mut right) = (known.clone(), BTreeSet::new(), [0, 0]);
            let key = |sums: [i64; 2]| {
                sign * real(sums)[0] / (real(sums)[1] + (self.penalties.l2 + smoothing.order_l2))
            };
            order.sort_by(|a, b| key(a.1).partial_cmp(&key(b.1)).expect("the ratios are numbers"));
            for (code, sums) in order.into_iter().take(self.case.params.max_cat_threshold) {
                listed.insert(code as u32);
                right = [right[0] + sums[0], right[1] + sums[1]];
                found.push((0.0, listed.clone(), right));
            }
        }
        found
    }
}

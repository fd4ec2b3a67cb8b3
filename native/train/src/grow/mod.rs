//! Grows one tree, a batch of splits at a time.

mod order;
mod schedule;

use std::collections::VecDeque;

use emberwood_data::{FIRST_CATEGORY_CODE, Result};
use emberwood_formula::{Penalties, bounded_leaf, leaf_weight, node_score};
use emberwood_model::{Branch, Node, Tree};

use self::order::{MIN_ROWS_TO_KEEP, order};
use self::schedule::Scheduler;
use crate::constraints::{Constraints, NodeLimits};
use crate::device::{Scoring, Split, Sums, Target, TreeBounds};
use crate::params::Params;
use crate::sampling::{FeatureSampler, NodePath};
use crate::scales::Scales;
use crate::sharing::{Growth, SharedRows};

/// A split must beat its node's score by this share, which is more than rounding can produce.
const MIN_RELATIVE_GAIN: f64 = 1e-12;

pub(crate) struct Grower<'a> {
    pub params: &'a Params,
    pub constraints: &'a Constraints,
    pub bounds: TreeBounds,
    /// The rows of all workers that this tree learns from.
    pub sampled_rows: u64,
    pub scales: Scales,
    pub sampler: FeatureSampler<'a>,
}

/// A node as the devices number it.
struct Bud {
    target: Target,
    depth: u32,
    path: NodePath,
    /// Where its histogram is kept.
    slot: Option<usize>,
    /// None until it has been searched, and if it has no split worth making.
    split: Option<Accepted>,
    /// Its left child, once it has been split.
    left: Option<u32>,
}

struct Accepted {
    /// In coarse steps.
    gain: f64,
    left_sums: Sums,
    /// Without its place in the tree.
    branch: Branch,
    categories: Vec<u32>,
}

impl Accepted {
    /// Adds its categories, if it has any, to `sets`.
    fn branch(&self, left: u32, sets: &mut Vec<Vec<u32>>) -> Branch {
        let categories = (!self.categories.is_empty()).then_some(sets.len() as u32);
        sets.extend(categories.map(|_| self.categories.clone()));
        Branch { left, categories, ..self.branch }
    }
}

impl Grower<'_> {
    /// Returns the tree and, for each node that a row may now be in, the value of its leaf.
    pub fn grow(&mut self, rows: &mut SharedRows, output: u32) -> Result<(Tree, Vec<f32>)> {
        let sums = rows.quantise(&self.scales)?;
        let row_hessian = sums.hessian as f64 / self.sampled_rows.max(1) as f64;
        let scoring = Scoring {
            penalties: self.scales.penalties(self.params, row_hessian),
            is_bounded: self.constraints.is_monotone() || self.params.max_delta_step.is_some(),
            max_listed: self.params.max_cat_threshold,
            smoothing: self.scales.smoothing(self.params, row_hessian),
        };
        let max_weight =
            self.params.max_delta_step.map_or(f64::INFINITY, |step| step / self.scales.weight_step());
        let limits = NodeLimits::of_root(self.sampler.node(0, NodePath::default()), max_weight);
        let root = Target { node: 0, sums, limits };
        let mut buds = vec![Bud {
            target: root,
            depth: 0,
            path: NodePath::default(),
            slot: None,
            split: None,
            left: None,
        }];
        let mut scheduler = Scheduler::new(
            rows.slots(),
            scoring.penalties.min_child_hessian,
            row_hessian * MIN_ROWS_TO_KEEP as f64,
        );
        scheduler.build(root, None, self.params.max_depth > 1);
        let mut growth = Growth { nodes: 1, ..Growth::default() };
        let confirmed = loop {
            if !scheduler.jobs.is_empty() {
                let found = rows.find_splits(&growth, &scheduler.jobs, scoring)?;
                growth = Growth { nodes: buds.len(), ..Growth::default() };
                for (node, slot, chosen) in scheduler.finish_batch(found) {
                    let bud = &mut buds[node as usize];
                    bud.split = chosen.and_then(|chosen| self.accept(chosen, &bud.target, scoring));
                    if bud.split.is_some() { bud.slot = slot } else { scheduler.release(slot) }
                }
            }
            let order = order(&buds, self.bounds, self.params.is_leafwise);
            if order.wanted.is_empty() {
                break order.confirmed;
            }
            for (node, may_go_on) in order.wanted {
                let children = self.split(node, &mut buds, &mut growth, scoring.penalties);
                let Bud { slot, depth, .. } = buds[node as usize];
                if may_go_on && depth + 1 < self.params.max_depth {
                    scheduler.search_children(children, slot, depth + 2 < self.params.max_depth);
                } else {
                    scheduler.release(slot);
                }
            }
        };
        Ok(self.finish(&buds, &confirmed, rows.leaf_sums(&growth)?, output))
    }

    fn accept(
        &self,
        (split, threshold): (Split, f64),
        target: &Target,
        scoring: Scoring,
    ) -> Option<Accepted> {
        let (total, penalties) = (target.sums, scoring.penalties);
        let (gain, unsplit) = if scoring.is_bounded {
            (split.score, bounded_leaf(total.to_f64(), penalties, target.limits.bounds)[1].abs())
        } else {
            let unsplit = node_score(total.to_f64(), penalties);
            (split.score - unsplit, unsplit)
        };
        let branch = Branch {
            feature: split.feature,
            threshold,
            categories: None,
            // With no missing rows to learn from, follow the majority.
            missing_goes_left: if split.saw_missing {
                split.missing_goes_left
            } else {
                2 * split.left.hessian >= total.hessian
            },
            left: 0,
            gain: self.scales.gain(gain),
        };
        let categories = split.categories.iter().map(|&code| u32::from(code) - FIRST_CATEGORY_CODE).collect();
        let is_worthwhile =
            gain > unsplit * MIN_RELATIVE_GAIN && f64::from(branch.gain) >= self.params.min_split_loss;
        is_worthwhile.then_some(Accepted { gain, left_sums: split.left, branch, categories })
    }

    /// Adds a node's children to `buds`, and its split to `growth`.
    fn split(
        &mut self,
        node: u32,
        buds: &mut Vec<Bud>,
        growth: &mut Growth,
        penalties: Penalties<f64>,
    ) -> [Target; 2] {
        let (left, parent) = (buds.len() as u32, &mut buds[node as usize]);
        let accepted = parent.split.as_ref().expect("only nodes with a split are wanted");
        growth.branches.push((node, accepted.branch(left, &mut growth.category_sets)));
        (parent.left, growth.nodes) = (Some(left), left as usize + 2);
        let (sums, depth, paths) = (
            [accepted.left_sums, parent.target.sums - accepted.left_sums],
            parent.depth + 1,
            parent.path.children(),
        );
        let limits = self.constraints.below(&parent.target.limits, accepted.branch.feature, sums, penalties);
        [0, 1].map(|side| {
            let mut target = Target { node: left + side as u32, sums: sums[side], limits: limits[side] };
            if depth < self.params.max_depth {
                target.limits.sample = self.sampler.node(depth, paths[side]);
            }
            buds.push(Bud { target, depth, path: paths[side], slot: None, split: None, left: None });
            target
        })
    }

    /// Numbers the confirmed nodes level by level, and gives them their values from the fine `sums`.
    fn finish(&self, buds: &[Bud], confirmed: &[u32], mut sums: Vec<Sums>, output: u32) -> (Tree, Vec<f32>) {
        let splits = || buds.iter().enumerate().filter_map(|(node, bud)| Some((node, bud.left? as usize)));
        splits().rev().for_each(|(node, left)| sums[node] = sums[left] + sums[left + 1]);
        let mut is_branch = vec![false; buds.len()];
        confirmed.iter().for_each(|&node| is_branch[node as usize] = true);

        let Params { reg_alpha, reg_lambda, min_child_weight, .. } = *self.params;
        let penalties = Penalties { l1: reg_alpha, l2: reg_lambda, min_child_hessian: min_child_weight };
        let shrinkage = self.params.learning_rate / f64::from(self.params.num_parallel_tree);
        let mut tree = Tree { output, nodes: Vec::new(), category_sets: Vec::new() };
        let (mut values, mut waiting) = (vec![0.0; buds.len()], VecDeque::from([0]));
        while let Some(node) = waiting.pop_front() {
            let (bud, totals) = (&buds[node], self.scales.fine_totals(sums[node]));
            let [low, high] = bud.target.limits.bounds.map(|bound| bound * self.scales.weight_step());
            let weight = if sums[node].hessian > 0 { leaf_weight(totals, penalties) } else { 0.0 };
            values[node] = (weight.clamp(low, high) * shrinkage) as f32;
            let branch =
                bud.split.as_ref().zip(bud.left).filter(|_| is_branch[node]).map(|(accepted, left)| {
                    waiting.extend([left as usize, left as usize + 1]);
                    accepted.branch((tree.nodes.len() + waiting.len() - 1) as u32, &mut tree.category_sets)
                });
            tree.nodes.push(Node { branch, value: values[node], cover: totals[1] as f32 });
        }
        // Rows that followed a wrong guess belong to the leaf above it.
        for (node, left) in splits().filter(|&(node, _)| !is_branch[node]) {
            (values[left], values[left + 1]) = (values[node], values[node]);
        }
        (tree, values)
    }
}

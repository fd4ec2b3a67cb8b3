//! Grows one tree, a level at a time.

use emberwood_data::Result;
use emberwood_formula::{Penalties, leaf_weight, node_score};
use emberwood_model::{Branch, Node, Tree};

use crate::device::{Job, Sibling, Split, Sums, Target, TreeBounds};
use crate::params::Params;
use crate::sampling::{FeatureSampler, NodePath};
use crate::scales::Scales;
use crate::sharing::{Chosen, Growth, SharedRows};

/// A tree stops growing here, whatever its depth.
const MAX_LEAVES: usize = 1 << 17;
/// A split must beat its node's score by this share, which is more than rounding can produce.
const MIN_RELATIVE_GAIN: f64 = 1e-12;
/// Below this many rows, building both children costs less than storing the parent's histogram.
const MIN_ROWS_TO_KEEP: usize = 256;

impl TreeBounds {
    pub fn new(max_depth: u32, rows: usize) -> TreeBounds {
        let full = |depth: u32| 1usize.checked_shl(depth).unwrap_or(usize::MAX);
        let leaves = full(max_depth).min(rows).min(MAX_LEAVES);
        TreeBounds {
            nodes: 2 * leaves - 1,
            jobs: full(max_depth - 1).min(leaves),
            // The last level that is searched has no use for its histograms.
            histograms: max_depth.checked_sub(2).map_or(0, full).min(rows / MIN_ROWS_TO_KEEP),
        }
    }
}

pub(crate) struct Grower<'a> {
    pub params: &'a Params,
    /// The rows of all workers.
    pub total_rows: u64,
    pub scales: Scales,
    pub sampler: FeatureSampler<'a>,
}

/// A node that is about to be searched for a split, and where its histogram will be kept.
#[derive(Clone, Copy)]
struct Open {
    target: Target,
    slot: Option<usize>,
}

/// Decides which histograms are built, subtracted and kept. None of that affects the tree.
struct Scheduler {
    free_slots: Vec<usize>,
    min_hessian_to_split: f64,
    /// The hessian of [`MIN_ROWS_TO_KEEP`] average rows.
    min_hessian_to_keep: f64,
    jobs: Vec<Job>,
}

impl Scheduler {
    fn worth_keeping(&self, target: Target, has_grandchildren: bool) -> bool {
        has_grandchildren
            && target.sums.hessian as f64 >= self.min_hessian_to_keep.max(self.min_hessian_to_split)
    }

    fn can_split(&self, target: Target) -> bool {
        target.sums.hessian as f64 >= self.min_hessian_to_split
    }

    fn build(&mut self, built: Target, sibling: Option<Sibling>, has_grandchildren: bool) {
        let keep_in = if self.worth_keeping(built, has_grandchildren) { self.free_slots.pop() } else { None };
        self.jobs.push(Job { built, keep_in, sibling });
    }

    fn search_children(
        &mut self,
        mut children: [Target; 2],
        parent_slot: Option<usize>,
        has_grandchildren: bool,
    ) {
        children.sort_by_key(|child| child.sums.hessian);
        let [smaller, larger] = children;
        match parent_slot {
            Some(slot) if self.can_split(larger) => {
                let sibling =
                    Sibling { target: larger, slot, keep: self.worth_keeping(larger, has_grandchildren) };
                self.build(smaller, Some(sibling), has_grandchildren);
            }
            _ => {
                self.free_slots.extend(parent_slot);
                for child in children {
                    if self.can_split(child) {
                        self.build(child, None, has_grandchildren);
                    }
                }
            }
        }
    }

    /// Pairs each searched node with its split, in node order, and frees the slots that are done with.
    fn finish_level(&mut self, found: Vec<[Chosen; 2]>) -> Vec<(Open, Chosen)> {
        let mut level = Vec::new();
        for (job, [built, derived]) in self.jobs.drain(..).zip(found) {
            level.push((Open { target: job.built, slot: job.keep_in }, built));
            if let Some(Sibling { target, slot, keep }) = job.sibling {
                level.push((Open { target, slot: keep.then_some(slot) }, derived));
                self.free_slots.extend((!keep).then_some(slot));
            }
        }
        level.sort_unstable_by_key(|(open, _)| open.target.node);
        level
    }
}

impl Grower<'_> {
    pub fn grow(&self, rows: &mut SharedRows, output: u32) -> Result<Tree> {
        let (penalties, max_depth) = (self.scales.penalties(self.params), self.params.max_depth);
        let mut paths = vec![NodePath::default()];
        let root = Target {
            node: 0,
            sums: rows.quantise(&self.scales)?,
            features: self.sampler.level(0).node(paths[0]),
        };
        let mut scheduler = Scheduler {
            free_slots: (0..rows.slots()).rev().collect(),
            min_hessian_to_split: 2.0 * penalties.min_child_hessian,
            min_hessian_to_keep: root.sums.hessian as f64 / self.total_rows as f64 * MIN_ROWS_TO_KEEP as f64,
            jobs: Vec::new(),
        };
        scheduler.build(root, None, max_depth > 1);

        let mut branches: Vec<Option<Branch>> = vec![None];
        let mut growth = Growth { nodes: 1, branches: Vec::new() };
        let mut child_depth = 1;
        while !scheduler.jobs.is_empty() {
            let found = rows.find_splits(&growth, &scheduler.jobs, penalties)?;
            let sampler = self.sampler.level(child_depth);
            growth.branches.clear();
            for (Open { target: parent, slot }, split) in scheduler.finish_level(found) {
                let left = branches.len() as u32;
                let has_room = branches.len() < 2 * MAX_LEAVES - 1;
                let accepted = split
                    .filter(|_| has_room)
                    .and_then(|split| self.accept(split, parent.sums, penalties, left));
                let Some((split, branch)) = accepted else {
                    scheduler.free_slots.extend(slot);
                    continue;
                };
                growth.branches.push((parent.node, branch));
                branches[parent.node as usize] = Some(branch);
                branches.extend([None, None]);
                paths.extend(paths[parent.node as usize].children());
                if child_depth < max_depth {
                    let children =
                        [(left, split.left), (left + 1, parent.sums - split.left)].map(|(node, sums)| {
                            Target { node, sums, features: sampler.node(paths[node as usize]) }
                        });
                    scheduler.search_children(children, slot, child_depth + 1 < max_depth);
                }
            }
            (growth.nodes, child_depth) = (branches.len(), child_depth + 1);
        }
        let sums = rows.leaf_sums(&growth)?;
        Ok(Tree { output, nodes: self.nodes(branches, sums), category_sets: Vec::new() })
    }

    fn accept(
        &self,
        (split, threshold): (Split, f64),
        total: Sums,
        penalties: Penalties<f64>,
        left: u32,
    ) -> Option<(Split, Branch)> {
        let unsplit = node_score(total.to_f64(), penalties);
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
            left,
            gain: self.scales.gain(split.score - unsplit),
        };
        (split.score - unsplit > unsplit * MIN_RELATIVE_GAIN).then_some((split, branch))
    }

    fn nodes(&self, branches: Vec<Option<Branch>>, mut sums: Vec<Sums>) -> Vec<Node> {
        for (node, branch) in branches.iter().enumerate().rev() {
            if let Some(branch) = branch {
                sums[node] = sums[branch.left as usize] + sums[branch.left as usize + 1];
            }
        }
        let Params { reg_alpha, reg_lambda, min_child_weight, learning_rate, .. } = *self.params;
        let penalties = Penalties { l1: reg_alpha, l2: reg_lambda, min_child_hessian: min_child_weight };
        let nodes = branches.into_iter().zip(sums).map(|(branch, sums)| {
            let totals = self.scales.fine_totals(sums);
            let weight = if sums.hessian > 0 { leaf_weight(totals, penalties) } else { 0.0 };
            Node { branch, value: (weight * learning_rate) as f32, cover: totals[1] as f32 }
        });
        nodes.collect()
    }
}

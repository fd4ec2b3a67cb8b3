//! Exact TreeSHAP: each feature's Shapley value, where a feature that is not known follows the covers.
//!
//! Let every feature be known with probability `t`. A Shapley value is the integral, over `t` from 0 to 1, of
//! what knowing that feature adds to the expected margin. In a tree this is a polynomial whose degree is
//! below the number of features on a path, so a few quadrature points give it exactly.
//!
//! For one `t`, a row takes a random walk. A pass down finds the chance of reaching each split, and a pass up
//! the expected leaf below it. Both only take weighted means, so rounding errors stay small at any depth.

use std::collections::{BTreeMap, HashMap};

use crate::model::Model;
use crate::quadrature::{Point, gauss_legendre};
use crate::tree::Tree;

/// Rows that are explained side by side.
const LANES: usize = 16;

type Lanes = [f64; LANES];

#[derive(Clone, Copy)]
enum Child {
    Split(u32),
    Leaf(f32),
}

/// The way from a split to one of its children. Side 0 is the left.
#[derive(Clone, Copy)]
struct Edge {
    split: u32,
    side: u32,
}

struct Split {
    node: u32,
    /// The feature's place in [`Explainer::features`].
    place: u32,
    children: [Child; 2],
    /// The left child's share of the cover.
    left_share: f64,
    /// The last edge above that tests the same feature.
    earlier: Option<Edge>,
    /// The product of the shares of all such edges.
    earlier_share: f64,
}

/// A tree's splits, parents first.
struct Plan {
    splits: Vec<Split>,
    /// The quadrature points that it needs.
    points: usize,
    mean: f64,
}

impl Split {
    fn share(&self, side: u32) -> f64 {
        if side == 0 { self.left_share } else { 1.0 - self.left_share }
    }
}

impl Plan {
    fn new(tree: &Tree, features: &[usize]) -> Plan {
        enum Step {
            Enter { node: u32, by: Option<Edge>, share: f64 },
            Leave { place: u32, earlier: Option<Edge> },
        }
        let mut plan = Plan { splits: Vec::new(), points: 0, mean: 0.0 };
        // The last edge for each feature on the current path.
        let mut path = HashMap::new();
        let mut steps = vec![Step::Enter { node: 0, by: None, share: 1.0 }];
        while let Some(step) = steps.pop() {
            let (node, by, share) = match step {
                Step::Enter { node, by, share } => (node, by, share),
                Step::Leave { place, earlier } => {
                    match earlier {
                        Some(edge) => path.insert(place, edge),
                        None => path.remove(&place),
                    };
                    continue;
                }
            };
            let Some(branch) = tree.nodes[node as usize].branch else {
                plan.mean += share * f64::from(tree.nodes[node as usize].value);
                continue;
            };
            let number = plan.splits.len() as u32;
            if let Some(edge) = by {
                let parent = &mut plan.splits[edge.split as usize];
                parent.children[edge.side as usize] = Child::Split(number);
                path.insert(parent.place, edge);
            }
            let place = features.partition_point(|&feature| feature < branch.feature as usize) as u32;
            let earlier: Option<Edge> = path.get(&place).copied();
            plan.points = plan.points.max((path.len() + usize::from(earlier.is_none())).div_ceil(2));
            let children = [0, 1].map(|side| tree.nodes[(branch.left + side) as usize]);
            let [left, right] = children.map(|child| f64::from(child.cover.max(0.0)));
            let split = Split {
                node,
                place,
                children: children.map(|child| Child::Leaf(child.value)),
                left_share: Some(left / (left + right)).filter(|share| !share.is_nan()).unwrap_or(0.5),
                earlier,
                earlier_share: earlier.map_or(1.0, |edge| {
                    let above = &plan.splits[edge.split as usize];
                    above.earlier_share * above.share(edge.side)
                }),
            };
            steps.push(Step::Leave { place, earlier });
            steps.extend([1, 0].map(|side| Step::Enter {
                node: branch.left + side,
                by: Some(Edge { split: number, side }),
                share: share * split.share(side),
            }));
            plan.splits.push(split);
        }
        plan
    }
}

/// What one block of rows needs for each split of one tree.
struct Workspace {
    /// For each child, whether the row passes every test of this feature on the way to it.
    agrees: Vec<[[bool; LANES]; 2]>,
    /// How much knowing the feature raises the chance of going left.
    pulls: Vec<Lanes>,
    /// The chance of reaching the split, and after the pass up, the expected leaf below it.
    walk: Vec<Lanes>,
}

impl Workspace {
    fn route(&mut self, tree: &Tree, plan: &Plan, columns: &[Lanes]) {
        for (number, split) in plan.splits.iter().enumerate() {
            let branch = tree.nodes[split.node as usize].branch.as_ref().expect("a split has a branch");
            let values = &columns[split.place as usize];
            let left: [bool; LANES] = match branch.categories {
                None => lanes(|lane| {
                    (values[lane] < branch.threshold) | (values[lane].is_nan() & branch.missing_goes_left)
                }),
                Some(_) => lanes(|lane| tree.goes_left(branch, values[lane])),
            };
            let so_far = split
                .earlier
                .map_or([true; LANES], |edge| self.agrees[edge.split as usize][edge.side as usize]);
            self.agrees[number] =
                [lanes(|lane| so_far[lane] & left[lane]), lanes(|lane| so_far[lane] & !left[lane])];
            // A walk that gets here against the row's own value cannot have known the feature.
            self.pulls[number] =
                lanes(|lane| f64::from(so_far[lane]) * (f64::from(left[lane]) - split.left_share));
        }
    }

    /// Adds one quadrature point's term to each feature's sum.
    fn integrate(&mut self, plan: &Plan, point: &Point, sums: &mut [Lanes]) {
        let t = point.position;
        // The chance of passing the feature's earlier tests, for a row that agrees with them.
        let passing = |split: &Split| t + (1.0 - t) * split.earlier_share;
        let going_left = |split: &Split, pulls: &Lanes| {
            let known = t / passing(split);
            lanes(|lane| split.left_share + known * pulls[lane])
        };
        self.walk[0] = [1.0; LANES];
        for (number, (split, pulls)) in plan.splits.iter().zip(&self.pulls).enumerate() {
            if let Child::Split(child) = split.children[0] {
                let (reach, left) = (self.walk[number], going_left(split, pulls));
                self.walk[child as usize] = lanes(|lane| reach[lane] * left[lane]);
            }
            if let Child::Split(child) = split.children[1] {
                let (reach, left) = (self.walk[number], going_left(split, pulls));
                self.walk[child as usize] = lanes(|lane| reach[lane] * (1.0 - left[lane]));
            }
        }
        for (number, (split, pulls)) in plan.splits.iter().zip(&self.pulls).enumerate().rev() {
            let below = |side: usize| match split.children[side] {
                Child::Split(child) => self.walk[child as usize],
                Child::Leaf(value) => [f64::from(value); LANES],
            };
            let (on_left, on_right) = (below(0), below(1));
            let (reach, left) = (self.walk[number], going_left(split, pulls));
            // The slope of `known` in this feature's own probability.
            let weight = point.weight * split.earlier_share / (passing(split) * passing(split));
            let difference: Lanes = lanes(|lane| on_left[lane] - on_right[lane]);
            let sum = sums[split.place as usize];
            sums[split.place as usize] =
                lanes(|lane| sum[lane] + weight * reach[lane] * pulls[lane] * difference[lane]);
            self.walk[number] = lanes(|lane| on_right[lane] + left[lane] * difference[lane]);
        }
    }
}

#[inline(always)]
fn lanes<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    values.iter_mut().enumerate().for_each(|(lane, slot)| *slot = value(lane));
    values
}

/// Splits margins into a contribution from each feature and a bias.
pub struct Explainer {
    features: Vec<usize>,
    trees: Vec<(Tree, Plan)>,
    /// By their number of points.
    rules: BTreeMap<usize, Vec<Point>>,
    biases: Vec<f64>,
}

impl Explainer {
    pub fn new(model: &Model) -> Explainer {
        let features = model.used_features();
        let (mut trees, mut rules, mut biases) =
            (Vec::new(), BTreeMap::new(), model.header().base_margins.clone());
        for tree in model.trees() {
            let plan = Plan::new(tree, &features);
            biases[tree.output as usize] += plan.mean;
            rules.entry(plan.points).or_insert_with(|| gauss_legendre(plan.points));
            trees.push((tree.clone(), plan));
        }
        Explainer { features, trees, rules, biases }
    }

    /// The features that some split reads, ascending. Every other feature contributes nothing.
    pub fn features(&self) -> &[usize] {
        &self.features
    }

    /// The numbers in one row's result.
    pub fn width(&self) -> usize {
        self.biases.len() * (self.features.len() + 1)
    }

    /// What each call to [`Explainer::contributions`] allocates.
    pub fn working_bytes(&self) -> usize {
        (self.features.len() + self.width() + 2 * self.most_splits()) * size_of::<Lanes>()
            + 2 * self.most_splits() * LANES
    }

    fn most_splits(&self) -> usize {
        self.trees.iter().map(|(_, plan)| plan.splits.len()).max().unwrap_or(0)
    }

    /// Fills `contributions`: for each row and each output, a value for each of [`Explainer::features`] and
    /// then the bias. `read(place, first_row, values)` supplies a run of one feature.
    pub fn contributions(&self, read: impl Fn(usize, usize, &mut [f64]), contributions: &mut [f64]) {
        let (used, splits) = (self.features.len(), self.most_splits());
        let mut workspace = Workspace {
            agrees: vec![[[false; LANES]; 2]; splits],
            pulls: vec![[0.0; LANES]; splits],
            walk: vec![[0.0; LANES]; splits],
        };
        let mut columns = vec![[0.0; LANES]; used];
        let mut sums = vec![[0.0; LANES]; self.width()];
        for (block, contributions) in contributions.chunks_mut(LANES * self.width()).enumerate() {
            let rows = contributions.len() / self.width();
            for (place, column) in columns.iter_mut().enumerate() {
                read(place, block * LANES, &mut column[..rows]);
            }
            for (sums, &bias) in sums.chunks_exact_mut(used + 1).zip(&self.biases) {
                sums.fill([0.0; LANES]);
                sums[used] = [bias; LANES];
            }
            for (tree, plan) in &self.trees {
                workspace.route(tree, plan, &columns);
                for point in &self.rules[&plan.points] {
                    workspace.integrate(plan, point, &mut sums[tree.output as usize * (used + 1)..]);
                }
            }
            for (lane, row) in contributions.chunks_exact_mut(self.width()).enumerate() {
                row.iter_mut().zip(&sums).for_each(|(contribution, sum)| *contribution = sum[lane]);
            }
        }
    }
}

//! Which rows a tree learns from, and which features a node may split on.
//!
//! A choice is a [`Draw`]: a rule that any device can apply to a row's key or a feature's number.

use std::num::Wrapping;

use bytemuck::{Pod, Zeroable};
use emberwood_data::mix;
use emberwood_formula::draw;

use crate::params::Params;

/// Among more features than this, a node takes each by chance, as picking an exact count would cost more than
/// its split.
const MAX_EXACT_FEATURES: usize = 4096;

/// Passes the keys whose random number is at most `limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    salt: u32,
    limit: u32,
}

#[derive(Clone, Copy)]
enum Purpose {
    Rows,
    Tree,
    Level,
    Node,
}

impl Draw {
    pub const ALL: Draw = Draw { salt: 0, limit: u32::MAX };

    /// The rows of a tree. `tree` counts all trees since the first round.
    pub fn of_rows(params: &Params, tree: usize) -> Draw {
        Draw::by_chance(salt(params, tree, Purpose::Rows, 0), params.subsample)
    }

    #[inline(always)]
    pub fn passes(self, key: u32) -> bool {
        self.number(key) <= self.limit
    }

    #[inline(always)]
    fn number(self, key: u32) -> u32 {
        draw(Wrapping(key), Wrapping(self.salt)).0
    }

    fn by_chance(salt: u32, rate: f64) -> Draw {
        if rate < 1.0 { Draw { salt, limit: (rate * f64::from(u32::MAX)) as u32 } } else { Draw::ALL }
    }

    /// Passes that share of `keys`, rounded down, but at least one.
    fn exactly(salt: u32, rate: f64, keys: &[u32]) -> Draw {
        if rate >= 1.0 {
            return Draw::ALL;
        }
        let mut numbers: Vec<u32> = keys.iter().map(|&key| Draw { salt, limit: 0 }.number(key)).collect();
        // The margin keeps a product such as 0.29 times 100 from falling short.
        let count = ((keys.len() as f64 * rate + 1e-9) as usize).max(1);
        Draw { salt, limit: *numbers.select_nth_unstable(count - 1).1 }
    }

    fn among(self, keys: &[u32]) -> Vec<u32> {
        keys.iter().copied().filter(|&key| self.passes(key)).collect()
    }
}

fn salt(params: &Params, tree: usize, purpose: Purpose, place: u64) -> u32 {
    [tree as u64, purpose as u64, place]
        .into_iter()
        .fold(mix(params.seed as u64), |state, part| mix(state ^ part)) as u32
}

/// The draws of a node's tree, of its level and of the node itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct FeatureFilter([Draw; 3]);

impl FeatureFilter {
    #[inline(always)]
    pub fn allows(&self, feature: u32) -> bool {
        self.0.iter().all(|draw| draw.limit == u32::MAX || draw.passes(feature))
    }
}

/// The way from the root to a node, which names it whatever the order of growth.
#[derive(Clone, Copy, Debug, Default)]
pub struct NodePath(u64);

impl NodePath {
    pub fn children(self) -> [NodePath; 2] {
        [1, 2].map(|side| NodePath(mix(self.0 ^ side)))
    }
}

/// Draws one tree's features. Each level's come from the tree's, and each node's from its level's.
pub struct FeatureSampler<'a> {
    params: &'a Params,
    tree: usize,
    tree_draw: Draw,
    tree_features: Vec<u32>,
}

pub struct LevelSampler<'a> {
    sampler: &'a FeatureSampler<'a>,
    draw: Draw,
    features: Vec<u32>,
}

impl<'a> FeatureSampler<'a> {
    pub fn new(params: &'a Params, tree: usize, features: usize) -> Self {
        let is_used = params.colsample.iter().any(|&rate| rate < 1.0);
        let all: Vec<u32> = (0..if is_used { features as u32 } else { 0 }).collect();
        let tree_draw = Draw::exactly(salt(params, tree, Purpose::Tree, 0), params.colsample[0], &all);
        FeatureSampler { params, tree, tree_draw, tree_features: tree_draw.among(&all) }
    }

    pub fn level(&self, depth: u32) -> LevelSampler<'_> {
        let salt = salt(self.params, self.tree, Purpose::Level, depth.into());
        let draw = Draw::exactly(salt, self.params.colsample[1], &self.tree_features);
        let features =
            if self.params.colsample[2] < 1.0 { draw.among(&self.tree_features) } else { Vec::new() };
        LevelSampler { sampler: self, draw, features }
    }
}

impl LevelSampler<'_> {
    pub fn node(&self, path: NodePath) -> FeatureFilter {
        let FeatureSampler { params, tree, tree_draw, .. } = *self.sampler;
        let (salt, rate) = (salt(params, tree, Purpose::Node, path.0), params.colsample[2]);
        let is_many = self.features.len() > MAX_EXACT_FEATURES && self.features.len() as f64 * rate >= 64.0;
        let draw =
            if is_many { Draw::by_chance(salt, rate) } else { Draw::exactly(salt, rate, &self.features) };
        FeatureFilter([tree_draw, self.draw, draw])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stage_takes_its_share_of_the_last_and_every_feature_gets_its_turn() {
        let rates = [("colsampleBytree", "0.29"), ("colsampleBylevel", "0.5"), ("colsampleBynode", "0.3")];
        let (params, mut turns) = (Params::parse(rates).unwrap(), [0; 100]);
        for tree in 0..2500 {
            let sampler = FeatureSampler::new(&params, tree, 100);
            let level = sampler.level(3);
            let [left, right] = NodePath::default().children().map(|path| level.node(path));
            let allowed: Vec<u32> = (0..100).filter(|&feature| left.allows(feature)).collect();
            assert_eq!([sampler.tree_features.len(), level.features.len(), allowed.len()], [29, 14, 4]);
            assert_ne!(left, right);
            allowed.into_iter().for_each(|feature| turns[feature as usize] += 1);
        }
        assert!(turns.iter().all(|turns| (60..140).contains(turns)), "{turns:?}");
    }

    #[test]
    fn rows_are_drawn_at_their_rate_and_anew_for_each_tree() {
        let params = Params::parse([("subsample", "0.3")]).unwrap();
        let [first, second] = [0, 1].map(|tree| Draw::of_rows(&params, tree));
        let count = |passes: &dyn Fn(u32) -> bool| (0..100_000).filter(|&key| passes(key)).count();
        assert!(count(&|key| first.passes(key)).abs_diff(30_000) < 500);
        assert!(count(&|key| first.passes(key) && second.passes(key)).abs_diff(9000) < 400);
    }
}

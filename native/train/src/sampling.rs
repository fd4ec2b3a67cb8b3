//! Which rows a tree learns from, and which features a node may split on.
//!
//! A choice is a [`Draw`]: a rule that any device can apply to a row's key or a feature's number.

use std::num::Wrapping;

use bytemuck::{Pod, Zeroable};
use emberwood_data::{Result, mix};
use emberwood_formula::{draw, sample_by_gradient};

use crate::params::Params;
use crate::scales::ExponentCounts;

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
    Skip,
    Drop,
}

impl Draw {
    pub const ALL: Draw = Draw { salt: 0, limit: u32::MAX };

    /// The earlier rounds that a round leaves out. None if it leaves out none.
    pub fn of_dropped_rounds(params: &Params, round: usize) -> Option<Draw> {
        let is_skipped = params.skip_drop > 0.0
            && Draw::by_chance(salt(params, round, Purpose::Skip, 0), params.skip_drop).passes(0);
        (params.rate_drop > 0.0 && !is_skipped)
            .then(|| Draw::by_chance(salt(params, round, Purpose::Drop, 0), params.rate_drop))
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

/// Which rows a tree learns from.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Sample {
    draw: Draw,
    /// Unless it is zero, a row's chance is its gradient times this, and at least `floor`.
    reach: f32,
    floor: f32,
}

impl Sample {
    pub const ALL: Sample = Sample { draw: Draw::ALL, reach: 0.0, floor: 0.0 };

    /// `place` is the tree's among those of its round. Only sampling by gradient asks for all rows' `counts`.
    pub fn of_tree(
        params: &Params,
        round: usize,
        place: usize,
        counts: impl FnOnce() -> Result<ExponentCounts>,
    ) -> Result<Sample> {
        let salt = salt(params, round / params.subsample_freq, Purpose::Rows, place as u64);
        let uniform = Sample { draw: Draw::by_chance(salt, params.subsample), ..Sample::ALL };
        if !params.samples_by_gradient || params.subsample == 1.0 {
            return Ok(uniform);
        }
        // Without a floor, a row with a tiny gradient could stand for any hessian.
        let (counts, floor) = (counts()?, params.subsample / 8.0);
        let kept = |reach: f32| {
            counts
                .gradient_sizes()
                .map(|(size, rows)| rows as f64 * (size * f64::from(reach)).clamp(floor, 1.0))
                .sum::<f64>()
        };
        let (wanted, mut low, mut high) =
            (params.subsample * kept(f32::MAX), f32::MIN_POSITIVE.to_bits(), f32::MAX.to_bits());
        while low < high {
            let middle = low.midpoint(high);
            if kept(f32::from_bits(middle)) < wanted { low = middle + 1 } else { high = middle }
        }
        Ok(Sample { reach: f32::from_bits(low), floor: floor as f32, ..uniform })
    }

    /// A row's derivatives as the tree sees them.
    #[inline(always)]
    pub fn apply(&self, derivatives: [f32; 2], key: u32) -> [f32; 2] {
        if self.reach != 0.0 {
            return sample_by_gradient(derivatives, Wrapping(self.draw.number(key)), self.reach, self.floor);
        }
        if self.draw.passes(key) { derivatives } else { [0.0; 2] }
    }
}

/// The draws of a node's tree, of its level and of the node itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct FeatureFilter([Draw; 3]);

impl FeatureFilter {
    /// The features that any node of the tree may use. Histograms need no others.
    pub fn of_tree(&self) -> Draw {
        self.0[0]
    }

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
    /// The draw of each level so far, and its features if nodes draw from them.
    levels: Vec<(Draw, Vec<u32>)>,
}

impl<'a> FeatureSampler<'a> {
    pub fn new(params: &'a Params, tree: usize, features: usize) -> Self {
        let is_used = params.colsample.iter().any(|&rate| rate < 1.0);
        let all: Vec<u32> = (0..if is_used { features as u32 } else { 0 }).collect();
        let tree_draw = Draw::exactly(salt(params, tree, Purpose::Tree, 0), params.colsample[0], &all);
        FeatureSampler { params, tree, tree_draw, tree_features: tree_draw.among(&all), levels: Vec::new() }
    }

    pub fn node(&mut self, depth: u32, path: NodePath) -> FeatureFilter {
        let (params, [_, level_rate, rate]) = (self.params, self.params.colsample);
        for level in self.levels.len() as u64..=depth.into() {
            let draw = Draw::exactly(
                salt(params, self.tree, Purpose::Level, level),
                level_rate,
                &self.tree_features,
            );
            self.levels.push((draw, if rate < 1.0 { draw.among(&self.tree_features) } else { Vec::new() }));
        }
        let ((level_draw, features), salt) =
            (&self.levels[depth as usize], salt(params, self.tree, Purpose::Node, path.0));
        let is_many = features.len() > MAX_EXACT_FEATURES && features.len() as f64 * rate >= 64.0;
        let draw = if is_many { Draw::by_chance(salt, rate) } else { Draw::exactly(salt, rate, features) };
        FeatureFilter([self.tree_draw, *level_draw, draw])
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
            let mut sampler = FeatureSampler::new(&params, tree, 100);
            let [left, right] = NodePath::default().children().map(|path| sampler.node(3, path));
            let allowed: Vec<u32> = (0..100).filter(|&feature| left.allows(feature)).collect();
            assert_eq!([sampler.tree_features.len(), sampler.levels[3].1.len(), allowed.len()], [29, 14, 4]);
            assert_ne!(left, right);
            allowed.into_iter().for_each(|feature| turns[feature as usize] += 1);
        }
        assert!(turns.iter().all(|turns| (60..140).contains(turns)), "{turns:?}");
    }

    #[test]
    fn rows_are_drawn_at_their_rate_and_anew_at_their_frequency() {
        let params = Params::parse([("subsample", "0.3"), ("subsample_freq", "3")]).unwrap();
        let [first, second] =
            [0, 3].map(|round| Sample::of_tree(&params, round, 0, || unreachable!()).unwrap().draw);
        assert_eq!(Sample::of_tree(&params, 2, 0, || unreachable!()).unwrap().draw, first);
        let count = |passes: &dyn Fn(u32) -> bool| (0..100_000).filter(|&key| passes(key)).count();
        assert!(count(&|key| first.passes(key)).abs_diff(30_000) < 500);
        assert!(count(&|key| first.passes(key) && second.passes(key)).abs_diff(9000) < 400);
    }
}

//! The bulk steps that a device performs. Every decision is made above this line.
//!
//! All that a step returns is an exact integer sum, or a choice made from such sums by a fixed rule.
//! So a device may order and divide its work as it likes without changing the model.

use std::cmp::Reverse;
use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};
use emberwood_data::sketch::{KeyCounter, SketchInput};
use emberwood_data::{Binning, Buffer, RawTable, Result, Scratch};
use emberwood_formula::{Loss, Penalties, bounded_gain, split_score};
use serde::{Deserialize, Serialize};

use crate::constraints::NodeLimits;
use crate::histogram::Bin;
use crate::plan::{Choices, Room, Shape, Sizing};
use crate::route::Routes;
use crate::sampling::Sample;
use crate::scales::{ExponentCounts, Scales};

pub trait Device {
    fn key_counter<'a>(&'a self, input: SketchInput<'a>) -> Result<Box<dyn KeyCounter + 'a>>;

    /// The GPU's memory, if this device has one.
    fn gpu_room(&self) -> Result<Option<Room>>;

    fn sizing(&self) -> &dyn Sizing;

    /// Bins the rows and reserves all the memory that the rounds will use. The CPU, which nothing can take
    /// over from, releases `raw` as it is binned.
    fn load(&self, raw: &mut RawTable, input: RowsInput) -> Result<Box<dyn Rows>>;
}

#[derive(Clone, Copy)]
pub struct RowsInput<'a> {
    pub binning: &'a Binning,
    pub shape: &'a Shape,
    pub choices: &'a Choices,
    pub state: RowState<'a>,
    pub scratch: &'a Scratch,
}

/// What the rows start with, besides their features.
#[derive(Clone, Copy)]
pub struct RowState<'a> {
    pub labels: &'a [Buffer<f32>],
    pub weights: Option<&'a [f32]>,
    /// None unless rows are sampled.
    pub keys: Option<&'a [u32]>,
    /// Every row's first score, for each output.
    pub initial_scores: &'a [f32],
    /// Each row's own first score, in place of those. It may be empty.
    pub start_scores: &'a [Buffer<f32>],
}

/// What one tree's derivatives come from.
#[derive(Clone, Copy, Debug)]
pub struct Derive {
    /// None for those that the host has written.
    pub loss: Option<Loss>,
    pub output: usize,
    /// The label column.
    pub label: usize,
    pub parameter: f32,
    pub extra: Extra,
    pub sample: Sample,
}

/// A loss's second input for each row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extra {
    Constant(f32),
    /// Becomes a constant in each round. Until then it reads as zero.
    ResidualScale,
    Normaliser,
    Label(usize),
}

impl Extra {
    /// What a row gets that has no value of its own.
    pub fn constant(self) -> f32 {
        if let Extra::Constant(value) = self { value } else { 0.0 }
    }
}

/// The most that growing one tree can ask of a device.
#[derive(Clone, Copy, Debug)]
pub struct TreeBounds {
    pub leaves: usize,
    /// With those that are explored and then left out.
    pub nodes: usize,
    /// Jobs in one level.
    pub jobs: usize,
    /// Histograms worth keeping at one time.
    pub histograms: usize,
}

/// A worker's binned rows on a device, each with its scores, its derivatives and the node that it is in.
pub trait Rows: Send {
    /// Fixes each row's softmax normaliser, so that a round's trees all see the same scores.
    fn normalise(&mut self) -> Result<()>;

    /// Computes each row's gradient and hessian and samples them.
    fn gradients(&mut self, derive: Derive) -> Result<ExponentCounts>;

    /// Keeps one output's scores for all gradients from now on, while trees are added to the scores themselves.
    fn freeze_scores(&mut self, output: usize) -> Result<()>;

    fn write_derivatives(&mut self, derivatives: [&[f32]; 2]) -> Result<()>;

    /// Rounds the derivatives to whole steps, puts every row in the root and returns their sum.
    fn quantise(&mut self, scales: &Scales) -> Result<Sums>;

    fn return_to_root(&mut self) -> Result<()>;

    /// Moves each row along its node's route.
    fn route(&mut self, routes: &Routes) -> Result<()>;

    /// Routes the rows, then finds the best split of each job's node and sibling.
    fn find_splits(&mut self, routes: &Routes, jobs: &[Job], scoring: Scoring) -> Result<Vec<Found>>;

    /// Routes the rows, then writes the histogram of each job's built node in turn. It keeps none, and the
    /// sparse columns lack their rows without an entry.
    fn histograms(&mut self, routes: &Routes, jobs: &[Job], histograms: &mut [Bin]) -> Result<()>;

    /// Routes the rows, then sums the derivatives in each node in fine steps.
    fn leaf_sums(&mut self, routes: &Routes) -> Result<Vec<Sums>>;

    /// Adds the value of each row's node to its score for `output`.
    fn add_leaves(&mut self, output: usize, values: &[f32]) -> Result<()>;

    /// Lets the host move the rows, when the workers share features.
    fn edit_nodes(&mut self, edit: &mut dyn FnMut(&mut [u32]) -> Result<()>) -> Result<()>;

    fn read_scores(&mut self, output: usize, first_row: usize, scores: &mut [f32]) -> Result<()>;
}

/// Sums of gradients and hessians, in whole steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Sums {
    pub gradient: i64,
    pub hessian: i64,
}

impl Sums {
    #[inline(always)]
    pub fn to_f64(self) -> [f64; 2] {
        [self.gradient as f64, self.hessian as f64]
    }
}

impl Add for Sums {
    type Output = Sums;

    #[inline(always)]
    fn add(self, other: Sums) -> Sums {
        Sums { gradient: self.gradient + other.gradient, hessian: self.hessian + other.hessian }
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Sums) {
        *self = *self + other;
    }
}

impl Sub for Sums {
    type Output = Sums;

    fn sub(self, other: Sums) -> Sums {
        Sums { gradient: self.gradient - other.gradient, hessian: self.hessian - other.hessian }
    }
}

/// One histogram to build from rows, and perhaps a second to get by subtraction.
/// No two jobs of a level name the same node or slot.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub built: Target,
    /// Where to keep the built histogram for the node's children.
    pub keep_in: Option<usize>,
    pub sibling: Option<Sibling>,
}

impl Job {
    /// Stands for a node whose histogram is not built from rows.
    pub const NONE: u32 = u32::MAX;

    /// For each of `nodes`, the place in `jobs` of the job that builds it.
    pub fn of_each_node(jobs: &[Job], nodes: usize) -> Vec<u32> {
        let mut places = vec![Job::NONE; nodes];
        jobs.iter().zip(0..).for_each(|(job, place)| places[job.built.node as usize] = place);
        places
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub node: u32,
    pub sums: Sums,
    pub limits: NodeLimits,
}

#[derive(Clone, Copy, Debug)]
pub struct Sibling {
    pub target: Target,
    /// Holds the parent's histogram.
    pub slot: usize,
    /// Whether the slot must hold the sibling's histogram afterwards.
    pub keep: bool,
}

/// The most categories that a split can send right.
pub const MAX_LISTED: usize = 64;

/// How the splits of one tree are scored.
#[derive(Clone, Copy, Debug)]
pub struct Scoring {
    pub penalties: Penalties<f64>,
    /// Whether leaf weights have bounds. A split's score is then its gain, rather than its children's scores.
    pub is_bounded: bool,
    pub max_listed: usize,
    pub smoothing: Smoothing,
}

/// Features with fewer categories than this are not smoothed.
pub const MIN_SMOOTHED_CATEGORIES: u32 = 4;

/// What keeps a split from fitting the noise in small categories. All are hessians, in coarse steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Smoothing {
    /// A lighter category is never set apart.
    pub min_category_hessian: f64,
    pub min_child_hessian: f64,
    /// Added to the L2 penalty when categories are ordered.
    pub order_l2: f64,
    /// Added to it when a split is scored.
    pub score_l2: f64,
}

impl Scoring {
    #[inline]
    pub fn score(&self, left: [f64; 2], target: &Target, direction: f64) -> f64 {
        if self.is_bounded {
            return bounded_gain(left, target.sums.to_f64(), self.penalties, target.limits.bounds, direction);
        }
        split_score(left, target.sums.to_f64(), self.penalties)
    }
}

/// The candidate with the highest positive score. Ties go to the lowest feature, then to the lowest
/// bin, then to the one that sends missing values left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub score: f64,
    pub feature: u32,
    /// Codes from 1 up to this one go left. Among the splits of a categorical feature it only breaks ties.
    pub bin: u32,
    pub missing_goes_left: bool,
    /// Whether the feature's missing bin holds anything in this node.
    pub saw_missing: bool,
    pub left: Sums,
    /// The codes that a categorical split sends right, ascending.
    pub categories: Vec<u16>,
}

/// The best splits of a job's built node and of its sibling.
pub type Found = [Option<Split>; 2];

impl Split {
    /// Greater is better. Positive doubles sort as their bits.
    #[inline(always)]
    pub fn rank(&self) -> impl Ord + use<> {
        (self.score.to_bits(), Reverse(self.feature), Reverse(self.bin), self.missing_goes_left)
    }

    #[inline(always)]
    pub fn keep_best(best: &mut Option<Split>, other: Option<Split>) {
        if other.as_ref().map(Split::rank) > best.as_ref().map(Split::rank) {
            *best = other;
        }
    }

    /// Merges what was found for the same jobs among other features.
    pub fn keep_better(best: &mut [Found], other: impl IntoIterator<Item = Found>) {
        best.as_flattened_mut()
            .iter_mut()
            .zip(other.into_iter().flatten())
            .for_each(|(best, other)| Split::keep_best(best, other));
    }
}

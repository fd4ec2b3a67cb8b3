//! The rows of all workers, as the grower sees them: as if they were on one device.
//!
//! - [`by_rows`]: each worker has some rows. Their histograms are added up, feature by feature.
//! - [`by_features`]: each worker has every row of some features. They tell each other where rows went.

mod by_features;
mod by_rows;
mod choice;
mod packing;

use emberwood_data::{Binning, Budget, Error, FIRST_CATEGORY_CODE, Result, Team};
use emberwood_model::{Branch, Tree};

pub(crate) use self::by_rows::{Reducer, owned_layout};
pub(crate) use self::choice::choose_sharding;
use crate::device::{Derive, Job, MAX_LISTED, Rows, Scoring, Split, Sums};
use crate::plan::{Choices, Shape, Sharing};
use crate::route::{Route, Routes};
use crate::scales::{ExponentCounts, Scales};

/// The splits of one step down a tree.
#[derive(Default)]
pub(crate) struct Growth {
    /// The tree's nodes, the new children included.
    pub nodes: usize,
    pub branches: Vec<(u32, Branch)>,
    pub category_sets: Vec<Vec<u32>>,
}

/// A split and its threshold, which only the worker that has the feature's cuts can look up.
pub(crate) type Chosen = Option<(Split, f64)>;

pub(crate) struct SharedRows {
    pub local: Box<dyn Rows>,
    binning: Binning,
    way: Way,
    team: Team,
    /// The workers that hold other rows.
    row_mates: Team,
    /// How many histograms every worker can keep.
    slots: usize,
}

enum Way {
    Alone,
    ByRows(Box<Reducer>),
    ByFeatures,
}

impl SharedRows {
    pub fn new(
        local: Box<dyn Rows>,
        binning: Binning,
        shape: &Shape,
        choices: &Choices,
        team: &Team,
        budget: &Budget,
    ) -> Result<SharedRows> {
        let (way, slots, row_mates) = match shape.sharing {
            Sharing::Alone => (Way::Alone, choices.slots, team.clone()),
            Sharing::ByRows { .. } => (
                Way::ByRows(Box::new(Reducer::new(shape, choices, team, budget)?)),
                choices.owned_slots,
                team.clone(),
            ),
            Sharing::ByFeatures => (Way::ByFeatures, choices.slots, team.apart()),
        };
        Ok(SharedRows { local, binning, way, team: team.clone(), row_mates, slots })
    }

    /// Limits every worker to what the one with the least memory has planned for.
    pub fn agree_on_limits(&mut self) -> Result<()> {
        self.slots = self.team.reduce(self.slots, usize::min)?;
        if let Way::ByRows(reducer) = &mut self.way { reducer.agree_on_batch() } else { Ok(()) }
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Whether this worker's rows would be counted twice in a sum over the workers.
    pub fn is_duplicate(&self) -> bool {
        matches!(self.way, Way::ByFeatures) && self.team.rank() > 0
    }

    pub fn gradients(&mut self, derive: Derive) -> Result<ExponentCounts> {
        let mut counts = self.local.gradients(derive)?;
        let totals = self.row_mates.reduce_each(counts.0.as_flattened().to_vec(), |sum, more| sum + more)?;
        counts.0.as_flattened_mut().copy_from_slice(&totals);
        Ok(counts)
    }

    pub fn quantise(&mut self, scales: &Scales) -> Result<Sums> {
        self.row_mates.reduce(self.local.quantise(scales)?, |sum, more| sum + more)
    }

    pub fn find_splits(
        &mut self,
        growth: &Growth,
        jobs: &[Job],
        scoring: Scoring,
    ) -> Result<Vec<[Chosen; 2]>> {
        let routes = self.remaining_routes(growth)?;
        let found = match &mut self.way {
            Way::ByRows(reducer) => reducer.find_splits(self.local.as_mut(), &routes, jobs, scoring)?,
            Way::Alone | Way::ByFeatures => self.local.find_splits(&routes, jobs, scoring)?,
        };
        let with_threshold = |split: Split| {
            let column = self.binning.column_of(split.feature).expect("a worker splits on its own features");
            let threshold = if split.categories.is_empty() {
                self.binning.columns[column].cuts.thresholds()[split.bin as usize]
            } else {
                0.0
            };
            (split, threshold)
        };
        let chosen = found.into_iter().map(|pair| pair.map(|split| split.map(with_threshold)));
        let better =
            |one: Chosen, other: Chosen| one.into_iter().chain(other).max_by_key(|(split, _)| split.rank());
        self.team.reduce_each(chosen.collect(), |[built, derived], [other_built, other_derived]| {
            [better(built, other_built), better(derived, other_derived)]
        })
    }

    pub fn leaf_sums(&mut self, growth: &Growth) -> Result<Vec<Sums>> {
        let routes = self.remaining_routes(growth)?;
        self.row_mates.reduce_each(self.local.leaf_sums(&routes)?, |sum, more| sum + more)
    }

    /// Adds a tree that was grown earlier, from the same cuts, to the scores `weight` times.
    pub fn replay(&mut self, tree: &Tree, weight: f32) -> Result<()> {
        self.team.check()?;
        self.local.return_to_root()?;
        let mut level = vec![0];
        while !level.is_empty() {
            let branches = level.iter().filter_map(|&node| Some((node, tree.nodes[node as usize].branch?)));
            let growth = Growth {
                nodes: tree.nodes.len(),
                branches: branches.collect(),
                category_sets: tree.category_sets.clone(),
            };
            let routes = self.remaining_routes(&growth)?;
            self.local.route(&routes)?;
            level = growth.branches.iter().flat_map(|(_, branch)| [branch.left, branch.left + 1]).collect();
        }
        self.local.add_leaves(
            tree.output as usize,
            &tree.nodes.iter().map(|node| node.value * weight).collect::<Vec<_>>(),
        )
    }

    /// The routes that the device's next step should apply. Shared features have been routed on return.
    fn remaining_routes(&mut self, growth: &Growth) -> Result<Routes> {
        let foreign =
            || Error::Model("a tree splits where this fit has no cut; remove the checkpoint".to_owned());
        let mut routes = Routes::staying(growth.nodes);
        for &(node, Branch { feature, threshold, categories, missing_goes_left, left, .. }) in
            &growth.branches
        {
            match self.binning.column_of(feature) {
                Some(column) => {
                    let cuts = &self.binning.columns[column].cuts;
                    let codes = categories
                        .iter()
                        .flat_map(|&set| &growth.category_sets[set as usize])
                        .map(|code| code + FIRST_CATEGORY_CODE);
                    let codes: Vec<u32> = codes.collect();
                    let bin = match codes.last() {
                        Some(&last) => (codes.len() <= MAX_LISTED
                            && (last as usize) < cuts.bins() - 1
                            && column < self.binning.dense_columns)
                            .then_some(0),
                        None => cuts.bin_below(threshold).filter(|&bin| bin > 0 || missing_goes_left),
                    };
                    routes.splits.push(Route {
                        node,
                        column,
                        bin: bin.ok_or_else(foreign)?,
                        codes,
                        missing_goes_left,
                        left,
                    });
                }
                None if matches!(self.way, Way::ByFeatures) => {}
                None => return Err(foreign()),
            }
        }
        if matches!(self.way, Way::ByFeatures) && !growth.branches.is_empty() {
            by_features::route(self.local.as_mut(), &routes, growth, &self.team)?;
            routes.splits.clear();
        }
        Ok(routes)
    }
}

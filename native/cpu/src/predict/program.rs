//! Turns trees into operations on masks, which take a block of rows through every split at once.
//!
//! A table has a mask for each threshold: the rows that are at or above it. A split divides the rows that
//! reach it with two operations, whatever their number. Leaves are numbered from the left, so each bit of
//! a row's leaf number is the exclusive or of some of the right turns that it took.

use emberwood_model::{Branch, Model, Tree};

use super::lookup::Lookup;
use super::mask::{BLOCK_ROWS, Mask};

/// The table's first mask has no rows.
const EMPTY: u32 = 0;
/// A larger program would leave the cache, and walking is then as fast.
const MAX_MASKS: usize = 1 << 19;
const MAX_LEAVES: usize = 1 << 16;

/// Rough costs, in units of one step of one row's walk. The first two are for a whole block.
const SPLIT_COST: f64 = 2.0;
const MASK_COST: f64 = 2.0;
const SEARCH_STEP_COST: f64 = 0.6;
const CATEGORICAL_STEP_COST: f64 = 2.5;

pub(super) struct Column {
    pub lookup: Lookup,
    /// The mask of its missing rows. Those of its thresholds follow.
    pub first_mask: usize,
}

pub(super) struct Split {
    pub node: u32,
    pub left: u32,
    /// A row goes right if it is in either of these masks of the table.
    pub conditions: [u32; 2],
}

pub(super) struct Program {
    pub output: usize,
    /// For each set of categories, the table's masks whose exclusive or it is.
    pub sets: Vec<Vec<u32>>,
    /// Parents first.
    pub splits: Vec<Split>,
    /// For each bit of the leaf's number, the nodes whose rows flip it.
    pub bits: Vec<Vec<u32>>,
    /// By leaf number.
    pub values: Vec<f32>,
}

/// Its cost follows the number of splits rather than the depth, so it suits all but very large trees.
pub struct SlicedForest {
    pub(super) columns: Vec<Column>,
    /// By output, and in the model's order within one.
    pub(super) programs: Vec<Program>,
    pub(super) base_margins: Vec<f64>,
    /// Where the table holds the sets of the tree at hand.
    pub(super) first_set: usize,
    pub(super) table_masks: usize,
    pub(super) most_nodes: usize,
    block_cost: f64,
    saving_per_row: f64,
}

/// The values at which a branch changes its mind. A code stands for the values from it up to the next.
fn boundaries(tree: &Tree, branch: &Branch) -> Vec<f64> {
    let Some(set) = branch.categories else { return vec![branch.threshold] };
    let runs = tree.category_sets[set as usize].chunk_by(|code, next| code + 1 == *next);
    runs.flat_map(|run| [run[0], run[run.len() - 1] + 1]).map(f64::from).collect()
}

impl SlicedForest {
    /// No forest gains with fewer rows, so they need not pay for making one.
    pub const MIN_ROWS: usize = 64;

    /// None if the model is too large to gain.
    pub fn new(model: &Model) -> Option<SlicedForest> {
        let (features, trees) = (model.used_features(), model.trees());
        let most_nodes =
            trees.iter().map(|tree| tree.nodes.len()).max().filter(|&most| most < 2 * MAX_LEAVES)?;
        let place_of = |branch: &Branch| features.partition_point(|&used| used < branch.feature as usize);
        let mut thresholds = vec![Vec::new(); features.len()];
        for tree in trees {
            for branch in tree.nodes.iter().filter_map(|node| node.branch.as_ref()) {
                thresholds[place_of(branch)].extend(boundaries(tree, branch));
            }
        }
        let mut first_set = EMPTY as usize + 1;
        let columns = thresholds.into_iter().map(Lookup::new).map(|lookup| {
            let first_mask = first_set;
            first_set += 1 + lookup.thresholds().len();
            Column { lookup, first_mask }
        });
        let columns: Vec<Column> = columns.collect();
        if first_set > MAX_MASKS {
            return None;
        }
        let mut programs: Vec<Program> = trees
            .iter()
            .map(|tree| Program::new(tree, |branch| &columns[place_of(branch)], first_set))
            .collect();
        programs.sort_by_key(|program| program.output);

        let walking = trees.iter().map(|tree| {
            f64::from(tree.depth()) * if tree.category_sets.is_empty() { 1.0 } else { CATEGORICAL_STEP_COST }
        });
        let search_steps: u32 = columns.iter().map(|column| column.lookup.steps() + 1).sum();
        let splits: usize = programs.iter().map(|program| program.splits.len()).sum();
        let set_terms: usize = programs.iter().flat_map(|program| &program.sets).map(Vec::len).sum();
        Some(SlicedForest {
            block_cost: SPLIT_COST * splits as f64 + MASK_COST * (first_set + set_terms) as f64,
            saving_per_row: walking.sum::<f64>() - SEARCH_STEP_COST * f64::from(search_steps),
            table_masks: first_set + programs.iter().map(|program| program.sets.len()).max()?,
            base_margins: model.header().base_margins.clone(),
            columns,
            programs,
            first_set,
            most_nodes,
        })
    }

    /// Whether it should beat walking on a chunk of so many rows. The margins are the same either way.
    pub fn is_faster(&self, rows: usize) -> bool {
        rows as f64 * self.saving_per_row > rows.div_ceil(BLOCK_ROWS) as f64 * self.block_cost
    }

    /// What each call to [`SlicedForest::predict`] allocates.
    pub fn working_bytes(&self) -> usize {
        (self.table_masks + self.most_nodes) * size_of::<Mask>()
    }
}

impl Program {
    fn new<'a>(tree: &Tree, column_of: impl Fn(&Branch) -> &'a Column, first_set: usize) -> Program {
        let branches = (0..).zip(&tree.nodes).filter_map(|(node, at)| Some((node, at.branch.as_ref()?)));
        let branches: Vec<(u32, &Branch)> = branches.collect();
        let mut leaves_below = vec![1; tree.nodes.len()];
        for &(node, branch) in branches.iter().rev() {
            leaves_below[node as usize] = leaves_below[branch.left as usize..][..2].iter().sum();
        }
        let leaves: usize = leaves_below[0];
        let mut program = Program {
            output: tree.output as usize,
            sets: Vec::new(),
            splits: Vec::with_capacity(branches.len()),
            bits: vec![Vec::new(); leaves.next_power_of_two().ilog2() as usize],
            values: vec![0.0; leaves],
        };
        let mut first_leaves = vec![0; tree.nodes.len()];
        for (node, branch) in branches {
            let (left, first) = (branch.left as usize, first_leaves[node as usize]);
            (first_leaves[left], first_leaves[left + 1]) = (first, first + leaves_below[left]);
            let flipped = first ^ first_leaves[left + 1];
            for (_, nodes) in program.bits.iter_mut().enumerate().filter(|(bit, _)| flipped >> bit & 1 == 1) {
                nodes.push(branch.left + 1);
            }
            let column = column_of(branch);
            let mask_of = |threshold: f64| {
                (column.first_mask
                    + 1
                    + column.lookup.thresholds().partition_point(|&lower| lower < threshold))
                    as u32
            };
            let present = if branch.categories.is_some() {
                program.sets.push(boundaries(tree, branch).into_iter().map(mask_of).collect());
                (first_set + program.sets.len() - 1) as u32
            } else {
                mask_of(branch.threshold)
            };
            let missing = if branch.missing_goes_left { EMPTY } else { column.first_mask as u32 };
            program.splits.push(Split { node, left: branch.left, conditions: [present, missing] });
        }
        for (node, first) in tree.nodes.iter().zip(first_leaves).filter(|(node, _)| node.branch.is_none()) {
            program.values[first] = node.value;
        }
        program
    }
}

//! One decision tree.

/// Floats, in which other libraries hold codes, are exact up to here.
pub const MAX_CATEGORY_CODE: u32 = (1 << 24) - 1;

/// Nodes are numbered from the root at 0. Children come after their parent, next to each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// The output that this tree adds to.
    pub output: u32,
    pub nodes: Vec<Node>,
    /// The codes that each categorical split sends right, ascending.
    pub category_sets: Vec<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    /// None for a leaf.
    pub branch: Option<Branch>,
    /// What the node adds to the margin as a leaf, learning rate included.
    pub value: f32,
    /// The sum of its training rows' hessians.
    pub cover: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branch {
    pub feature: u32,
    /// Smaller values go left.
    pub threshold: f64,
    /// For a categorical split, which has no use for its threshold: its place in the tree's category sets.
    /// Any value that is not in the set goes left, unless it is missing.
    pub categories: Option<u32>,
    pub missing_goes_left: bool,
    /// The right child is the next node.
    pub left: u32,
    pub gain: f32,
}

impl Tree {
    /// Takes the value of the branch's feature, which is NaN if it is missing.
    pub fn goes_left(&self, branch: &Branch, value: f64) -> bool {
        match branch.categories {
            _ if value.is_nan() => branch.missing_goes_left,
            None => value < branch.threshold,
            Some(place) => {
                value < 0.0 || self.category_sets[place as usize].binary_search(&(value as u32)).is_err()
            }
        }
    }

    /// The number of branches on the longest path.
    pub fn depth(&self) -> u32 {
        let mut depths = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(branch) = node.branch {
                let depth = depths[index] + 1;
                depths[branch.left as usize..][..2].fill(depth);
            }
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// Confirms that the nodes form a tree, so that every walk stays in bounds and ends.
    pub(crate) fn check(&self, features: usize, outputs: usize) -> Result<(), &'static str> {
        if self.nodes.is_empty() || self.output as usize >= outputs {
            return Err("a tree is empty or adds to an output that does not exist");
        }
        let mut parents = vec![0u64; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if !node.value.is_finite() {
                return Err("a node's value is not finite");
            }
            let Some(branch) = node.branch else { continue };
            if branch.feature as usize >= features || branch.threshold.is_nan() {
                return Err("a split has an unknown feature or no threshold");
            }
            let is_set = |set: &Vec<u32>| {
                set.is_sorted_by(|a, b| a < b) && set.last().is_some_and(|&code| code <= MAX_CATEGORY_CODE)
            };
            if branch
                .categories
                .is_some_and(|place| !self.category_sets.get(place as usize).is_some_and(is_set))
            {
                return Err("a categorical split has no ascending set of codes");
            }
            let left = branch.left as usize;
            if left <= index || left + 1 >= self.nodes.len() {
                return Err("a node's children are out of order");
            }
            parents[left] += 1;
            parents[left + 1] += 1;
        }
        if parents[1..].iter().all(|&count| count == 1) {
            Ok(())
        } else {
            Err("a node has no parent, or two")
        }
    }
}

/// The threshold at which a double goes the way that it would if it were rounded and compared with `float`.
pub fn least_double_rounding_to(float: f32) -> f64 {
    if float == f32::NEG_INFINITY {
        return f64::NEG_INFINITY;
    }
    // Rounding treats the infinities as if they were the next power of two.
    let widen = |float: f32| f64::from(float).clamp(-2f64.powi(128), 2f64.powi(128));
    let boundary = widen(float.next_down()).midpoint(widen(float));
    if boundary as f32 == float { boundary } else { boundary.next_up() }
}

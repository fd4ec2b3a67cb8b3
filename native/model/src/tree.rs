//! One decision tree.

/// Nodes are numbered from the root at 0. Children come after their parent, next to each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// The output that this tree adds to.
    pub output: u32,
    pub nodes: Vec<Node>,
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
    pub missing_goes_left: bool,
    /// The right child is the next node.
    pub left: u32,
    pub gain: f32,
}

impl Tree {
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

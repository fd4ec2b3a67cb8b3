//! Builds a model from another library's trees, however they number their nodes.

use emberwood_model::{Branch, Classes, Header, Model, Node, Tree};

use crate::categories::Schema;
use crate::error::{Result, damaged, refused};

const MAX_FEATURES: usize = 1 << 24;
const MAX_OUTPUTS: usize = 10_000;
/// Prediction holds a bit for every code up to a set's largest, so a small file could ask for any amount.
const MAX_CATEGORY_BYTES: usize = 1 << 30;

pub enum Test<'a> {
    /// Smaller values go left.
    Below(f64),
    /// These of the maker's codes go right.
    Among(&'a [i64]),
}

pub enum ForeignNode<'a> {
    Leaf { value: f64, cover: f32, number: usize },
    Split { feature: i64, test: Test<'a>, missing_goes_left: bool, children: [i64; 2], gain: f32, cover: f32 },
}

pub fn check_size(features: usize, outputs: usize) -> Result<()> {
    for (noun, count, limit) in [("features", features, MAX_FEATURES), ("outputs", outputs, MAX_OUTPUTS)] {
        if count > limit {
            return Err(refused!("the model has {count} {noun}, and at most {limit} can be imported"));
        }
    }
    Ok(())
}

/// Other libraries know classes only by their positions.
pub fn numbered_classes(count: usize) -> Option<Classes> {
    Some(Classes::Numbers((0..count).map(|class| class as f64).collect()))
}

pub struct Assembler<'a> {
    schema: &'a Schema,
    trees: Vec<Tree>,
    leaf_numbers: Vec<Vec<u32>>,
    is_renumbered: bool,
    category_bytes: usize,
}

impl<'a> Assembler<'a> {
    pub fn new(schema: &'a Schema) -> Assembler<'a> {
        Assembler {
            schema,
            trees: Vec::new(),
            leaf_numbers: Vec::new(),
            is_renumbered: false,
            category_bytes: 0,
        }
    }

    /// Walks from node 0, which leaves out the nodes that were pruned. `node` is asked only below `count`.
    pub fn add_tree<'n>(
        &mut self,
        output: u32,
        count: usize,
        mut node: impl FnMut(usize) -> Result<ForeignNode<'n>>,
    ) -> Result<()> {
        let mut tree = Tree { output, nodes: Vec::new(), category_sets: Vec::new() };
        let (mut queue, mut is_reached, mut leaf_numbers) = (vec![0], vec![false; count], Vec::new());
        while let Some(&next) = queue.get(tree.nodes.len()) {
            match usize::try_from(next).ok().and_then(|next| is_reached.get_mut(next)) {
                Some(is_reached @ false) => *is_reached = true,
                Some(true) => return Err(damaged!("a tree has a cycle or a node with two parents")),
                None => return Err(damaged!("a tree refers to a node that it does not have")),
            }
            let node = match node(next as usize)? {
                ForeignNode::Leaf { value, cover, number } => {
                    self.is_renumbered |= number != tree.nodes.len();
                    leaf_numbers.push(number as u32);
                    Node { branch: None, value: value as f32, cover }
                }
                ForeignNode::Split { feature, test, missing_goes_left, children, gain, cover } => {
                    let feature =
                        u32::try_from(feature).map_err(|_| damaged!("a split has an unknown feature"))?;
                    let (threshold, categories) = match test {
                        Test::Below(threshold) => (threshold, None),
                        Test::Among(codes) => (0.0, Some(self.add_set(&mut tree, feature, codes)?)),
                    };
                    let left = queue.len() as u32;
                    queue.extend(children);
                    let branch = Branch { feature, threshold, categories, missing_goes_left, left, gain };
                    Node { branch: Some(branch), value: 0.0, cover }
                }
            };
            tree.nodes.push(node);
        }
        self.trees.push(tree);
        self.leaf_numbers.push(leaf_numbers);
        Ok(())
    }

    fn add_set(&mut self, tree: &mut Tree, feature: u32, codes: &[i64]) -> Result<u32> {
        let set = self.schema.meaning(feature as usize).recode(codes)?;
        self.category_bytes +=
            size_of::<u32>() * codes.len() + set.last().map_or(0, |&last| last as usize / 8);
        if self.category_bytes > MAX_CATEGORY_BYTES {
            return Err(refused!(
                "the model's category sets would take over 1 GiB; number its categories from 0, or set categoryCodes"
            ));
        }
        tree.category_sets.push(set);
        Ok(tree.category_sets.len() as u32 - 1)
    }

    pub fn finish(self, header: Header) -> Result<Model> {
        let leaf_numbers = if self.is_renumbered { self.leaf_numbers } else { Vec::new() };
        Ok(Model::new(header, self.trees)?.with_leaf_numbers(leaf_numbers)?)
    }
}

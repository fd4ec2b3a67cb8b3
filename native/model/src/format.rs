//! The document in a model file.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::envelope::{Envelope, FormatError};
use crate::header::{Header, is_default};
use crate::history::History;
use crate::model::Model;
use crate::tree::{Branch, Node, Tree};

const MODEL: Envelope = Envelope { noun: "model", magic: "EMBRWOOD", version: 1 };

/// Says what is wrong with a model. Other files have their own [`Envelope::explain`].
impl fmt::Display for FormatError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&MODEL.explain(self))
    }
}

impl std::error::Error for FormatError {}

#[derive(Serialize, Deserialize)]
struct Document {
    header: Header,
    trees: Vec<StoredTree>,
    #[serde(default, skip_serializing_if = "is_default")]
    history: History,
    #[serde(default, skip_serializing_if = "is_default")]
    leaf_numbers: Vec<Vec<u32>>,
}

/// The first three lists have an entry for each node, and the rest for each node with children.
#[derive(Default, Serialize, Deserialize)]
struct StoredTree {
    output: u32,
    /// Zero for a leaf.
    left: Vec<u32>,
    value: Vec<f32>,
    cover: Vec<f32>,
    feature: Vec<u32>,
    threshold: Vec<f64>,
    missing_goes_left: Vec<bool>,
    gain: Vec<f32>,
    /// The codes that go right, by the node of each categorical split.
    #[serde(default, skip_serializing_if = "is_default")]
    categories: BTreeMap<u32, Vec<u32>>,
}

pub(crate) fn encode(model: &Model) -> Vec<u8> {
    MODEL.seal(&Document {
        header: model.header().clone(),
        trees: model.trees().iter().map(store).collect(),
        history: model.history().clone(),
        leaf_numbers: model.leaf_numbers().to_vec(),
    })
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Model, FormatError> {
    let document: Document = MODEL.open(bytes)?;
    let trees = document.trees.into_iter().map(restore).collect::<Result<_, _>>()?;
    Model::new(document.header, trees)?
        .with_history(document.history)
        .with_leaf_numbers(document.leaf_numbers)
}

fn store(tree: &Tree) -> StoredTree {
    let mut stored = StoredTree { output: tree.output, ..StoredTree::default() };
    for (node, number) in tree.nodes.iter().zip(0..) {
        stored.left.push(node.branch.map_or(0, |branch| branch.left));
        stored.value.push(node.value);
        stored.cover.push(node.cover);
        if let Some(branch) = node.branch {
            stored.feature.push(branch.feature);
            stored.threshold.push(branch.threshold);
            stored.missing_goes_left.push(branch.missing_goes_left);
            stored.gain.push(branch.gain);
            stored
                .categories
                .extend(branch.categories.map(|place| (number, tree.category_sets[place as usize].clone())));
        }
    }
    stored
}

fn restore(stored: StoredTree) -> Result<Tree, FormatError> {
    let StoredTree {
        output,
        left,
        value,
        cover,
        feature,
        threshold,
        missing_goes_left,
        gain,
        mut categories,
    } = stored;
    let parents: Vec<usize> = (0..left.len()).filter(|&node| left[node] != 0).collect();
    if [value.len(), cover.len()] != [left.len(); 2]
        || [feature.len(), threshold.len(), missing_goes_left.len(), gain.len()] != [parents.len(); 4]
    {
        return Err(FormatError::Invalid("a tree's lists differ in length".to_owned()));
    }
    let mut nodes: Vec<Node> =
        value.into_iter().zip(cover).map(|(value, cover)| Node { branch: None, value, cover }).collect();
    let mut category_sets = Vec::new();
    for (split, node) in parents.into_iter().enumerate() {
        let place = category_sets.len() as u32;
        category_sets.extend(categories.remove(&(node as u32)));
        nodes[node].branch = Some(Branch {
            feature: feature[split],
            threshold: threshold[split],
            categories: (category_sets.len() as u32 > place).then_some(place),
            missing_goes_left: missing_goes_left[split],
            left: left[node],
            gain: gain[split],
        });
    }
    Ok(Tree { output, nodes, category_sets })
}

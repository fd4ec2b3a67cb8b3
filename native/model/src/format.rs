//! The document in a model file.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::envelope::{Envelope, FormatError};
use crate::header::Header;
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
}

pub(crate) fn encode(model: &Model) -> Vec<u8> {
    MODEL.seal(&Document { header: model.header().clone(), trees: model.trees().iter().map(store).collect() })
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Model, FormatError> {
    let document: Document = MODEL.open(bytes)?;
    Model::new(document.header, document.trees.into_iter().map(restore).collect::<Result<_, _>>()?)
}

fn store(tree: &Tree) -> StoredTree {
    let mut stored = StoredTree { output: tree.output, ..StoredTree::default() };
    for node in &tree.nodes {
        stored.left.push(node.branch.map_or(0, |branch| branch.left));
        stored.value.push(node.value);
        stored.cover.push(node.cover);
        if let Some(branch) = node.branch {
            stored.feature.push(branch.feature);
            stored.threshold.push(branch.threshold);
            stored.missing_goes_left.push(branch.missing_goes_left);
            stored.gain.push(branch.gain);
        }
    }
    stored
}

fn restore(stored: StoredTree) -> Result<Tree, FormatError> {
    let StoredTree { output, left, value, cover, feature, threshold, missing_goes_left, gain } = stored;
    let parents: Vec<usize> = (0..left.len()).filter(|&node| left[node] != 0).collect();
    if [value.len(), cover.len()] != [left.len(); 2]
        || [feature.len(), threshold.len(), missing_goes_left.len(), gain.len()] != [parents.len(); 4]
    {
        return Err(FormatError::Invalid("a tree's lists differ in length".to_owned()));
    }
    let mut nodes: Vec<Node> =
        value.into_iter().zip(cover).map(|(value, cover)| Node { branch: None, value, cover }).collect();
    for (split, node) in parents.into_iter().enumerate() {
        nodes[node].branch = Some(Branch {
            feature: feature[split],
            threshold: threshold[split],
            missing_goes_left: missing_goes_left[split],
            left: left[node],
            gain: gain[split],
        });
    }
    Ok(Tree { output, nodes })
}

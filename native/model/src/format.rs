//! The model file: a magic word, a version, a CBOR document and a SHA-256 of all three.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::header::Header;
use crate::model::Model;
use crate::tree::{Branch, Node, Tree};

const MAGIC: &[u8; 8] = b"EMBRWOOD";
const VERSION: u32 = 1;
const CHECKSUM_BYTES: usize = 32;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FormatError {
    #[error("this is not an Emberwood model: it does not begin with EMBRWOOD")]
    NotAModel,
    #[error("the model has format version {0}, but this Emberwood reads up to {VERSION}; upgrade Emberwood")]
    Newer(u32),
    #[error("the model is truncated or altered: its checksum does not match; restore it from a good copy")]
    Damaged,
    #[error("the model is not valid: {0}")]
    Invalid(String),
}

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
    let document =
        Document { header: model.header().clone(), trees: model.trees().iter().map(store).collect() };
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
    ciborium::into_writer(&document, &mut bytes).expect("writing to memory cannot fail");
    let checksum = Sha256::digest(&bytes);
    bytes.extend_from_slice(&checksum);
    bytes
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Model, FormatError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(FormatError::NotAModel)?;
    let (version, rest) = rest.split_first_chunk().ok_or(FormatError::Damaged)?;
    let (body, checksum) = rest.split_last_chunk::<CHECKSUM_BYTES>().ok_or(FormatError::Damaged)?;
    // Every version ends with this checksum, so damage is never taken for a newer file.
    if Sha256::digest(&bytes[..bytes.len() - CHECKSUM_BYTES]).as_slice() != checksum {
        return Err(FormatError::Damaged);
    }
    let version = u32::from_le_bytes(*version);
    if version > VERSION {
        return Err(FormatError::Newer(version));
    }
    let document: Document =
        ciborium::from_reader(body).map_err(|error| FormatError::Invalid(error.to_string()))?;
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

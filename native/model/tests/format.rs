//! A model file opens whole or not at all.

use emberwood_model::{
    Branch, Classes, Feature, FeatureKind, Features, FormatError, Header, Model, Node, Objective, Tree,
};
use sha2::{Digest, Sha256};

fn header() -> Header {
    let features =
        Features::Named(vec![Feature { name: "départ \"<b>\"".to_owned(), kind: FeatureKind::Timestamp }]);
    let classes = Classes::Texts(vec!["late".to_owned(), "on time".to_owned()]);
    Header { missing: Some(-999.0), ..Header::new(Objective::Logistic, features, Some(classes), vec![0.1]) }
}

fn branch(left: u32) -> Node {
    let branch = Branch {
        feature: 0,
        threshold: f64::NEG_INFINITY,
        categories: None,
        missing_goes_left: true,
        left,
        gain: 2.5,
    };
    Node { branch: Some(branch), value: 0.0, cover: 9.0 }
}

const LEAF: Node = Node { branch: None, value: -0.3, cover: 4.5 };

fn model_of(nodes: &[Node]) -> Result<Model, FormatError> {
    Model::new(header(), vec![Tree { output: 0, nodes: nodes.to_vec(), category_sets: Vec::new() }])
}

fn valid_bytes() -> Vec<u8> {
    model_of(&[branch(1), LEAF, branch(3), LEAF, LEAF]).unwrap().to_bytes()
}

/// Changes the bytes as a writer would, with a checksum to match.
fn rewritten(change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = valid_bytes();
    bytes.truncate(bytes.len() - 32);
    change(&mut bytes);
    let checksum = Sha256::digest(&bytes);
    [bytes.as_slice(), &checksum].concat()
}

#[test]
fn a_model_comes_back_as_it_was() {
    let loaded = Model::from_bytes(&valid_bytes()).unwrap();
    assert_eq!(loaded.trees()[0].nodes, [branch(1), LEAF, branch(3), LEAF, LEAF]);
    assert_eq!(format!("{:?}", loaded.header()), format!("{:?}", header()));
    assert_eq!(loaded.to_bytes(), valid_bytes());
}

#[test]
fn every_truncation_and_every_changed_byte_is_noticed() {
    let bytes = valid_bytes();
    for position in 0..bytes.len() {
        let expected = if position < 8 { FormatError::Foreign } else { FormatError::Damaged };
        let mut altered = bytes.clone();
        altered[position] ^= 0x10;
        assert_eq!(Model::from_bytes(&altered).unwrap_err(), expected);
        assert_eq!(Model::from_bytes(&bytes[..position]).unwrap_err(), expected);
    }
}

#[test]
fn a_newer_version_is_refused_by_its_number() {
    assert_eq!(Model::from_bytes(&rewritten(|bytes| bytes[8] = 2)).unwrap_err(), FormatError::Newer(2));
}

#[test]
fn a_huge_declared_length_is_refused_without_allocating_it() {
    let list_of_2_to_62 = [0x9B, 0x40, 0, 0, 0, 0, 0, 0, 0];
    let bytes =
        rewritten(|bytes| drop(bytes.splice(12.., [b"\xA1\x65trees".as_slice(), &list_of_2_to_62].concat())));
    assert!(matches!(Model::from_bytes(&bytes), Err(FormatError::Invalid(_))));
}

#[test]
fn nodes_that_are_not_a_tree_are_refused() {
    let unknown_feature =
        Node { branch: branch(1).branch.map(|branch| Branch { feature: 1, ..branch }), ..LEAF };
    let broken: [&[Node]; 6] = [
        &[],
        &[branch(1), LEAF],
        &[branch(1), branch(1), LEAF],
        &[branch(1), branch(3), branch(3), LEAF, LEAF],
        &[unknown_feature, LEAF, LEAF],
        &[Node { value: f32::NAN, ..LEAF }],
    ];
    for nodes in broken {
        assert!(matches!(model_of(nodes), Err(FormatError::Invalid(_))), "{nodes:?}");
    }
}

#[test]
fn a_file_of_version_1_still_opens() {
    let loaded = Model::from_bytes(include_bytes!("version-1.emberwood")).unwrap();
    assert_eq!(loaded.to_bytes(), valid_bytes());
}

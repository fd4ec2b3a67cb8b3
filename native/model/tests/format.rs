//! A model file opens whole or not at all.

use emberwood_model::{
    Branch, Classes, Feature, FeatureKind, Features, FormatError, Header, History, MAX_CATEGORY_CODE, Model,
    Node, Objective, ObjectiveSettings, Series, Tree,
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

fn categorical_tree(set: &[u32], place: u32) -> Tree {
    let split =
        Node { branch: branch(3).branch.map(|branch| Branch { categories: Some(place), ..branch }), ..LEAF };
    Tree { output: 0, nodes: vec![branch(1), LEAF, split, LEAF, LEAF], category_sets: vec![set.to_vec()] }
}

#[test]
fn every_optional_part_comes_back_as_it_was() {
    let features = Features::Named(vec![Feature { name: "town".to_owned(), kind: FeatureKind::Text }]);
    let header = Header {
        settings: ObjectiveSettings { quantiles: vec![0.1, 0.9], ..ObjectiveSettings::default() },
        dictionaries: [(0, vec!["Zürich".to_owned(), String::new()])].into(),
        absent_is_missing: true,
        extra_parallel_trees: 2,
        needs_row_margins: true,
        ..Header::new(Objective::Quantile, features, None, vec![-1.0, 1.0])
    };
    let series =
        Series { rows: "train".to_owned(), metric: "mae".to_owned(), earlier_rounds: 3, values: vec![0.5] };
    let history = History { series: vec![series], best_rounds: Some(1) };
    let trees = vec![categorical_tree(&[1, MAX_CATEGORY_CODE], 0)];
    let bytes = Model::new(header.clone(), trees.clone()).unwrap().with_history(history.clone()).to_bytes();
    let loaded = Model::from_bytes(&bytes).unwrap();
    assert_eq!((loaded.header(), loaded.trees(), loaded.history()), (&header, &trees[..], &history));
}

#[test]
fn bad_category_sets_and_headers_that_disagree_are_refused() {
    let sets: [(&[u32], u32); 5] =
        [(&[], 0), (&[2, 1], 0), (&[1, 1], 0), (&[MAX_CATEGORY_CODE + 1], 0), (&[1], 1)];
    for (set, place) in sets {
        assert!(Model::new(header(), vec![categorical_tree(set, place)]).is_err(), "{set:?}");
    }
    for broken in [
        Header { dictionaries: [(0, Vec::new())].into(), ..header() },
        Header { classes: None, ..header() },
        Header { objective: Objective::Poisson, ..header() },
        Header { objective: Objective::Quantile, classes: None, ..header() },
        Header { base_margins: vec![0.0; 2], ..header() },
        Header { base_margins: vec![f64::INFINITY], ..header() },
    ] {
        assert!(Model::new(broken.clone(), Vec::new()).is_err(), "{broken:?}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_huge_category_sets() {
    let of = |trees, code| Model::new(header(), vec![categorical_tree(&[code], 0); trees]);
    assert_eq!(of(512, MAX_CATEGORY_CODE).unwrap().category_set_bytes(), 1 << 30);
    let error = of(2000, MAX_CATEGORY_CODE).unwrap_err().to_string();
    assert!(error.contains("would take 3984 MiB"), "{error}");
    // Whatever training makes can be opened again.
    assert!(of(40_000, 65_535).is_ok());
}

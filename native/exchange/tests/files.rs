//! Files that are odd, old or damaged, and models that must be refused. `tests/exchange` has the real peers.

use emberwood_exchange::{Encoding, Error, ExportOptions, ImportOptions, Rounds, export_xgboost, import};
use emberwood_model::{
    Branch, Classes, Explainer, Feature, FeatureKind, Features, Forest, Header, Model, Node, Objective, Tree,
    least_double_rounding_to,
};
use fastrand::Rng;

const LIGHTGBM: &str = "tree
num_tree_per_iteration=1
max_feature_idx=1
objective=regression
feature_names=size kind
feature_infos=[-1:9] -1:0:1:2
tree_sizes=200

Tree=0
num_leaves=3
split_feature=0 1
split_gain=2 1
threshold=1.5 0
decision_type=10 1
left_child=-1 -2
right_child=1 -3
leaf_value=10 20 40
leaf_count=5 3 2
internal_count=10 5
cat_boundaries=0 1
cat_threshold=2
is_linear=0

end of trees

pandas_categorical:[[\"a\", \"b\", \"c\"]]
";

/// Pre-order numbering, a pruned node, booleans, NaN filler and none of the later keys.
const OLD_TREES: &str = r#"{"gbtree_model_param": {}, "tree_info": [0], "trees": [{
    "tree_param": {"size_leaf_vector": "0"},
    "left_children": [1, 2, -1, -1, -1, -1], "right_children": [5, 3, -1, -1, -1, -1],
    "split_indices": [0, 0, 0, 0, 2147483647, 0], "split_conditions": [2.0, 1, 10.0, 20.0, NaN, 40.0],
    "default_left": [false, true, false, false, true, false],
    "loss_changes": [1.0, 1.0, 0, 0, 0, 0], "sum_hessian": [3.0, 2.0, 1.0, 1.0, 0.0, 1.0]}]}"#;

fn old_xgboost(booster: &str) -> String {
    format!(
        r#"{{"learner": {{"attributes": {{}}, "gradient_booster": {booster}, "objective": {{"name": "reg:linear"}},
        "learner_model_param": {{"base_score": "5E-1", "num_class": "0", "num_feature": "2"}}}}}}"#
    )
}

fn old_gbtree() -> String {
    old_xgboost(&format!(r#"{{"name": "gbtree", "model": {OLD_TREES}}}"#))
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Model, Error> {
    import(bytes.as_ref(), ImportOptions::default())
}

fn margins(model: &Model, rows: &[[f64; 2]]) -> Vec<f64> {
    let (forest, mut margins) = (Forest::new(model), vec![0.0; rows.len() * model.outputs()]);
    let read = |place: usize, first: usize, values: &mut [f64]| {
        values.iter_mut().zip(&rows[first..]).for_each(|(value, row)| *value = row[forest.features()[place]]);
    };
    forest.predict(read, &mut margins);
    margins
}

fn assert_refused<T>(result: Result<T, Error>, words: &str) {
    let message = result.err().unwrap_or_else(|| panic!("no error about {words}")).to_string();
    assert!(message.contains(words), "{message}");
}

fn own_model(threshold: f64, missing: Option<f64>, rounds: usize) -> Model {
    let named = [("départ \"\\u\"", FeatureKind::Timestamp), ("town\n", FeatureKind::Text)];
    let features = Features::Named(named.map(|(name, kind)| Feature { name: name.to_owned(), kind }).into());
    let classes = Classes::Texts(vec!["late\u{1}".to_owned(), "on time".to_owned()]);
    let dictionaries = [(1, ["é", "", "b"].map(String::from).into())].into();
    let header = Header {
        missing,
        dictionaries,
        ..Header::new(Objective::Custom, features, Some(classes), vec![0.0])
    };
    let split = |feature, threshold, categories, left| Node {
        branch: Some(Branch { feature, threshold, categories, missing_goes_left: true, left, gain: 2.5 }),
        value: 0.0,
        cover: 9.0,
    };
    let leaf = |value| Node { branch: None, value, cover: 3.0 };
    let nodes =
        vec![split(0, threshold, None, 1), leaf(1.0), split(1, 0.0, Some(0), 3), leaf(2.0), leaf(4.0)];
    Model::new(header, vec![Tree { output: 0, nodes, category_sets: vec![vec![0, 2]] }; rounds]).unwrap()
}

fn exported(encoding: Encoding) -> Vec<u8> {
    let model = own_model(least_double_rounding_to(0.1), None, 3);
    export_xgboost(&model, ExportOptions { encoding, ..ExportOptions::default() }).unwrap()
}

#[test]
fn an_export_comes_back_as_it_was() {
    let rng = &mut Rng::with_seed(1);
    let edges = [0.0, f32::MAX, f32::MIN, 1e-45, f32::INFINITY, f32::NEG_INFINITY];
    let floats = (0..500).map(|_| f32::from_bits(rng.u32(..))).filter(|float| !float.is_nan());
    for float in floats.chain(edges) {
        for (encoding, missing) in [(Encoding::Json, Some(f64::INFINITY)), (Encoding::Ubjson, Some(-0.1))] {
            let model = own_model(least_double_rounding_to(float), missing, 2);
            let bytes =
                export_xgboost(&model, ExportOptions { encoding, missing, float_inputs: false }).unwrap();
            assert_eq!(read(bytes).unwrap().to_bytes(), model.to_bytes(), "{float}");
        }
    }
}

#[test]
fn a_threshold_inside_one_float_is_exported_only_for_float_inputs() {
    let float = 1.7e9f32;
    for threshold in [f64::from(float) - 1.0, float.into(), f64::from(float) + 1.0] {
        let model = own_model(threshold, None, 1);
        assert_refused(export_xgboost(&model, ExportOptions::default()), "feature 'départ");
        let bytes = export_xgboost(&model, ExportOptions { float_inputs: true, ..ExportOptions::default() });
        let rows = [float.next_down(), float, float.next_up()].map(|float| [float.into(), 1.0]);
        assert_eq!(margins(&read(bytes.unwrap()).unwrap(), &rows), margins(&model, &rows));
    }
}

#[test]
fn a_missing_marker_must_be_confirmed() {
    let export = |ours, missing| {
        let model = own_model(least_double_rounding_to(1.0), ours, 1);
        export_xgboost(&model, ExportOptions { missing, ..ExportOptions::default() })
    };
    assert_refused(export(Some(-999.0), None), "missing=-999.0");
    assert_refused(export(Some(-999.0), Some(0.0)), "missing=-999.0");
    assert_refused(export(None, Some(0.0)), "counts 0.0 as a value");
}

#[test]
fn a_marker_that_is_the_code_of_some_text_is_refused() {
    for (marker, is_code) in [(-1.0, false), (0.0, true), (1.5, false), (2.0, true), (3.0, false)] {
        let missing = Some(marker);
        let model = own_model(least_double_rounding_to(1.0), missing, 1);
        assert_eq!(
            export_xgboost(&model, ExportOptions { missing, ..ExportOptions::default() }).is_err(),
            is_code
        );
        let options = ImportOptions { missing, ..ImportOptions::default() };
        assert_eq!(import(&exported(Encoding::Json), options).is_err(), is_code);
        assert!(import(&exported(Encoding::Json), ImportOptions { category_codes: true, ..options }).is_ok());
    }
}

#[test]
fn old_layouts_of_trees_and_dart_are_read() {
    let rows = [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0], [f64::NAN, 0.0]];
    let model = read(old_gbtree()).unwrap();
    assert_eq!(margins(&model, &rows), [10.5, 20.5, 40.5, 40.5]);
    assert_eq!(model.leaf_numbers(), [[5, 2, 3]]);
    assert!(model.header().absent_is_missing);
    for booster in [
        format!(r#"{{"name": "dart", "weight_drop": [0.5], "gbtree": {{"model": {OLD_TREES}}}}}"#),
        format!(r#"{{"name": "gbtree", "weight_drop": [0.5], "model": {OLD_TREES}}}"#),
    ] {
        assert_eq!(margins(&read(old_xgboost(&booster)).unwrap(), &rows), [5.5, 10.5, 20.5, 20.5]);
    }
}

#[test]
fn rounds_past_the_best_need_a_choice() {
    let json = String::from_utf8(exported(Encoding::Json)).unwrap();
    let stopped_at = |round| {
        json.replace("\"attributes\":{", &format!("\"attributes\":{{\"best_iteration\":\"{round}\","))
    };
    assert_refused(read(stopped_at(1)), "best after 2 rounds");
    assert_eq!(read(stopped_at(2)).unwrap().trees().len(), 3);
    for file in [stopped_at(1), stopped_at(1).replace("iteration_indptr", "unknown")] {
        for (rounds, trees) in [(Rounds::Best, 2), (Rounds::All, 3)] {
            let options = ImportOptions { rounds: Some(rounds), ..ImportOptions::default() };
            assert_eq!(import(file.as_bytes(), options).unwrap().trees().len(), trees);
        }
    }
}

#[test]
fn lightgbm_text_is_read_with_either_line_end() {
    let rows = [[1.5, 1.0], [1.5f64.next_up(), 1.0], [2.0, f64::NAN], [f64::NAN, 0.0], [f64::INFINITY, -1.0]];
    for text in [LIGHTGBM.to_owned(), LIGHTGBM.replace('\n', "\r\n")] {
        let model = read(text).unwrap();
        assert_eq!(margins(&model, &rows), [10.0, 20.0, 40.0, 10.0, 40.0]);
        assert_eq!(model.header().dictionaries[&1], ["a", "b", "c"]);
    }
}

#[test]
fn what_would_score_differently_is_refused_by_name() {
    let zero_both_ways = LIGHTGBM.replace("decision_type=10", "decision_type=4");
    for (file, words) in [
        (LIGHTGBM.replace("is_linear=0", "is_linear=1"), "linear trees"),
        (LIGHTGBM.replace("=regression", "=regression sqrt"), "'regression sqrt'"),
        (LIGHTGBM.replace("=regression", "=cross_entropy_lambda"), "'cross_entropy_lambda'"),
        (LIGHTGBM.replace("[[", "[[1], ["), "categoryCodes"),
        (zero_both_ways.replace("cat_threshold=2", "cat_threshold=1"), "zero_as_missing"),
        (old_gbtree().replace("reg:linear", "binary:hinge"), "'binary:hinge'"),
        (old_xgboost(r#"{"name": "gblinear"}"#), "'gblinear'"),
        (r#"{"name": "tree", "tree_info": []}"#.to_owned(), "save_model"),
        ("binf\0\0\0?".to_owned(), "old binary format"),
        (String::new(), "not a model"),
    ] {
        assert_refused(read(file), words);
    }
}

#[test]
fn cycles_huge_lengths_and_deep_nesting_are_refused() {
    let ubjson = |value: &[u8]| [b"{i\x01k", value].concat();
    let many_large_sets = {
        let (head, rest) = LIGHTGBM.split_once("Tree=0").unwrap();
        let (tree, tail) = rest.split_once("end of").unwrap();
        let trees = format!("Tree=0{tree}").repeat(600);
        format!("{head}{trees}end of{tail}")
            .replace("tree_sizes", "x")
            .replace(r#""a", "b", "c""#, "0, 16777215, 2")
    };
    for (file, words) in [
        (old_gbtree().replace("[1, 2, -1,", "[1, 0, -1,").into_bytes(), "cycle"),
        (old_gbtree().replace("[5, 3,", "[6, 3,").into(), "does not have"),
        (
            old_gbtree().replace(r#""num_class": "0""#, r#""num_class": "4000000000""#).into(),
            "4000000000 outputs",
        ),
        (
            old_gbtree().replace(r#""num_feature": "2""#, r#""num_feature": "4000000000""#).into(),
            "4000000000 features",
        ),
        (LIGHTGBM.replace("right_child=1", "right_child=0").into(), "cycle"),
        (LIGHTGBM.replace("num_leaves=3", "num_leaves=4000000000000").into(), "'leaf_value' has 3 entries"),
        (many_large_sets.into(), "1 GiB"),
        (ubjson(b"[$d#L\x40\0\0\0\0\0\0\0"), "past the end"),
        (ubjson(b"[#L\xff\xff\xff\xff\xff\xff\xff\xff"), "past the end"),
        (ubjson(&b"[".repeat(1 << 20)), "nests too deeply"),
        (r#"{"k":"#.repeat(1 << 18).into(), "nests too deeply"),
    ] {
        assert_refused(read(file), words);
    }
}

#[test]
fn a_cut_file_is_refused() {
    let lightgbm = LIGHTGBM[..LIGHTGBM.find("\n\npandas").unwrap()].into();
    for bytes in [exported(Encoding::Json), exported(Encoding::Ubjson), lightgbm] {
        assert!((0..bytes.len()).all(|length| read(&bytes[..length]).is_err()));
    }
}

#[test]
fn a_changed_file_is_refused_or_safe_to_use() {
    let rng = &mut Rng::with_seed(2);
    for original in
        [exported(Encoding::Json), exported(Encoding::Ubjson), LIGHTGBM.into(), old_gbtree().into()]
    {
        let mut accepted = 0;
        for _ in 0..5000 {
            let mut bytes = original.clone();
            for _ in 0..rng.u8(1..3) {
                let changes = [rng.u8(..), rng.u8(b'0'..=b'9'), b'-', rng.u8(..4)];
                bytes[rng.usize(..original.len())] = changes[rng.usize(..4)];
            }
            let Ok(model) = read(bytes) else { continue };
            let (forest, explainer) = (Forest::new(&model), Explainer::new(&model));
            forest.predict(|_, _, values| values.fill(1.0), &mut vec![0.0; model.outputs()]);
            explainer.contributions(|_, _, values| values.fill(1.0), &mut vec![0.0; explainer.width()]);
            accepted += 1;
        }
        assert!((1..2500).contains(&accepted), "{accepted}");
    }
}

//! Summaries and dumps speak of the user's own features and values.

use emberwood_model::{
    Branch, Classes, Feature, FeatureKind, Features, Header, History, Model, Node, Objective, Series, Tree,
    least_double_rounding_to,
};
use serde_json::json;

fn model() -> Model {
    use FeatureKind::*;
    let features =
        [("age", Number), ("to\x1b[2Jwn", Text), ("day", Date), ("seen", Timestamp), ("idle", Number)];
    let features = features.map(|(name, kind)| Feature { name: name.to_owned(), kind });
    let header = Header {
        dictionaries: [(1, ["a", "b\n", "c", "d", "e", "f"].map(str::to_owned).into())].into(),
        ..Header::new(
            Objective::Logistic,
            Features::Named(features.into()),
            Some(Classes::Booleans),
            vec![0.0],
        )
    };
    let split = |feature: u32, threshold, left| {
        let (categories, gain) = ((feature == 1).then_some(0), 1.0 + feature as f32);
        let branch = Branch { feature, threshold, categories, missing_goes_left: true, left, gain };
        Node { branch: Some(branch), value: 0.0, cover: 8.0 }
    };
    let leaf = Node { branch: None, value: 0.1, cover: 2.0 };
    let splits = [split(0, least_double_rounding_to(30.1), 1), split(1, 0.0, 3), split(2, 30.5, 5)];
    let nodes = [&splits[..], &[split(3, 86_400e6, 7)], &[leaf; 5]].concat();
    let values = vec![0.25, 0.5];
    let series =
        Series { rows: "validation".to_owned(), metric: "logloss".to_owned(), earlier_rounds: 0, values };
    Model::new(header, vec![Tree { output: 0, nodes, category_sets: vec![vec![0, 1, 2, 3, 5]] }])
        .unwrap()
        .with_history(History { series: vec![series], best_rounds: Some(1) })
}

#[test]
fn a_summary_has_the_metric_of_the_round_that_was_kept() {
    let expected = r"objective           binary:logistic
classes             false, true
features            5 (1 date, 2 number, 1 text, 1 timestamp), 4 in use
rounds              1, the best of 2
trees               1, with 5 leaves and a depth of up to 3
validation logloss  0.25

feature        kind        gain  splits
seen           timestamp  40.0%       1
day            date       30.0%       1
to\u{1b}[2Jwn  text       20.0%       1
age            number     10.0%       1";
    assert_eq!(model().summary(), expected);
}

#[test]
fn a_tree_is_spelt_with_dates_and_categories() {
    let expected = r"age < 30.1? (gain 1, cover 8)
  yes or missing: to\u{1b}[2Jwn in {a, b\n, c, d and 1 more}? (gain 2, cover 8)
    yes: leaf 4 = 0.1 (cover 2)
    no or missing: seen < 1970-01-02 00:00:00 UTC? (gain 4, cover 8)
      yes or missing: leaf 7 = 0.1 (cover 2)
      no: leaf 8 = 0.1 (cover 2)
  no: day < 1970-02-01? (gain 3, cover 8)
    yes or missing: leaf 5 = 0.1 (cover 2)
    no: leaf 6 = 0.1 (cover 2)";
    assert_eq!(model().tree_text(0).unwrap(), expected);
    assert_eq!(model().tree_text(1), None);
}

#[test]
fn json_has_the_exact_values() {
    let tree: serde_json::Value = serde_json::from_str(&model().tree_json(0).unwrap()).unwrap();
    let nodes = &tree["nodes"];
    assert_eq!(nodes[1]["categories"], json!(["a", "b\n", "c", "d", "f"]));
    assert_eq!([&nodes[1]["yes"], &nodes[1]["no"], &nodes[1]["missing"]], [4, 3, 3]);
    assert_eq!(nodes[2]["threshold"], 30.5);
    assert_eq!(nodes[4], json!({"id": 4, "value": 0.1, "cover": 2.0}));
}

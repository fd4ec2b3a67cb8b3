//! Margins, leaves, contributions and importance equal their plain definitions.

mod random;

use emberwood_model::{Branch, Explainer, Forest, Importance, Model, Node, Tree};
use fastrand::Rng;
use random::*;

fn leaves(model: &Model, rows: &[Vec<f64>]) -> Vec<u32> {
    let (forest, mut leaves) = (Forest::new(model), vec![0; rows.len() * model.trees().len()]);
    forest.leaves(reader(rows, forest.features()), &mut leaves);
    leaves
}

fn contributions(model: &Model, rows: &[Vec<f64>]) -> Vec<f64> {
    let explainer = Explainer::new(model);
    let mut contributions = vec![f64::NAN; rows.len() * explainer.width()];
    explainer.contributions(reader(rows, explainer.features()), &mut contributions);
    contributions
}

fn leaf_of(tree: &Tree, row: &[f64]) -> u32 {
    let mut node = 0;
    while let Some(branch) = &tree.nodes[node as usize].branch {
        node = branch.left + u32::from(!tree.goes_left(branch, row[branch.feature as usize]));
    }
    node
}

/// The mean leaf when only the features whose bits are in `known` follow the row.
fn expected(tree: &Tree, node: usize, row: &[f64], known: usize) -> f64 {
    let Some(branch) = &tree.nodes[node].branch else { return tree.nodes[node].value.into() };
    let left = branch.left as usize;
    let covers = [left, left + 1].map(|child| f64::from(tree.nodes[child].cover));
    let share = if known >> branch.feature & 1 == 1 {
        tree.goes_left(branch, row[branch.feature as usize]).into()
    } else if covers == [0.0; 2] {
        0.5
    } else {
        covers[0] / (covers[0] + covers[1])
    };
    share * expected(tree, left, row, known) + (1.0 - share) * expected(tree, left + 1, row, known)
}

fn shapley_values(model: &Model, row: &[f64], output: usize) -> Vec<f64> {
    let trees = || model.trees().iter().filter(|tree| tree.output as usize == output);
    let worth: Vec<f64> =
        (0..1 << row.len()).map(|known| trees().map(|tree| expected(tree, 0, row, known)).sum()).collect();
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let value = |feature: usize| {
        let gains = (0..worth.len()).filter(|known| known >> feature & 1 == 0).map(|known| {
            let size = known.count_ones() as usize;
            factorial(size) * factorial(row.len() - size - 1) * (worth[known | 1 << feature] - worth[known])
        });
        gains.sum::<f64>() / factorial(row.len())
    };
    model
        .used_features()
        .into_iter()
        .map(value)
        .chain([worth[0] + model.header().base_margins[output]])
        .collect()
}

fn assert_close(actual: &[f64], expected: &[f64], seed: u64) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!((actual - expected).abs() < 1e-11, "seed {seed}: {actual} is not {expected}");
    }
}

#[test]
fn a_single_row_gets_the_bits_that_a_batch_does() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (features, outputs, most_splits) = (rng.u32(1..8), rng.u32(1..4), rng.usize(..16));
        let trees = (0..rng.u32(..30)).map(|tree| {
            let (splits, chain) = (rng.usize(..=most_splits), rng.bool());
            random_tree(rng, features, tree % outputs, splits, chain)
        });
        let model = model_of(features, outputs, trees.collect());
        let (forest, rows) = (Forest::new(&model), random_rows(rng, 40, features));
        for (row, expected) in rows.iter().zip(margins(&model, &rows).chunks(model.outputs())) {
            let values: Vec<f64> = forest.features().iter().map(|&feature| row[feature]).collect();
            let mut found = vec![f64::NAN; model.outputs()];
            forest.predict_row(&values, &mut found);
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}

#[test]
fn margins_and_leaves_equal_a_plain_walk() {
    for seed in 0..300 {
        let (model, rows) = random_problem(seed, 150);
        let (mut plain_leaves, mut plain_margins) = (Vec::new(), Vec::new());
        for row in &rows {
            let mut sums = model.header().base_margins.clone();
            for tree in model.trees() {
                plain_leaves.push(leaf_of(tree, row));
                sums[tree.output as usize] += f64::from(tree.nodes[leaf_of(tree, row) as usize].value);
            }
            plain_margins.extend(sums);
        }
        assert_eq!(leaves(&model, &rows), plain_leaves, "seed {seed}");
        assert_close(&margins(&model, &rows), &plain_margins, seed);
    }
}

#[test]
fn contributions_equal_shapley_values_over_every_subset() {
    for seed in 0..200 {
        let (model, rows) = random_problem(seed, 40);
        let pairs = rows.iter().flat_map(|row| (0..model.outputs()).map(move |output| (row, output)));
        let plain: Vec<f64> = pairs.flat_map(|(row, output)| shapley_values(&model, row, output)).collect();
        assert_close(&contributions(&model, &rows), &plain, seed);
    }
}

#[test]
fn contributions_sum_to_the_margin_at_any_depth() {
    for (seed, (features, depth)) in (0..).zip([(3, 20_000), (40, 100), (200, 300), (1000, 1000)]) {
        let rng = &mut Rng::with_seed(seed);
        let mut tree = random_tree(rng, features, 0, depth, true);
        // Nearly all the cover goes down the chain, so that its far end matters.
        tree.nodes.iter_mut().for_each(|node| node.cover = if node.branch.is_some() { 1e3 } else { 1.0 });
        let (model, rows) = (model_of(features, 1, vec![tree]), random_rows(rng, 20, features));
        let width = model.used_features().len() + 1;
        let sums: Vec<f64> = contributions(&model, &rows).chunks(width).map(|row| row.iter().sum()).collect();
        assert_close(&sums, &margins(&model, &rows), seed);
    }
}

fn stump(feature: u32, gain: f32, cover: f32) -> Tree {
    let branch = Branch { feature, threshold: 0.5, categories: None, missing_goes_left: true, left: 1, gain };
    let leaf = Node { branch: None, value: 1.0, cover: cover / 2.0 };
    let nodes = vec![Node { branch: Some(branch), value: 0.0, cover }, leaf, leaf];
    Tree { output: 0, nodes, category_sets: Vec::new() }
}

#[test]
fn importance_lists_only_the_features_in_use() {
    let trees = vec![stump(9_000_000, 1.0, 10.0), stump(4, 5.0, 6.0), stump(9_000_000, 2.0, 30.0)];
    let model = model_of(10_000_000, 1, trees);
    let expected = [
        ("weight", 1.0, 2.0),
        ("gain", 5.0, 1.5),
        ("total_gain", 5.0, 3.0),
        ("cover", 6.0, 20.0),
        ("total_cover", 6.0, 40.0),
    ];
    for (name, first, second) in expected {
        assert_eq!(model.importance(Importance::from_name(name).unwrap()), [(4, first), (9_000_000, second)]);
    }
}

#[test]
fn given_leaf_numbers_are_saved_and_reported() {
    let model = model_of(1, 1, vec![stump(0, 1.0, 2.0), stump(0, 1.0, 2.0)]);
    assert!(model.clone().with_leaf_numbers(vec![vec![7, 5], vec![0]]).is_err());
    let bytes = model.with_leaf_numbers(vec![vec![7, 5], vec![0, 1]]).unwrap().to_bytes();
    assert_eq!(leaves(&Model::from_bytes(&bytes).unwrap(), &[vec![0.0], vec![1.0]]), [7, 0, 5, 1]);
}

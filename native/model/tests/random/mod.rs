//! Random models and rows, with every awkward value.

use emberwood_model::{Branch, FeatureKind, Features, Forest, Header, Model, Node, Objective, Tree};
use fastrand::Rng;

const VALUES: [f64; 10] = [f64::NAN, f64::NEG_INFINITY, -1.0, 0.0, 1.0, 2.0, 2.5, 33.0, 70.0, f64::INFINITY];

pub fn model_of(features: u32, outputs: u32, trees: Vec<Tree>) -> Model {
    let features = Features::Slots { column: "x".to_owned(), kind: FeatureKind::Number, count: features };
    let bases = (0..outputs).map(|output| f64::from(output) + 0.5).collect();
    Model::new(Header::new(Objective::SquaredError, features, None, bases), trees).unwrap()
}

fn random_leaf(rng: &mut Rng) -> Node {
    Node { branch: None, value: rng.f32() - 0.5, cover: [0.0, 1e-6, 1.0, 3.0, 7.0, 1e6][rng.usize(..6)] }
}

/// With `chain`, each split is below the last.
pub fn random_tree(rng: &mut Rng, features: u32, output: u32, splits: usize, chain: bool) -> Tree {
    let mut tree = Tree { output, nodes: vec![random_leaf(rng)], category_sets: Vec::new() };
    let mut leaves = vec![0];
    for _ in 0..splits {
        let first = if chain { leaves.len().saturating_sub(2) } else { 0 };
        let (parent, left) = (leaves.remove(rng.usize(first..leaves.len())), tree.nodes.len());
        let set: Vec<u32> = [0, 1, 2, 33, 69].into_iter().filter(|_| rng.u8(..8) == 0).collect();
        tree.nodes[parent].branch = Some(Branch {
            feature: rng.u32(..features),
            threshold: VALUES[rng.usize(1..VALUES.len())],
            categories: (!set.is_empty()).then_some(tree.category_sets.len() as u32),
            missing_goes_left: rng.bool(),
            left: left as u32,
            gain: rng.f32(),
        });
        tree.category_sets.extend((!set.is_empty()).then_some(set));
        tree.nodes.extend([random_leaf(rng), random_leaf(rng)]);
        leaves.extend([left, left + 1]);
    }
    tree
}

pub fn random_rows(rng: &mut Rng, rows: usize, features: u32) -> Vec<Vec<f64>> {
    (0..rows).map(|_| (0..features).map(|_| VALUES[rng.usize(..VALUES.len())]).collect()).collect()
}

pub fn random_problem(seed: u64, most_rows: usize) -> (Model, Vec<Vec<f64>>) {
    let rng = &mut Rng::with_seed(seed);
    let (features, outputs, rows) = (rng.u32(1..8), rng.u32(1..4), rng.usize(1..most_rows));
    let trees = (0..rng.u32(..5)).map(|tree| {
        let (splits, chain) = (rng.usize(..16), rng.bool());
        random_tree(rng, features, tree % outputs, splits, chain)
    });
    (model_of(features, outputs, trees.collect()), random_rows(rng, rows, features))
}

pub fn reader(rows: &[Vec<f64>], features: &[usize]) -> impl Fn(usize, usize, &mut [f64]) {
    move |place, first, values| {
        values.iter_mut().zip(&rows[first..]).for_each(|(value, row)| *value = row[features[place]])
    }
}

pub fn margins(model: &Model, rows: &[Vec<f64>]) -> Vec<f64> {
    let (forest, mut margins) = (Forest::new(model), vec![0.0; rows.len() * model.outputs()]);
    forest.predict(reader(rows, forest.features()), &mut margins);
    margins
}

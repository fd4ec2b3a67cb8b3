//! The model, by its definition.
//!
//! It sorts where the product counts, keeps a list of rows for each node, and tries every split in turn.
//! It has no bins, histogram subtraction, threads or packed integers, and shares no growth code with the
//! product: only the formulas, the hashes and draws, the header, and the choices of scales and of cuts.

mod derivatives;
mod tree;

use std::collections::BTreeMap;

use emberwood_data::sketch::{Cell, cuts_from_distinct_keys, integer_weights, key_of};
use emberwood_data::{Budget, RowHash, Targets, Team, mix};
use emberwood_model::{FeatureKind, Header, Model, Tree};
use emberwood_train::{Draw, Sample, Setup};

use self::derivatives::derivatives;
use self::tree::{TreeProblem, exponent_counts};
use crate::case::Case;

/// One feature as the model sees it.
struct Column {
    /// Codes, for a categorical feature.
    values: Vec<f64>,
    thresholds: Vec<f64>,
    /// How many of its categories are told apart.
    categories: Option<u32>,
}

/// The model has no history.
pub fn reference_model(case: &Case) -> Model {
    let (params, team) = (&case.params, &Team::solo());
    let data = case
        .ingest(&[case.batch(&(0..case.rows()).collect::<Vec<_>>())])
        .finish(team)
        .expect("the case is valid");
    let (setup, targets) = (Setup::new(params, &data, None, team).expect("the case is valid"), &data.targets);
    let weights: Vec<f32> = targets.weighted(0).map(|(_, weight)| weight).collect();
    let columns = columns(case, &setup.header, &weights);
    let keys = row_keys(case, &columns, targets);
    let first_score = |output: usize, row: usize| {
        setup.outputs[output].initial_score
            + targets.base_margins.get(output).map_or(0.0, |margins| margins[row])
    };
    let mut scores: Vec<Vec<f32>> = (0..setup.outputs.len())
        .map(|output| (0..case.rows()).map(|row| first_score(output, row)).collect())
        .collect();
    let add = |scores: &mut [Vec<f32>], trees: &[Tree], weight: f64| {
        for tree in trees {
            scores[tree.output as usize]
                .iter_mut()
                .enumerate()
                .for_each(|(row, score)| *score += leaf_value(tree, &columns, row) * weight as f32);
        }
    };

    let mut rounds: Vec<(Vec<Tree>, f64)> = Vec::new();
    for round in 0..params.num_rounds as usize {
        let is_dropped = |earlier: &usize| {
            Draw::of_dropped_rounds(params, round).is_some_and(|draw| draw.passes(*earlier as u32))
        };
        let dropped: Vec<usize> = (0..round).filter(is_dropped).collect();
        dropped.iter().for_each(|&earlier| add(&mut scores, &rounds[earlier].0, -rounds[earlier].1));
        let mut trees = Vec::new();
        for (output, all) in derivatives(case, &setup, targets, &scores, &keys).into_iter().enumerate() {
            for _ in 0..params.num_parallel_tree {
                let sample = Sample::of_tree(params, round, trees.len(), || Ok(exponent_counts(&all)))
                    .expect("counting cannot fail");
                let sample_key =
                    |row: usize| mix(targets.groups.as_ref().map_or(keys[row], |groups| groups[row])) as u32;
                let sampled = all.iter().enumerate().map(|(row, &pair)| sample.apply(pair, sample_key(row)));
                let number = round * setup.header.trees_per_round() + trees.len();
                trees.push(TreeProblem::new(case, &setup, &columns, sampled.collect(), number).grow(output));
            }
        }
        let weight =
            if dropped.is_empty() { 1.0 } else { 1.0 / (dropped.len() as f64 + params.learning_rate) };
        add(&mut scores, &trees, weight);
        for &earlier in &dropped {
            rounds[earlier].1 *= dropped.len() as f64 * weight;
            add(&mut scores, &rounds[earlier].0, rounds[earlier].1);
        }
        rounds.push((trees, weight));
    }
    for (trees, weight) in &mut rounds {
        trees.iter_mut().flat_map(|tree| &mut tree.nodes).for_each(|node| node.value *= *weight as f32);
    }
    Model::new(setup.header, rounds.into_iter().flat_map(|(trees, _)| trees).collect())
        .expect("the trees are valid")
}

/// Row-major margins for the case's own rows.
pub fn reference_margins(model: &Model, case: &Case) -> Vec<f64> {
    let columns = (0..case.features.len()).map(|feature| Column {
        values: codes(case, model.header(), feature),
        thresholds: Vec::new(),
        categories: None,
    });
    let columns: Vec<Column> = columns.collect();
    let rows = (0..case.rows()).flat_map(|row| {
        let mut margins = vec![0.0; model.outputs()];
        model
            .trees()
            .iter()
            .for_each(|tree| margins[tree.output as usize] += f64::from(leaf_value(tree, &columns, row)));
        margins.into_iter().zip(&model.header().base_margins).map(|(sum, base)| sum + base)
    });
    rows.collect()
}

fn leaf_value(tree: &Tree, columns: &[Column], row: usize) -> f32 {
    let mut node = &tree.nodes[0];
    while let Some(branch) = &node.branch {
        let goes_left = tree.goes_left(branch, columns[branch.feature as usize].values[row]);
        node = &tree.nodes[branch.left as usize + usize::from(!goes_left)];
    }
    node.value
}

fn codes(case: &Case, header: &Header, feature: usize) -> Vec<f64> {
    let Some(dictionary) = header.dictionaries.get(&(feature as u32)) else {
        return case.features[feature].clone();
    };
    let code =
        |text: String| dictionary.iter().position(|known| *known == text).map_or(-1.0, |code| code as f64);
    case.features[feature].iter().map(|&value| Case::text(value).map_or(f64::NAN, code)).collect()
}

fn columns(case: &Case, header: &Header, weights: &[f32]) -> Vec<Column> {
    let columns = case.features.iter().enumerate().map(|(feature, raw)| {
        let trained = || {
            raw.iter()
                .zip(weights)
                .filter(|&(value, &weight)| weight > 0.0 && !value.is_nan())
                .map(|(&value, _)| value)
        };
        let categories = match case.kinds[feature] {
            FeatureKind::Nominal => Some(
                trained()
                    .fold(0.0, |count: f64, code| count.max(code + 1.0))
                    .min(case.params.max_categories as f64) as u32,
            ),
            FeatureKind::Text => {
                let mut counts: BTreeMap<String, i64> = BTreeMap::new();
                trained().filter_map(Case::text).for_each(|text| *counts.entry(text).or_default() -= 1);
                let mut texts: Vec<&String> = counts.keys().collect();
                texts.sort_by_key(|&text| counts[text]);
                texts.truncate(case.params.max_categories);
                assert_eq!(
                    header.dictionaries[&(feature as u32)].iter().collect::<Vec<_>>(),
                    texts,
                    "seed {}",
                    case.seed
                );
                Some(texts.len() as u32)
            }
            _ => None,
        };
        let thresholds = match categories {
            Some(count) => [f64::NEG_INFINITY].into_iter().chain((0..=count).map(f64::from)).collect(),
            None => thresholds(raw, weights, case.params.max_bin),
        };
        Column { values: codes(case, header, feature), thresholds, categories }
    });
    columns.collect()
}

fn thresholds(column: &[f64], weights: &[f32], max_bin: usize) -> Vec<f64> {
    let weights =
        integer_weights(weights, &Team::solo(), &Budget::host(u64::MAX)).expect("the budget has no limit");
    let mut sorted = BTreeMap::new();
    for (&value, &weight) in
        column.iter().zip(&*weights).filter(|&(value, &weight)| !value.is_nan() && weight > 0.0)
    {
        *sorted.entry(key_of(value)).or_default() += weight as u64;
    }
    let cells: Vec<Cell> =
        sorted.into_iter().map(|(key, weight)| Cell { weight, not_lowest: !key, highest: key }).collect();
    cuts_from_distinct_keys(&cells, max_bin).thresholds().to_vec()
}

fn row_keys(case: &Case, columns: &[Column], targets: &Targets) -> Vec<u64> {
    let (absent, mut seen) = (if case.params.missing == Some(0.0) { f64::NAN } else { 0.0 }, BTreeMap::new());
    let keys = targets.digests().enumerate().map(|(row, digest)| {
        let mut hash = RowHash::default();
        for (column, feature) in columns.iter().zip(0..) {
            let code = |value: f64| column.thresholds.partition_point(|&threshold| threshold <= value) as i64;
            hash.add(RowHash::of_feature(feature), code(column.values[row]) - code(absent));
        }
        let hash = hash.with_targets(digest);
        let earlier: &mut usize = seen.entry(hash).or_default();
        *earlier += 1;
        hash.key(*earlier - 1)
    });
    keys.collect()
}

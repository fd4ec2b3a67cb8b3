//! What a model says about some rows, and whether a peer agrees.

use std::collections::BTreeMap;
use std::sync::Arc;

use emberwood::{Params, Placement, Predictor};
use emberwood_model::{FeatureKind, Importance, Model};

use crate::rows::{self, Rows};

const TOLERANCE: f64 = 1e-5;

/// Lists of numbers, by a name whose first word says what they are.
pub type Scores = BTreeMap<String, Vec<f64>>;

fn scores(model: &Model, rows: &Rows) -> Scores {
    let (header, params) = (model.header(), Params::parse([("device", "cpu")]).unwrap());
    let predictor = Predictor::new(Arc::new(model.clone()), &params, Placement::with_cores(1)).unwrap();
    let batch = rows::batch(rows, |feature| header.features.kind(feature) == FeatureKind::Text);
    let margins = predictor.margins(&batch).unwrap();
    let mut predictions = margins.clone();
    model.responses(&mut predictions);
    let (leaves, used) = (predictor.leaves(&batch).unwrap(), predictor.contributions(&batch).unwrap());
    let spread = |used: &[f64]| {
        let mut all = vec![0.0; header.features.count() + 1];
        let positions = predictor.used_features().iter().copied().chain([header.features.count()]);
        positions.zip(used).for_each(|(position, &value)| all[position] = value);
        all
    };
    let lists = [
        ("margins", margins),
        ("predictions", predictions),
        ("leaves", leaves.into_iter().map(f64::from).collect()),
        ("contributions", used.chunks(predictor.used_features().len() + 1).flat_map(spread).collect()),
    ];
    let importance =
        |kind: Importance| (kind.name(), model.importance(kind).iter().map(|pair| pair.1).collect());
    lists
        .into_iter()
        .chain(Importance::ALL.map(importance))
        .map(|(name, list)| (name.to_owned(), list))
        .collect()
}

/// A line for each of the peer's lists that differs from ours.
pub fn disagreements(case: &str, model: &Model, rows: &Rows, peer: &Scores) -> Vec<String> {
    assert!(peer.len() >= 5, "{case}: the peer gave too few scores");
    let scores = scores(model, rows);
    let compare = |(name, theirs): (&String, &Vec<f64>)| {
        let ours = &scores[name.split(' ').next().unwrap()];
        if ours.len() != theirs.len() {
            return Some(format!("{case}: we have {} {name}, and the peer {}", ours.len(), theirs.len()));
        }
        // A sum of floats that cancels has no relative accuracy, so such sums are held to their mean size.
        let mean_size = ours.iter().map(|value| value.abs()).sum::<f64>() / ours.len() as f64;
        let can_cancel = name == "contributions" || ours.iter().any(|&value| value < 0.0);
        let floor = if can_cancel { mean_size } else { 0.0 };
        let is_close = |at: &usize| (ours[*at] - theirs[*at]).abs() <= TOLERANCE * ours[*at].abs().max(floor);
        let at = (0..ours.len()).find(|at| !is_close(at))?;
        Some(format!("{case}: {name}[{at}] is {}, and the peer's {}", ours[at], theirs[at]))
    };
    peer.iter().filter_map(compare).collect()
}

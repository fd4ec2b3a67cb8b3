//! LambdaMART: a logistic loss on pairs of a query's rows, each weighted by what a swap would change.

use std::f64::consts::LN_2;

use emberwood_formula::{Real, double, exp};

use crate::ranking::{DEFAULT_TOP, MAX_EXPONENTIAL_LABEL, descending_key, discount, gain, ideal_gain};

/// Pairs with closer scores weigh more, up to the inverse of this.
const MIN_GAP: f32 = 0.01;
/// Beyond this gap in score, a pair's order is certain.
const MAX_GAP: f32 = 40.0;
const MIN_CURVATURE: f32 = 1e-16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RankKind {
    Ndcg,
    Map,
    Pairwise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankSettings {
    /// Each of this many best-scored rows is paired with every row below it.
    pub truncation: usize,
    /// Whether NDCG's gain is 2^label - 1, or else the label.
    pub exponential_gain: bool,
}

impl Default for RankSettings {
    fn default() -> Self {
        RankSettings { truncation: DEFAULT_TOP, exponential_gain: true }
    }
}

impl RankKind {
    /// The error says what a label must be.
    pub fn check_label(self, settings: RankSettings, label: f64) -> Result<(), &'static str> {
        let (is_valid, rule) = match self {
            RankKind::Ndcg if settings.exponential_gain => (
                (0.0..=MAX_EXPONENTIAL_LABEL).contains(&label) && label == label.floor(),
                "a whole number from 0 to 31, unless NDCG's exponential gain is turned off",
            ),
            RankKind::Ndcg => ((0.0..=f32::MAX.into()).contains(&label), "a finite number from 0 up"),
            RankKind::Map => (label == 0.0 || label == 1.0, "0 or 1"),
            RankKind::Pairwise => ((label as f32).is_finite(), "a finite number"),
        };
        if is_valid { Ok(()) } else { Err(rule) }
    }
}

/// How much the metric changes when two rows swap ranks, if their labels differ.
enum Swaps {
    /// Each rank's share of the ideal gain, and its discount.
    Ndcg(Vec<(f32, f32)>),
    /// The change is the gap between the upper rank's first number and the lower rank's second.
    Map(Vec<(f64, f64)>),
    Pairwise,
}

impl Swaps {
    fn new(kind: RankKind, settings: RankSettings, labels: &[f32]) -> Swaps {
        match kind {
            RankKind::Ndcg => {
                let gains = labels.iter().map(|&label| gain(label.into(), settings.exponential_gain));
                let ideal = ideal_gain(&mut gains.clone().collect::<Vec<_>>(), settings.truncation);
                let ranks =
                    gains.enumerate().map(|(rank, gain)| ((gain / ideal) as f32, discount(rank) as f32));
                Swaps::Ndcg(ranks.collect())
            }
            RankKind::Map => {
                let relevant = labels.iter().filter(|&&label| label > 0.0).count() as f64;
                // The relevant rows so far, and the sum of the inverses of their places.
                let (mut hits, mut inverses) = (0.0, 0.0);
                let ranks = labels.iter().enumerate().map(|(rank, &label)| {
                    let (hit, place) = (f64::from(label > 0.0), (rank + 1) as f64);
                    let as_upper = (hits + 1.0 - hit) / place - inverses;
                    let as_lower = (hits + hit) / place - inverses;
                    (hits, inverses) = (hits + hit, inverses + hit / place);
                    (as_upper / relevant, as_lower / relevant)
                });
                Swaps::Map(ranks.collect())
            }
            RankKind::Pairwise => Swaps::Pairwise,
        }
    }

    /// Writes the change for a swap of `upper` with each rank below it.
    fn fill(&self, upper: usize, changes: &mut [f32]) {
        match self {
            Swaps::Ndcg(ranks) => {
                let (gain, discount) = ranks[upper];
                for (change, lower) in changes.iter_mut().zip(&ranks[upper + 1..]) {
                    *change = (gain - lower.0).abs() * (discount - lower.1);
                }
            }
            Swaps::Map(ranks) => {
                for (change, lower) in changes.iter_mut().zip(&ranks[upper + 1..]) {
                    *change = (ranks[upper].0 - lower.1).abs() as f32;
                }
            }
            Swaps::Pairwise => changes.fill(1.0),
        }
    }
}

/// Writes the weighted derivatives of one query's rows. Its labels have passed [`RankKind::check_label`].
///
/// Rows with equal scores rank by `tie_keys`, then by label, and then in the order given.
#[expect(clippy::too_many_arguments, reason = "the columns come from separate buffers")]
pub fn rank_derivatives(
    kind: RankKind,
    settings: RankSettings,
    scores: &[f32],
    labels: &[f32],
    tie_keys: &[u64],
    weight: f32,
    gradients: &mut [f32],
    hessians: &mut [f32],
) {
    if labels.iter().all(|&label| label == labels[0]) {
        gradients.fill(0.0);
        hessians.fill(0.0);
        return;
    }
    let key = |row: usize| {
        (descending_key(scores[row].into()), tie_keys[row], descending_key(labels[row].into()), row)
    };
    let mut order: Vec<_> = (0..scores.len()).map(key).collect();
    order.sort_unstable();
    let [scores, labels] =
        [scores, labels].map(|values| order.iter().map(|key| values[key.3]).collect::<Vec<_>>());

    let (sums, pull) = sum_pairs(&Swaps::new(kind, settings, &labels), settings.truncation, &scores, &labels);
    // A query's total pull grows only with its logarithm, so that long queries do not drown the rest.
    let scale = f64::from(weight) * if pull > 0.0 { double::log(1.0 + pull) / (LN_2 * pull) } else { 1.0 };
    for (key, [gradient, hessian]) in order.iter().zip(sums) {
        (gradients[key.3], hessians[key.3]) = ((gradient * scale) as f32, (hessian * scale) as f32);
    }
}

/// Each rank's derivatives, and the summed size of all pairs' gradients.
fn sum_pairs(swaps: &Swaps, truncation: usize, scores: &[f32], labels: &[f32]) -> (Vec<[f64; 2]>, f64) {
    let rows = scores.len();
    let has_gaps = scores[0] != scores[rows - 1];
    let (mut sums, mut pull) = (vec![[0.0; 2]; rows], 0.0);
    let (mut gradients, mut hessians) = (vec![0.0; rows], vec![0.0; rows]);
    for upper in 0..truncation.min(rows) {
        let (score, label, below) = (scores[upper], labels[upper], upper + 1);
        let (gradients, hessians) = (&mut gradients[below..], &mut hessians[below..]);
        swaps.fill(upper, gradients);
        let lower_rows = scores[below..].iter().zip(&labels[below..]);
        for ((gradient, hessian), (lower_score, &lower_label)) in
            gradients.iter_mut().zip(&mut *hessians).zip(lower_rows)
        {
            let gap = score - lower_score;
            let change = if label == lower_label { 0.0 } else { *gradient };
            let change = change / if has_gaps { gap + MIN_GAP } else { 1.0 };
            let odds = exp(-gap.at_most(MAX_GAP));
            let stays = 1.0 / (1.0 + odds);
            *gradient = change * if label > lower_label { -odds * stays } else { stays };
            *hessian = 2.0 * change * (odds * stays * stays).at_least(MIN_CURVATURE);
        }
        let mut own = sums[upper];
        for (lower, (&gradient, &hessian)) in sums[below..].iter_mut().zip(gradients.iter().zip(&*hessians)) {
            let (gradient, hessian) = (f64::from(gradient), f64::from(hessian));
            own = [own[0] + gradient, own[1] + hessian];
            *lower = [lower[0] - gradient, lower[1] + hessian];
            pull += gradient.abs();
        }
        sums[upper] = own;
    }
    (sums, 2.0 * pull)
}

//! LambdaMART: a logistic loss on pairs of a query's rows, each weighted by what a swap would change.

use std::f64::consts::LN_2;

use emberwood_data::Instructions;
use emberwood_formula::{Real, double, exp};

use crate::ranking::{DEFAULT_TOP, MAX_EXPONENTIAL_LABEL, descending_key, discount, gain, ideal_gain};

/// Pairs with closer scores weigh more, up to the inverse of this.
const MIN_GAP: f32 = 0.01;
/// Beyond this gap in score, a pair's order is certain.
const MAX_GAP: f32 = 40.0;
const MIN_CURVATURE: f32 = 1e-16;
/// Pairs that are weighed side by side. Sums follow these lanes, so every processor rounds alike.
const LANES: usize = 8;

type Lanes<T> = [T; LANES];

fn in_lanes<T: Copy + Default>(values: impl Iterator<Item = T>) -> Vec<Lanes<T>> {
    let mut runs = vec![[T::default(); LANES]; values.size_hint().0.div_ceil(LANES)];
    runs.as_flattened_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    runs
}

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
    Ndcg([Vec<Lanes<f32>>; 2]),
    /// The change is the gap between the upper rank's first number and the lower rank's second.
    Map([Vec<Lanes<f64>>; 2]),
    Pairwise,
}

impl Swaps {
    fn new(kind: RankKind, settings: RankSettings, labels: &[f32]) -> Swaps {
        match kind {
            RankKind::Ndcg => {
                let gains = labels.iter().map(|&label| gain(label.into(), settings.exponential_gain));
                let ideal = ideal_gain(&mut gains.clone().collect::<Vec<_>>(), settings.truncation);
                let discounts = (0..labels.len()).map(|rank| discount(rank) as f32);
                Swaps::Ndcg([in_lanes(gains.map(|gain| (gain / ideal) as f32)), in_lanes(discounts)])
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
                let (upper, lower): (Vec<f64>, Vec<f64>) = ranks.unzip();
                Swaps::Map([upper, lower].map(|values| in_lanes(values.into_iter())))
            }
            RankKind::Pairwise => Swaps::Pairwise,
        }
    }

    /// The change for a swap of `upper` with each rank in a run of lanes below it.
    #[inline(always)]
    fn changes(&self, upper: usize, run: usize) -> Lanes<f32> {
        let mut changes = [1.0; LANES];
        match self {
            Swaps::Ndcg([gains, discounts]) => {
                let (gain, discount) = (gains.as_flattened()[upper], discounts.as_flattened()[upper]);
                for (lane, change) in changes.iter_mut().enumerate() {
                    *change = (gain - gains[run][lane]).abs() * (discount - discounts[run][lane]);
                }
            }
            Swaps::Map([as_upper, as_lower]) => {
                for (change, lower) in changes.iter_mut().zip(as_lower[run]) {
                    *change = (as_upper.as_flattened()[upper] - lower).abs() as f32;
                }
            }
            Swaps::Pairwise => {}
        }
        changes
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

    let swaps = Swaps::new(kind, settings, &labels);
    let (sums, pull) = Instructions::detect().run(
        #[inline(always)]
        || sum_pairs(&swaps, settings.truncation, &scores, &labels),
    );
    // A query's total pull grows only with its logarithm, so that long queries do not drown the rest.
    let scale = f64::from(weight) * if pull > 0.0 { double::log(1.0 + pull) / (LN_2 * pull) } else { 1.0 };
    for (rank, key) in order.iter().enumerate() {
        let [gradient, hessian] = sums[rank / LANES].map(|plane| plane[rank % LANES]);
        (gradients[key.3], hessians[key.3]) = ((gradient * scale) as f32, (hessian * scale) as f32);
    }
}

/// The ranks' gradients and hessians, and the summed size of all pairs' gradients.
#[inline(always)]
fn sum_pairs(
    swaps: &Swaps,
    truncation: usize,
    scores: &[f32],
    labels: &[f32],
) -> (Vec<[Lanes<f64>; 2]>, f64) {
    let rows = scores.len();
    let has_gaps = scores[0] != scores[rows - 1];
    let [score_runs, label_runs] = [scores, labels].map(|values| in_lanes(values.iter().copied()));
    let (mut sums, mut pulls) = (vec![[[0.0; LANES]; 2]; score_runs.len()], [0.0; LANES]);
    for upper in 0..truncation.min(rows) {
        let (score, label, mut own) = (scores[upper], labels[upper], [[0.0; LANES]; 2]);
        for run in (upper + 1) / LANES..sums.len() {
            let (changes, lower_scores, lower_labels) =
                (swaps.changes(upper, run), score_runs[run], label_runs[run]);
            let [first, end] =
                [upper + 1, rows].map(|rank| rank.saturating_sub(run * LANES).min(LANES) as i32);
            let mut found = [[0.0; LANES]; 2];
            for lane in 0..LANES {
                let is_pair = (lane as i32 >= first) & ((lane as i32) < end) & (label != lower_labels[lane]);
                let gap = (score - lower_scores[lane]).at_least(0.0);
                let change = if is_pair { changes[lane] } else { 0.0 };
                let change = change / if has_gaps { gap + MIN_GAP } else { 1.0 };
                let odds = exp(-gap.at_most(MAX_GAP));
                let stays = 1.0 / (1.0 + odds);
                found[0][lane] = change * if label > lower_labels[lane] { -odds * stays } else { stays };
                found[1][lane] = 2.0 * change * (odds * stays * stays).at_least(MIN_CURVATURE);
            }
            let lower = &mut sums[run];
            for lane in 0..LANES {
                let (gradient, hessian) = (f64::from(found[0][lane]), f64::from(found[1][lane]));
                (own[0][lane], own[1][lane]) = (own[0][lane] + gradient, own[1][lane] + hessian);
                (lower[0][lane], lower[1][lane]) = (lower[0][lane] - gradient, lower[1][lane] + hessian);
                pulls[lane] += gradient.abs();
            }
        }
        for (sums, own) in sums[upper / LANES].iter_mut().zip(own) {
            sums[upper % LANES] += own.iter().sum::<f64>();
        }
    }
    (sums, 2.0 * pulls.iter().sum::<f64>())
}

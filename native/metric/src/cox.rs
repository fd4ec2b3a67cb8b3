//! Cox's partial likelihood, with Breslow's rule for ties. A row's weight also counts in the risk sets.

use emberwood_formula::double::{exp, log};
use serde::{Deserialize, Serialize};

use crate::keyed::{KeyedSums, Terms};
use crate::pointwise::Block;
use crate::scored::weight_of;
use crate::tally::Tally;

/// Keeps the square of a weighted risk within the range of doubles.
const MAX_SCORE: f64 = 200.0;

#[inline(always)]
fn bounded(score: f64) -> f64 {
    score.clamp(-MAX_SCORE, MAX_SCORE)
}

#[inline(always)]
fn add_row(terms: &mut Terms, time: u64, is_event: bool, score: f64, weight: f64) {
    if weight != 0.0 {
        terms.add(time, false, weight * exp(bounded(score)));
        terms.add(time, true, if is_event { weight } else { 0.0 });
    }
}

/// From the latest time back: each time with events, their weight, and the risk of all rows that reach it.
fn risk_sets(sums: &KeyedSums) -> impl Iterator<Item = (u64, f64, f64)> {
    let sets = sums.descending().scan(0.0, |at_risk, (time, [risk, events])| {
        *at_risk += risk;
        Some((time, events, *at_risk))
    });
    sets.filter(|&(_, events, _)| events > 0.0)
}

pub(crate) fn tally(block: &Block) -> Tally {
    let (mut tally, mut terms) = (Tally::default(), Terms::with_capacity(2 * block.rows));
    for (row, (&margin, &label)) in block.margins(0).iter().zip(block.labels(0)).enumerate() {
        let weight = weight_of(block.scored.weights, row);
        add_row(&mut terms, label.abs().to_bits(), label > 0.0, margin, weight);
        if label > 0.0 && weight != 0.0 {
            tally.total.add(weight * bounded(margin));
            tally.weight.add(weight);
        }
    }
    Tally { keyed: vec![terms.sum()], ..tally }
}

/// The loss for each unit of the events' weight.
pub(crate) fn log_loss(tally: &Tally) -> f64 {
    let sets = tally.keyed.iter().flat_map(risk_sets);
    let total: f64 = sets.map(|(_, events, at_risk)| events * log(at_risk)).sum();
    (total - tally.total.value()) / tally.weight.value()
}

/// Exact sums by time of some rows' risk and events. The default is that of no rows.
///
/// A row's time is given as the number of distinct event times, over all workers, that are at or before
/// its own. So 0 means censored before the first event.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoxSums(KeyedSums);

impl CoxSums {
    pub fn of(times: &[u32], is_event: &[bool], scores: &[f32], weights: Option<&[f32]>) -> CoxSums {
        let mut terms = Terms::with_capacity(2 * times.len());
        for (row, &time) in times.iter().enumerate() {
            add_row(&mut terms, time.into(), is_event[row], scores[row].into(), weight_of(weights, row));
        }
        CoxSums(terms.sum())
    }

    pub fn merge(&mut self, other: &CoxSums) {
        self.0.merge(&other.0);
    }

    /// Call this on the merged sums of all rows.
    pub fn hazards(&self) -> CoxHazards {
        let last = risk_sets(&self.0).next().map_or(0, |(time, ..)| time as usize);
        let mut hazards = vec![[0.0; 2]; last + 1];
        for (time, events, at_risk) in risk_sets(&self.0) {
            hazards[time as usize] = [events / at_risk, events / at_risk / at_risk];
        }
        for time in 1..=last {
            hazards[time] = [0, 1].map(|power| hazards[time - 1][power] + hazards[time][power]);
        }
        CoxHazards(hazards)
    }
}

/// For each time, the sums so far of the events' weight over the risk, and over its square.
#[derive(Clone, Debug)]
pub struct CoxHazards(Vec<[f64; 2]>);

impl CoxHazards {
    /// One row's weighted gradient and hessian. The hessian is never negative.
    #[inline]
    pub fn derivatives(&self, time: u32, is_event: bool, score: f32, weight: f32) -> [f32; 2] {
        let [first, second] = self.0[(time as usize).min(self.0.len() - 1)];
        let risk = f64::from(weight) * exp(bounded(score.into()));
        let (expected, observed) = (risk * first, if is_event { weight.into() } else { 0.0 });
        [(expected - observed) as f32, (expected - risk * risk * second).clamp(0.0, f64::INFINITY) as f32]
    }
}

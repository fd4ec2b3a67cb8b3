//! DART: each round leaves out some earlier rounds, and then shares their weight with its own trees.
//!
//! Trees are held as they were grown. Their weights follow from the seed alone, so a checkpoint needs none.

use crate::params::Params;
use crate::sampling::Draw;

/// The weight of each of a fit's own rounds so far.
#[derive(Default)]
pub(crate) struct Dropout {
    pub weights: Vec<f64>,
}

impl Dropout {
    pub fn after(rounds: usize, params: &Params) -> Dropout {
        let mut dropout = Dropout::default();
        (0..rounds).for_each(|_| dropout.add_round(&dropout.next_dropped(params), params));
        dropout
    }

    pub fn next_dropped(&self, params: &Params) -> Vec<usize> {
        let rounds = self.weights.len();
        let Some(draw) = Draw::of_dropped_rounds(params, rounds) else { return Vec::new() };
        (0..rounds).filter(|&round| draw.passes(round as u32)).collect()
    }

    pub fn new_weight(dropped: &[usize], params: &Params) -> f64 {
        if dropped.is_empty() { 1.0 } else { 1.0 / (dropped.len() as f64 + params.learning_rate) }
    }

    pub fn add_round(&mut self, dropped: &[usize], params: &Params) {
        let weight = Dropout::new_weight(dropped, params);
        dropped.iter().for_each(|&round| self.weights[round] *= dropped.len() as f64 * weight);
        self.weights.push(weight);
    }
}

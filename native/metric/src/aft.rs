//! Metrics for times that are known only to lie between two bounds.

use std::f64::consts::TAU;

use emberwood_formula::double::{exp, log};
use emberwood_formula::mills_ratio;
use emberwood_model::ObjectiveSettings;

use crate::pointwise::Block;
use crate::tally::Tally;

const MIN_LIKELIHOOD: f64 = 1e-12;
/// Stands in for an infinite bound.
const MAX_NOISE: f64 = 100.0;

/// The mean of `loss(margin, lower bound, upper bound)`.
fn mean_of(block: &Block, loss: impl Fn(f64, f64, f64) -> f64) -> Tally {
    block.mean(1, |_, rows, losses| {
        let bounds = block.labels(0)[rows.clone()].iter().zip(&block.labels(1)[rows.clone()]);
        for ((value, &margin), (&lower, &upper)) in losses.iter_mut().zip(&block.margins(0)[rows]).zip(bounds)
        {
            *value = loss(margin, lower, upper);
        }
    })
}

pub(crate) fn accuracy(block: &Block) -> Tally {
    mean_of(block, |margin, lower, upper| f64::from((lower..=upper).contains(&exp(margin))))
}

pub(crate) fn log_loss(block: &Block, settings: &ObjectiveSettings) -> Tally {
    let scale = settings.aft_scale.unwrap_or(1.0);
    match settings.aft_distribution.as_deref() {
        Some("logistic") => log_loss_of(block, scale, logistic),
        Some("extreme") => log_loss_of(block, scale, extreme),
        _ => log_loss_of(block, scale, normal),
    }
}

/// `distribution` gives the density at some noise, and the chance of more.
fn log_loss_of(block: &Block, scale: f64, distribution: impl Fn(f64) -> [f64; 2]) -> Tally {
    mean_of(block, |margin, lower, upper| {
        let at = |time: f64| distribution(((log(time) - margin) / scale).clamp(-MAX_NOISE, MAX_NOISE));
        let [density, beyond_lower] = at(lower);
        let likelihood = if lower == upper { density / (scale * lower) } else { beyond_lower - at(upper)[1] };
        -log(likelihood.clamp(MIN_LIKELIHOOD, f64::INFINITY))
    })
}

#[inline(always)]
fn normal(noise: f64) -> [f64; 2] {
    // Subnormal numbers would be slow.
    let density = exp(-(0.5 * noise * noise).clamp(0.0, 600.0)) / TAU.sqrt();
    let tail = density * mills_ratio(noise.abs());
    [density, if noise < 0.0 { 1.0 - tail } else { tail }]
}

#[inline(always)]
fn logistic(noise: f64) -> [f64; 2] {
    let odds = exp(noise);
    let beyond = 1.0 / (1.0 + odds);
    [odds * beyond * beyond, beyond]
}

#[inline(always)]
fn extreme(noise: f64) -> [f64; 2] {
    let hazard = exp(noise);
    let beyond = exp(-hazard);
    [hazard * beyond, beyond]
}

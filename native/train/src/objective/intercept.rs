//! The margins that boosting starts from. All sums are exact, so row order and workers do not matter.

use emberwood_data::{Result, Targets, Team};
use emberwood_formula::{Loss, log, root_residual};
use emberwood_model::Objective;

use super::Output;
use crate::scales::{bits_of, power_of_two};

/// Keeps a margin finite where a class has no rows, or every label is zero.
const MIN_PRIOR: f64 = 1e-6;

pub(super) struct Intercepts<'a> {
    pub targets: &'a Targets,
    pub team: &'a Team,
}

impl Intercepts<'_> {
    /// The weight of each class.
    pub fn class_totals(&self, classes: usize) -> Result<Vec<f64>> {
        self.sums(0, classes, |label, weight| (label as usize, weight.into()))
    }

    pub fn of_classes(totals: &[f64], outputs: usize) -> Vec<f32> {
        let all: f64 = totals.iter().sum();
        let priors: Vec<f32> = totals.iter().map(|total| log((total / all).max(MIN_PRIOR) as f32)).collect();
        if outputs < totals.len() { vec![priors[1] - priors[0]] } else { priors }
    }

    /// In the labels' own offset.
    pub fn of_output(&self, objective: Objective, output: &Output) -> Result<f32> {
        let (column, parameter) = (output.label, output.parameter);
        let newton_step = |loss: Loss, from: f32, extra: f32| -> Result<f32> {
            let sum = |plane: usize| {
                self.sum(column, |label, weight| {
                    loss.derivatives(from, label, weight, parameter, extra)[plane].into()
                })
            };
            let (gradient, hessian) = (sum(0)?, sum(1)?);
            Ok(if hessian > 0.0 { from - (gradient / hessian) as f32 } else { from })
        };
        let mean = || self.mean(column, |label, weight| f64::from(label) * f64::from(weight));
        Ok(match objective {
            Objective::SquaredError => mean()? as f32,
            Objective::Proportion => mean().map(|mean| Intercepts::of_classes(&[1.0 - mean, mean], 1)[0])?,
            Objective::Poisson | Objective::Gamma | Objective::Tweedie => {
                log((mean()? as f32).max((MIN_PRIOR * MIN_PRIOR) as f32))
            }
            Objective::SquaredLogError => newton_step(Loss::SquaredLog, 0.0, 0.0)?,
            // A step from far away would overshoot, as the curvature fades there.
            Objective::PseudoHuber => self.quantile(column, 0.5)?,
            Objective::AbsoluteError => {
                let mean = mean()? as f32;
                let root = self.mean(column, |label, weight| root_residual(mean, label, weight).into())?;
                newton_step(Loss::Absolute, mean, (root * root) as f32)?
            }
            Objective::Quantile => self.quantile(column, parameter.into())?,
            Objective::Aft => self
                .mean(column, |time, weight| f64::from(log(time.abs().max(1e-6))) * f64::from(weight))?
                as f32,
            _ => 0.0,
        })
    }

    fn mean(&self, column: usize, weighted_term: impl Fn(f32, f32) -> f64) -> Result<f64> {
        Ok(self.sum(column, weighted_term)? / self.sum(column, |_, weight| weight.into())?)
    }

    /// The least label with that share of the weight at or below it, found a byte at a time.
    fn quantile(&self, column: usize, share: f64) -> Result<f32> {
        let key_of =
            |label: f32| (label + 0.0).to_bits() ^ (((label + 0.0).to_bits() as i32 >> 31) as u32 | 1 << 31);
        let (mut key, mut wanted) = (0u32, share * self.sum(column, |_, weight| weight.into())?);
        for shift in [24, 16, 8, 0] {
            let weights = self.sums(column, 256, |label, weight| {
                let offset = (key_of(label) ^ key) >> shift;
                if offset < 256 { (offset as usize, weight.into()) } else { (0, 0.0) }
            })?;
            let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
            let mut digit = 0;
            while digit < last && (weights[digit] == 0.0 || weights[digit] < wanted) {
                (wanted, digit) = (wanted - weights[digit], digit + 1);
            }
            key |= (digit as u32) << shift;
        }
        Ok(f32::from_bits(if key >> 31 == 1 { key ^ 1 << 31 } else { !key }))
    }

    fn sum(&self, column: usize, term: impl Fn(f32, f32) -> f64) -> Result<f64> {
        Ok(self.sums(column, 1, |label, weight| (0, term(label, weight)))?[0])
    }

    /// Sums `term(label, weight)` by its key over the training rows of all workers, in fixed point.
    fn sums(&self, column: usize, keys: usize, term: impl Fn(f32, f32) -> (usize, f64)) -> Result<Vec<f64>> {
        let terms = || {
            self.targets
                .weighted(column)
                .filter(|&(_, weight)| weight > 0.0)
                .map(|(label, weight)| term(label, weight))
        };
        // No product of two floats is below this without being zero.
        let largest = terms()
            .map(|(_, value)| value.abs())
            .fold(1e-100, |one, other| if other > one { other } else { one });
        let scale = power_of_two(62 - bits_of(self.team.reduce(largest, f64::max)?));
        let mut sums = vec![0i128; keys];
        terms().for_each(|(key, value)| sums[key] += i128::from((value * scale) as i64));
        Ok(self
            .team
            .reduce_each(sums, |sum, more| sum + more)?
            .into_iter()
            .map(|sum| sum as f64 / scale)
            .collect())
    }
}

//! Metrics that are a weighted mean of each row's own loss.

use std::ops::Range;

use emberwood_data::Instructions;
use emberwood_formula::double::{exp, log};
use emberwood_model::Link;

use crate::scored::Scored;
use crate::tally::Tally;

/// Losses are computed for this many rows at a time, apart from their sum, so that the loops vectorise.
const CHUNK: usize = 256;
/// No probability counts as less than 1e-16.
const MAX_SURPRISE: f64 = 16.0 * std::f64::consts::LN_10;
/// Keeps the gamma metrics, and rmsle, finite at the edge of their range.
const MIN_POSITIVE: f64 = 1e-6;

/// A block of one or more rows, and how its margins become predictions.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub scored: Scored<'a>,
    pub link: Link,
    pub outputs: usize,
    pub rows: usize,
}

impl<'a> Block<'a> {
    pub fn margins(&self, output: usize) -> &'a [f64] {
        &self.scored.margins[output * self.rows..][..self.rows]
    }

    pub fn labels(&self, column: usize) -> &'a [f64] {
        &self.scored.labels[column * self.rows..][..self.rows]
    }

    pub fn chunks(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.rows).step_by(CHUNK).map(|start| start..self.rows.min(start + CHUNK))
    }

    /// Tallies the losses that `fill` writes for each column and chunk of rows.
    pub fn mean(&self, columns: usize, mut fill: impl FnMut(usize, Range<usize>, &mut [f64])) -> Tally {
        let (mut tally, mut buffer) = (Tally::default(), [0.0; CHUNK]);
        for rows in self.chunks() {
            let losses = &mut buffer[..rows.len()];
            for column in 0..columns {
                Instructions::detect().run(
                    #[inline(always)]
                    || fill(column, rows.clone(), losses),
                );
                let Some(weights) = self.scored.weights else {
                    losses.iter().for_each(|&loss| tally.total.add(loss));
                    tally.weight.add_ones(losses.len());
                    continue;
                };
                for (&loss, &weight) in losses.iter().zip(&weights[rows.clone()]) {
                    tally.total.add(if weight == 0.0 { 0.0 } else { loss * f64::from(weight) });
                    tally.weight.add(weight.into());
                }
            }
        }
        tally
    }

    /// The mean over all targets of `loss(converted margin, label)`.
    fn mean_of(&self, convert: impl Fn(&mut [f64]), loss: impl Fn(f64, f64) -> f64) -> Tally {
        self.mean(
            self.outputs,
            #[inline(always)]
            |output, rows, values| {
                values.copy_from_slice(&self.margins(output)[rows.clone()]);
                convert(values);
                for (value, &label) in values.iter_mut().zip(&self.labels(output)[rows]) {
                    *value = loss(*value, label);
                }
            },
        )
    }

    #[inline(always)]
    fn predict(&self, margins: &mut [f64]) {
        match self.link {
            Link::Exponential => margins.iter_mut().for_each(|margin| *margin = exp(*margin)),
            Link::Logistic => margins.iter_mut().for_each(|margin| *margin = 1.0 / (1.0 + exp(-*margin))),
            Link::Identity | Link::Sorted | Link::Softmax => {}
        }
    }

    /// The mean of `loss(prediction, label)`.
    pub fn by_prediction(&self, loss: impl Fn(f64, f64) -> f64) -> Tally {
        self.mean_of(|margins| self.predict(margins), loss)
    }

    /// The mean of `loss(log of prediction, label)`.
    pub fn by_log_prediction(&self, loss: impl Fn(f64, f64) -> f64) -> Tally {
        let convert = |values: &mut [f64]| {
            if self.link != Link::Exponential {
                self.predict(values);
                values.iter_mut().for_each(|value| *value = log(value.max(0.0)));
            }
        };
        self.mean_of(convert, |value, label| loss(value.clamp(-MAX_SURPRISE, f64::INFINITY), label))
    }

    pub fn log_loss(&self) -> Tally {
        self.mean_of(
            |_| {},
            #[inline(always)]
            |margin, label| {
                let least = log(1.0 + exp(-margin.abs()));
                let surprise =
                    |against: f64| (least + against.clamp(0.0, MAX_SURPRISE)).clamp(0.0, MAX_SURPRISE);
                label * surprise(-margin) + (1.0 - label) * surprise(margin)
            },
        )
    }

    /// Each row's margins are put in order first, as its predictions are.
    pub fn pinball(&self, quantiles: &[f64]) -> Tally {
        let (mut sorted, mut row_margins) = (self.scored.margins.to_vec(), vec![0.0; self.outputs]);
        for row in 0..self.rows {
            row_margins
                .iter_mut()
                .enumerate()
                .for_each(|(output, margin)| *margin = sorted[output * self.rows + row]);
            row_margins.sort_unstable_by(f64::total_cmp);
            row_margins
                .iter()
                .enumerate()
                .for_each(|(output, &margin)| sorted[output * self.rows + row] = margin);
        }
        self.mean(self.outputs, |output, rows, losses| {
            let pairs = sorted[output * self.rows..][rows.clone()].iter().zip(&self.labels(0)[rows]);
            for (loss, (margin, label)) in losses.iter_mut().zip(pairs) {
                *loss = (label - margin) * (quantiles[output] - f64::from(label < margin));
            }
        })
    }

    /// Of classes with equal margins, the first is predicted.
    pub fn class_error(&self) -> Tally {
        self.mean(1, |_, rows, losses| {
            for (loss, row) in losses.iter_mut().zip(rows) {
                let margins = (0..self.outputs).map(|output| (output, self.margins(output)[row]));
                let best = margins.reduce(|best, next| if next.1 > best.1 { next } else { best });
                *loss = f64::from(best.map(|best| best.0 as f64) != Some(self.labels(0)[row]));
            }
        })
    }

    /// Writes the log of each row's summed exponentials.
    #[inline(always)]
    pub fn normalise(&self, rows: Range<usize>, normalisers: &mut [f64]) {
        let (mut largest, mut sums) = ([f64::NEG_INFINITY; CHUNK], [0.0; CHUNK]);
        let columns = || (0..self.outputs).map(|output| &self.margins(output)[rows.clone()]);
        for margins in columns() {
            largest.iter_mut().zip(margins).for_each(|(largest, &margin)| *largest = largest.max(margin));
        }
        for margins in columns() {
            for ((sum, margin), largest) in sums.iter_mut().zip(margins).zip(&largest) {
                *sum += exp(margin - largest);
            }
        }
        for ((normaliser, &sum), largest) in normalisers.iter_mut().zip(&sums).zip(&largest) {
            *normaliser = largest + log(sum);
        }
    }

    pub fn class_log_loss(&self) -> Tally {
        self.mean(
            1,
            #[inline(always)]
            |_, rows, losses| {
                self.normalise(rows.clone(), losses);
                for (loss, row) in losses.iter_mut().zip(rows) {
                    let label = self.labels(0)[row];
                    let is_known = (0.0..self.outputs as f64).contains(&label);
                    let margin = if is_known { self.margins(label as usize)[row] } else { f64::NEG_INFINITY };
                    *loss = (*loss - margin).clamp(0.0, MAX_SURPRISE);
                }
            },
        )
    }
}

#[inline(always)]
pub(crate) fn squared(difference: f64) -> f64 {
    difference * difference
}

#[inline(always)]
pub(crate) fn squared_log(prediction: f64, label: f64) -> f64 {
    squared(log((1.0 + prediction).clamp(MIN_POSITIVE, f64::INFINITY) / (1.0 + label)))
}

#[inline(always)]
pub(crate) fn pseudo_huber(difference: f64, slope: f64) -> f64 {
    squared(difference) / (1.0 + (1.0 + squared(difference / slope)).sqrt())
}

#[inline(always)]
pub(crate) fn poisson(log_prediction: f64, label: f64) -> f64 {
    log_factorial(label) + exp(log_prediction) - label * log_prediction
}

/// Stirling's series, six steps further on where it has converged. `x` need not be whole.
#[inline(always)]
fn log_factorial(x: f64) -> f64 {
    const HALF_LOG_TAU: f64 = 0.918_938_533_204_672_8;
    let (far, steps) = (x + 6.0, (x + 1.0) * (x + 2.0) * (x + 3.0) * (x + 4.0) * (x + 5.0));
    let inverse = 1.0 / far;
    let square = squared(inverse);
    let series = 1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square * (1.0 / 1680.0)));
    (far - 0.5) * log(far) - far + HALF_LOG_TAU + series * inverse - log(steps)
}

#[inline(always)]
pub(crate) fn gamma(log_prediction: f64, label: f64) -> f64 {
    let log_prediction = log_prediction.clamp(log(MIN_POSITIVE), f64::INFINITY);
    label * exp(-log_prediction) + log_prediction
}

#[inline(always)]
pub(crate) fn gamma_deviance(prediction: f64, label: f64) -> f64 {
    let ratio = (label + MIN_POSITIVE) / (prediction + MIN_POSITIVE);
    2.0 * (ratio - 1.0 - log(ratio))
}

#[inline(always)]
pub(crate) fn tweedie(log_prediction: f64, label: f64, power: f64) -> f64 {
    let (low, high) = (1.0 - power, 2.0 - power);
    // At a power of 1 the integral is a logarithm.
    let observed = if low == 0.0 { log_prediction } else { exp(low * log_prediction) / low };
    exp(high * log_prediction) / high - label * observed
}

//! Each pointwise loss, and its first and second derivatives.

use crate::elementary::{exp, log};
use crate::number::{Real, Single};

/// A saturated probability still leaves something to divide by.
const MIN_HESSIAN: f64 = 1e-16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Loss {
    Squared,
    Logistic,
    Softmax,
}

impl Loss {
    pub const ALL: [Loss; 3] = [Loss::Squared, Loss::Logistic, Loss::Softmax];

    /// Calls `work` with this loss as a constant, so that each gets its own loop with no branch inside.
    #[inline(always)]
    pub fn specialise(self, mut work: impl FnMut(Loss)) {
        match self {
            Loss::Squared => work(Loss::Squared),
            Loss::Logistic => work(Loss::Logistic),
            Loss::Softmax => work(Loss::Softmax),
        }
    }

    /// One row's weighted gradient and hessian for one output.
    ///
    /// Only softmax reads `class`, the output's index, and `normaliser`, which is the row's
    /// [`softmax_normaliser`] from the start of the round.
    #[inline(always)]
    pub fn derivatives<T: Single>(self, score: T, label: T, weight: T, class: T, normaliser: T) -> [T; 2] {
        let (zero, one) = (T::constant(0.0), T::constant(1.0));
        let floored = |hessian: T| hessian.at_least(T::constant(MIN_HESSIAN));
        let [gradient, hessian] = match self {
            Loss::Squared => [score - label, one],
            Loss::Logistic => {
                let probability = one / (one + exp(zero - score));
                [probability - label, floored(probability * (one - probability))]
            }
            Loss::Softmax => {
                let probability = exp(score - normaliser);
                let target = (label - class).abs().if_less(T::constant(0.5), one, zero);
                [probability - target, floored(T::constant(2.0) * probability * (one - probability))]
            }
        };
        [gradient * weight, hessian * weight]
    }

    /// One row's loss, given its score for each of `outputs`. Squared error is not halved.
    pub fn value(self, label: f32, score: impl Fn(usize) -> f32, outputs: usize) -> f64 {
        match self {
            Loss::Squared => f64::from(score(0) - label).powi(2),
            Loss::Logistic => (softmax_normaliser(0.0, score(0)) - label * score(0)).into(),
            Loss::Softmax => {
                ((1..outputs).map(&score).fold(score(0), softmax_normaliser) - score(label as usize)).into()
            }
        }
    }
}

/// Folds one more class's score into a row's log of summed exponentials. Start from the first score.
#[inline(always)]
pub fn softmax_normaliser<T: Single>(so_far: T, score: T) -> T {
    let gap = T::constant(0.0) - (so_far - score).abs();
    Real::at_least(so_far, score) + log(T::constant(1.0) + exp(gap))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(ours: [f32; 2], expected: [f32; 2]) {
        assert!(
            ours.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6),
            "{ours:?} against {expected:?}"
        );
    }

    #[test]
    fn derivatives_match_the_textbook() {
        assert_near(Loss::Squared.derivatives(3.0, 1.0, 2.0, 0.0, 0.0), [4.0, 2.0]);
        assert_near(Loss::Logistic.derivatives(3f32.ln(), 1.0, 2.0, 0.0, 0.0), [-0.5, 0.375]);

        let scores = [1f32, 2.0, 5.0].map(f32::ln);
        let normaliser = scores.into_iter().reduce(softmax_normaliser).unwrap();
        assert_near(Loss::Softmax.derivatives(scores[1], 1.0, 1.0, 1.0, normaliser), [-0.75, 0.375]);
        assert_near(Loss::Softmax.derivatives(scores[1], 2.0, 1.0, 1.0, normaliser), [0.25, 0.375]);
    }
}

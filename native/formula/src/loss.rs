//! Each pointwise loss, and its first and second derivatives.

use crate::aft;
use crate::elementary::{exp, log, log_one_plus, tanh_and_secant};
use crate::number::{Real, Single};

/// A saturated probability still leaves something to divide by.
pub(crate) const MIN_HESSIAN: f64 = 1e-16;

macro_rules! losses {
    ($($(#[$doc:meta])* $variant:ident,)*) => {
        /// Each says what it reads from `parameter` and `extra` in [`Loss::derivatives`]. The definitions,
        /// floors and limits agree with XGBoost's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum Loss {
            $($(#[$doc])* $variant,)*
        }

        impl Loss {
            pub const ALL: [Loss; [$(Loss::$variant),*].len()] = [$(Loss::$variant),*];

            /// Calls `work` with this loss as a constant, so that each gets its own loop with no branch inside.
            #[inline(always)]
            pub fn specialise(self, mut work: impl FnMut(Loss)) {
                match self {
                    $(Loss::$variant => work(Loss::$variant),)*
                }
            }
        }
    };
}

losses! {
    Squared,
    Logistic,
    /// The parameter is the output's index, and `extra` the row's [`softmax_normaliser`] from the start
    /// of the round.
    Softmax,
    /// Labels are above -1.
    SquaredLog,
    /// Smoothed. `extra` is the output's residual scale: see [`root_residual`].
    Absolute,
    /// The parameter is the slope.
    PseudoHuber,
    /// Smoothed. The parameter is the quantile, and `extra` is as for [`Loss::Absolute`].
    Quantile,
    /// The parameter is added to the score in the hessian, which shortens the steps.
    Poisson,
    Gamma,
    /// The parameter is the variance power.
    Tweedie,
    /// The label and `extra` are the logs of the time's lower and upper bound, and either may be infinite.
    /// The parameter is the scale of the noise.
    AftNormal,
    /// See [`Loss::AftNormal`].
    AftLogistic,
    /// See [`Loss::AftNormal`].
    AftExtreme,
    /// No loss, but the two sums that the residual scale comes from.
    RootResidual,
}

impl Loss {
    /// One row's weighted gradient and hessian for one output. The hessian is never negative.
    #[inline(always)]
    pub fn derivatives<T: Single>(self, score: T, label: T, weight: T, parameter: T, extra: T) -> [T; 2] {
        let (zero, one) = (T::constant(0.0), T::constant(1.0));
        let floored = |hessian: T| hessian.at_least(T::constant(MIN_HESSIAN));
        let [gradient, hessian] = match self {
            Loss::Squared => [score - label, one],
            Loss::Logistic => {
                let probability = one / (one + exp(zero - score));
                [probability - label, floored(probability * (one - probability))]
            }
            Loss::Softmax => {
                let probability = exp(score - extra);
                let target = (label - parameter).abs().if_less(T::constant(0.5), one, zero);
                [probability - target, floored(T::constant(2.0) * probability * (one - probability))]
            }
            Loss::SquaredLog => squared_log(score, label),
            Loss::Absolute => {
                // The secant, unlike the true curvature, bounds the loss from above, so no step overshoots.
                let secant = huber_secant(score - label, extra);
                [(score - label) * secant, secant]
            }
            Loss::PseudoHuber => {
                let secant = huber_secant(score - label, parameter);
                [(score - label) * secant, secant * secant * secant]
            }
            Loss::Quantile => smooth_quantile(score - label, parameter, extra),
            Loss::RootResidual => [root_residual(score, label, one), one],
            Loss::Poisson => [exp(score) - label, exp(score + parameter)],
            Loss::Gamma => {
                let ratio = label * exp(zero - score);
                [one - ratio, ratio]
            }
            Loss::Tweedie => {
                let (low, high) = (one - parameter, T::constant(2.0) - parameter);
                let (observed, expected) = (label * exp(low * score), exp(high * score));
                [expected - observed, high * expected - low * observed]
            }
            Loss::AftNormal => {
                aft::scaled(aft::normal(aft::noise(score, [label, extra], parameter)), parameter)
            }
            Loss::AftLogistic => {
                aft::scaled(aft::logistic(aft::noise(score, [label, extra], parameter)), parameter)
            }
            Loss::AftExtreme => {
                aft::scaled(aft::extreme(aft::noise(score, [label, extra], parameter)), parameter)
            }
        };
        [gradient * weight, hessian * weight]
    }
}

/// One row's share of the residual scale, which is the square of these values' sum over the total weight.
/// It is found anew for each output in each round.
#[inline(always)]
pub fn root_residual<T: Real>(score: T, label: T, weight: T) -> T {
    weight * (score - label).abs().sqrt()
}

#[inline(always)]
fn squared_log<T: Single>(score: T, label: T) -> [T; 2] {
    let (one, score) = (T::constant(1.0), score.at_least(T::constant(-1.0 + 1e-6)));
    let (gap, shifted) = (log_one_plus(score) - log_one_plus(label), one + score);
    [gap / shifted, ((one - gap) / (shifted * shifted)).at_least(T::constant(1e-6))]
}

/// A residual in units of a width that may be zero.
#[inline(always)]
fn in_widths<T: Single>(residual: T, width: T) -> T {
    residual / width.at_least(T::constant(f32::MIN_POSITIVE.into()))
}

/// The pseudo-Huber gradient divided by the residual.
#[inline(always)]
fn huber_secant<T: Single>(residual: T, slope: T) -> T {
    let (one, ratio) = (T::constant(1.0), in_widths(residual, slope));
    one / (one + ratio * ratio).sqrt()
}

/// The pinball loss with its corner rounded by log cosh, times `scale` so that it is in the label's units.
/// The hessian is the rounded part's secant.
#[inline(always)]
fn smooth_quantile<T: Single>(residual: T, quantile: T, scale: T) -> [T; 2] {
    const CORNER_WIDTH: f64 = 0.04;
    const MIN_SECANT: f64 = 3e-4;
    let half = T::constant(0.5);
    let [tanh, secant] = tanh_and_secant(in_widths(residual, T::constant(CORNER_WIDTH) * scale));
    [
        scale * (half * tanh + half - quantile),
        T::constant(0.5 / CORNER_WIDTH) * secant.at_least(T::constant(MIN_SECANT)),
    ]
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

    /// Central first and second differences.
    fn differences(loss: &dyn Fn(f64) -> f64, score: f32) -> [f64; 2] {
        let (score, step) = (f64::from(score), 1e-4);
        let (below, above) = (loss(score - step), loss(score + step));
        [(above - below) / (2.0 * step), (above - 2.0 * loss(score) + below) / (step * step)]
    }

    /// `hessian` gives the expected hessian from the score and both differences.
    fn assert_follows(
        (loss, label, parameter, extra): (Loss, f32, f32, f32),
        value: &dyn Fn(f64) -> f64,
        hessian: &dyn Fn(f64, [f64; 2]) -> f64,
    ) {
        for score in (-30..150).map(|step| step as f32 * 0.0213 + 0.001) {
            let found = differences(value, score);
            let expected = [found[0], hessian(score.into(), found)];
            let ours = loss.derivatives(score, label, 2.0, parameter, extra).map(|x| f64::from(x) / 2.0);
            assert!(
                ours.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + b.abs())),
                "{loss:?} at {score}: {ours:?} against {expected:?}"
            );
        }
    }

    #[test]
    fn derivatives_match_finite_differences() {
        let huber = |s: f64| 0.25 * (1.0 + 4.0 * (s - 1.5).powi(2)).sqrt();
        let pinball = |s: f64| 4.0 * (0.08 * ((s - 1.5) / 0.16).cosh().ln() - 0.25 * (s - 1.5));
        let squared_log = |s: f64| 0.5 * (s.ln_1p() - 0.25f64.ln_1p()).powi(2);
        let tweedie = |s: f64| 6.0 * (-0.25 * s).exp() + (0.75 * s).exp() / 0.75;
        assert_follows((Loss::SquaredLog, 0.25, 0.0, 0.0), &squared_log, &|_, d| d[1].max(1e-6));
        assert_follows((Loss::PseudoHuber, 1.5, 0.5, 0.0), &huber, &|_, d| d[1]);
        assert_follows((Loss::Absolute, 1.5, 0.0, 0.5), &huber, &|s, d| d[0] / (s - 1.5));
        assert_follows((Loss::Quantile, 1.5, 0.75, 4.0), &pinball, &|s, d| (d[0] + 1.0) / (s - 1.5));
        assert_follows((Loss::Poisson, 3.0, 0.7, 0.0), &|s| s.exp() - 3.0 * s, &|_, d| d[1] * 0.7f64.exp());
        assert_follows((Loss::Gamma, 3.0, 0.0, 0.0), &|s| s + 3.0 * (-s).exp(), &|_, d| d[1]);
        assert_follows((Loss::Tweedie, 1.5, 1.25, 0.0), &tweedie, &|_, d| d[1]);
    }

    #[test]
    fn a_perfect_fit_has_no_residual_scale_and_no_gradient() {
        assert_eq!((root_residual(3f32, 3.0, 1.0), root_residual(-1f32, 3.0, 3.0)), (0.0, 6.0));
        assert_eq!(Loss::Absolute.derivatives(3f32, 3.0, 1.0, 0.0, 0.0), [0.0, 1.0]);
        assert_eq!(Loss::Quantile.derivatives(3f32, 3.0, 1.0, 0.9, 0.0), [0.0, 12.5]);
        // A row with no weight takes no part in the scale, so it can be far away.
        for loss in [Loss::Absolute, Loss::Quantile] {
            assert_eq!(loss.derivatives(1e9f32, 3.0, 0.0, 0.9, 0.0), [0.0, 0.0]);
        }
    }
}

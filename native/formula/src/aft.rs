//! Derivatives of the accelerated failure time loss: minus the log of the chance that the noise lies
//! between two bounds, or of its density where they are equal.
//!
//! That chance is a difference of two distribution values, which vanishes in the tails and between close
//! bounds. Each distribution is therefore rearranged so that it never takes the difference.

use crate::elementary::{exp, polynomial};
use crate::loss::MIN_HESSIAN;
use crate::number::{Real, Single};

/// The limit on the size of both derivatives.
const MAX_DERIVATIVE: f64 = 15.0;
/// Stands in for an infinite bound.
const MAX_NOISE: f64 = 1e4;
/// e^-40 is too small to matter, and its products do not become subnormal, which would be slow.
const MAX_EXPONENT: f64 = 40.0;

#[inline(always)]
fn within<T: Real>(value: T, low: f64, high: f64) -> T {
    value.at_least(T::constant(low)).at_most(T::constant(high))
}

#[inline(always)]
fn bounded_exp<T: Single>(x: T) -> T {
    exp(within(x, -MAX_EXPONENT, MAX_EXPONENT))
}

/// The noise at each bound, in units of the scale.
#[inline(always)]
pub(crate) fn noise<T: Single>(score: T, [lower, upper]: [T; 2], scale: T) -> [T; 2] {
    [
        within((lower - score) / scale, -MAX_NOISE, MAX_NOISE),
        within((upper - score) / scale, -MAX_NOISE, MAX_NOISE),
    ]
}

/// Turns derivatives in units of the scale into those by the score, and limits them.
#[inline(always)]
pub(crate) fn scaled<T: Single>([gradient, hessian]: [T; 2], scale: T) -> [T; 2] {
    [
        within(gradient / scale, -MAX_DERIVATIVE, MAX_DERIVATIVE),
        within(hessian / (scale * scale), MIN_HESSIAN, MAX_DERIVATIVE),
    ]
}

/// The standard normal's chance above `x` divided by its density there, for finite `x` from 0 up.
/// In doubles its relative error is about 1e-10.
#[inline(always)]
pub fn mills_ratio<T: Real>(x: T) -> T {
    // Interpolates (x + 4) times the ratio at the Chebyshev points of (x - 4) / (x + 4).
    const SERIES: [f64; 14] = [
        -8.30762557269e-06,
        -5.8865948939e-07,
        8.01010198209e-05,
        -2.57297767098e-06,
        -0.000574122349235,
        0.00033303206987,
        0.00408611076545,
        -0.00872192203675,
        -0.0189001652685,
        0.151391704644,
        -0.467540980686,
        0.970409558334,
        -1.52377091064,
        1.89321906327,
    ];
    let inverse = T::constant(1.0) / (x + T::constant(4.0));
    polynomial((x - T::constant(4.0)) * inverse, SERIES) * inverse
}

/// Minus the mean of the noise between the bounds, and one less its variance.
#[inline(always)]
pub(crate) fn normal<T: Single>([lower, upper]: [T; 2]) -> [T; 2] {
    let (zero, half, one) = (T::constant(0.0), T::constant(0.5), T::constant(1.0));
    // Mirror the interval so that its middle is not negative.
    let side = (lower + upper).if_less(zero, zero - one, one);
    let near = (side * lower).at_most(side * upper).at_least(T::constant(-9.0));
    let far = (side * lower).at_least(side * upper);
    let (width, middle) = (far - near, half * (near + far));

    // The chance and the far density are in units of the near density.
    let (far_density, near_ratio) = (bounded_exp(zero - width * middle), mills_ratio(near.abs()));
    let whole = T::constant(std::f64::consts::TAU.sqrt()) * exp(half * near * near);
    let chance = near.if_less(zero, whole - near_ratio, near_ratio) - far_density * mills_ratio(far);
    let mean = (one - far_density) / chance;
    let hessian = mean * mean - (near - far * far_density) / chance;

    // That hessian cancels far out, where the noise hugs the near bound.
    let distant = T::constant(30.0);
    let (mean, hessian) =
        (near.if_less(distant, mean, near + one / near), near.if_less(distant, hessian, one));
    // The chance cancels between close bounds, where the noise is nearly uniform.
    let (spread, close) = (width * middle.at_least(one), T::constant(0.25));
    let kept = one - width * width * T::constant(1.0 / 12.0);
    [zero - side * spread.if_less(close, middle * kept, mean), spread.if_less(close, kept, hessian)]
}

/// The chance is that of being below the upper bound, times that of being above the lower, times a constant.
#[inline(always)]
pub(crate) fn logistic<T: Single>([lower, upper]: [T; 2]) -> [T; 2] {
    let one = T::constant(1.0);
    let (lower_odds, upper_odds) = (bounded_exp(lower), bounded_exp(upper));
    let (above_lower, above_upper) = (one / (one + lower_odds), one / (one + upper_odds));
    let (below_lower, below_upper) = (lower_odds * above_lower, upper_odds * above_upper);
    [above_upper - below_lower, below_lower * above_lower + below_upper * above_upper]
}

/// The loss is `hazard - log(1 - exp(-gap))`, for the hazard up to the lower bound and between the bounds.
#[inline(always)]
pub(crate) fn extreme<T: Single>([lower, upper]: [T; 2]) -> [T; 2] {
    let (one, hazard) = (T::constant(1.0), bounded_exp(lower));
    let gap = within(bounded_exp(upper) - hazard, 0.0, MAX_EXPONENT);
    // `share` is gap / (e^gap - 1), and `excess` is share + gap - 1.
    let series = gap * polynomial(gap, [1.0 / 30240.0, 0.0, -1.0 / 720.0, 0.0, 1.0 / 12.0, 0.5]);
    let share = gap.if_less(T::constant(0.5), one + series - gap, gap / (exp(gap) - one));
    let excess = gap.if_less(T::constant(0.5), series, share + gap - one);
    [share - hazard, hazard + share * excess]
}

#[cfg(test)]
mod tests {
    use crate::Loss;

    const INFINITY: f32 = f32::INFINITY;
    const LOSSES: [Loss; 3] = [Loss::AftNormal, Loss::AftLogistic, Loss::AftExtreme];

    /// The loss up to a constant, by summing the density at many points between the bounds.
    fn integrated(loss: Loss, score: f64, bounds: [f32; 2], scale: f64) -> f64 {
        const POINTS: u32 = 4000;
        let [lower, upper] = bounds.map(|bound| f64::from(bound.clamp(-40.0, 40.0)));
        let density = |point: u32| {
            let noise = (lower + (upper - lower) * f64::from(point) / f64::from(POINTS) - score) / scale;
            match loss {
                Loss::AftNormal => (-noise * noise / 2.0).exp(),
                Loss::AftLogistic => (noise / 2.0).cosh().powi(-2),
                _ => (noise - noise.exp()).exp(),
            }
        };
        let simpson = |start| density(start) + 4.0 * density(start + 1) + density(start + 2);
        -(0..POINTS).step_by(2).map(simpson).sum::<f64>().ln()
    }

    #[test]
    fn derivatives_match_finite_differences() {
        let (scale, step) = (1.5, 1e-3);
        for loss in LOSSES {
            for bounds in [
                [1.0, 1.0],
                [1.0, 1.00001],
                [1.0, 1.2],
                [1.0, 1.4],
                [0.0, 4.0],
                [1.0, INFINITY],
                [-INFINITY, 1.0],
            ] {
                for score in [-12.0, -3.0, -0.5, 0.9, 1.1, 2.0, 5.0, 14.0] {
                    if loss == Loss::AftExtreme && score < -3.0 {
                        continue; // The density underflows.
                    }
                    let [below, at, above] =
                        [-step, 0.0, step].map(|by| integrated(loss, score + by, bounds, scale));
                    let expected =
                        [(above - below) / (2.0 * step), (above - 2.0 * at + below) / (step * step)];
                    let ours = loss.derivatives(score as f32, bounds[0], 1.0, scale as f32, bounds[1]);
                    assert!(
                        ours.iter()
                            .zip(expected)
                            .all(|(&a, b)| (f64::from(a) - b).abs() < 2e-4 * (1.0 + b.abs())),
                        "{loss:?} at {score} in {bounds:?}: {ours:?} against {expected:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn far_tails_pull_towards_the_bounds() {
        for loss in LOSSES {
            for (distance, scale) in [(12.0, 0.5), (29.0, 1.0), (100.0, 1.0), (1e30, 1.0), (1.0, 1e-6)] {
                for (lower, upper) in
                    [(0.0, 0.0), (0.0, 0.01), (0.0, INFINITY), (-INFINITY, 0.0), (-INFINITY, INFINITY)]
                {
                    for score in [-distance, distance] {
                        let [gradient, hessian] = loss.derivatives(score, lower, 1.0, scale, upper);
                        let expected = if score < lower {
                            -15.0..=-0.9
                        } else if score > upper {
                            0.9..=15.0
                        } else {
                            -1e-6..=1e-6
                        };
                        assert!(
                            expected.contains(&gradient) && hessian > 0.0 && hessian <= 15.0,
                            "{loss:?} at {score} in {lower}..{upper}: {gradient}, {hessian}"
                        );
                    }
                }
            }
        }
    }
}

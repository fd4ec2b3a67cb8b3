//! Gauss-Legendre rules, which integrate polynomials exactly.

use std::f64::consts::PI;

/// Newton's method doubles the correct digits at each step, from a start that has two.
const NEWTON_STEPS: usize = 5;

pub(crate) struct Point {
    pub position: f64,
    pub weight: f64,
}

/// The rule for the interval from 0 to 1. It is exact for degrees below twice `count`.
pub(crate) fn gauss_legendre(count: usize) -> Vec<Point> {
    let point = |index: usize| {
        let mut root = (PI * (index as f64 + 0.75) / (count as f64 + 0.5)).cos();
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = legendre(count, root);
            root -= value / slope;
        }
        let (_, slope) = legendre(count, root);
        Point { position: (1.0 - root) / 2.0, weight: 1.0 / ((1.0 - root * root) * slope * slope) }
    };
    (0..count).map(point).collect()
}

/// A Legendre polynomial's value and slope.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut lower, mut value) = (0.0, 1.0);
    for n in (0..degree).map(|n| n as f64) {
        (lower, value) = (value, ((2.0 * n + 1.0) * x * value - n * lower) / (n + 1.0));
    }
    (value, degree as f64 * (x * value - lower) / (x * x - 1.0))
}

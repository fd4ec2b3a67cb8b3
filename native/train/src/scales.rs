//! Chooses the integer steps that a tree's gradients and hessians are counted in.
//!
//! Steps are powers of two, chosen from counts of binary exponents, so they depend on neither row order
//! nor rounding. Nothing is ever clipped: a row that is too large for 16 bits is added separately.

use bytemuck::{Pod, Zeroable};
use emberwood_data::{Error, Result};
use emberwood_formula::Penalties;

use crate::device::{Smoothing, Sums};
use crate::params::Params;

const EXPONENT_BIAS: i32 = 127;
/// Magnitude bits in a packed gradient and hessian.
const PACKED_BITS: [i32; 2] = [15, 16];
/// Histogram sums stay below 2^51, so that doubles hold them exactly.
const COARSE_TOTAL_BITS: i32 = 50;
const FINE_TOTAL_BITS: i32 = 62;
/// A fine value stays below 2^51, where adding a constant rounds a double to an integer.
const FINE_VALUE_BITS: i32 = 50;
/// A child with fewer steps of hessian than this is mostly rounding noise.
const MIN_CHILD_STEPS: f64 = 8.0;

/// How many gradients, and how many hessians, have each biased exponent. Exponent 0 counts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ExponentCounts(pub [[u64; 256]; 2]);

impl ExponentCounts {
    #[inline(always)]
    pub fn exponent(value: f32) -> u8 {
        (value.to_bits() >> 23) as u8
    }

    pub fn rows_with_hessian(&self) -> u64 {
        self.0[1][1..].iter().sum()
    }

    /// The gradients that are not zero, as about their size and how many have it.
    pub(crate) fn gradient_sizes(&self) -> impl Iterator<Item = (f64, u64)> {
        (1..255).map(|exponent| (1.5 * power_of_two(exponent as i32 - EXPONENT_BIAS), self.0[0][exponent]))
    }

    pub fn merged(mut self, other: ExponentCounts) -> ExponentCounts {
        let counts = self.0.as_flattened_mut().iter_mut();
        counts.zip(other.0.as_flattened()).for_each(|(count, other)| *count += other);
        self
    }
}

/// Steps per unit, for the gradient and then the hessian.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scales {
    /// For histograms, which choose the splits.
    pub coarse: [f32; 2],
    /// For leaf values.
    pub fine: [f64; 2],
    /// Seeds the rounding to coarse steps.
    pub salt: u32,
    /// What the loss's hessians are multiplied by. Rows are counted without it, so devices never need it.
    pub hessian_factor: f64,
}

impl Scales {
    /// `tree` counts all trees since the first round.
    pub fn choose(counts: &ExponentCounts, seed: i64, tree: usize) -> Result<Scales> {
        if counts.0.iter().any(|counts| counts[255] > 0) {
            return Err(diverged());
        }
        let exponents = [0, 1].map(|plane| scale_exponents(&counts.0[plane], PACKED_BITS[plane]));
        let mixed = (seed as u64 ^ (tree as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15))
            .wrapping_mul(0xD6E8_FEB8_6659_FD93);
        Ok(Scales {
            coarse: exponents.map(|(coarse, _)| power_of_two(coarse) as f32),
            fine: exponents.map(|(_, fine)| power_of_two(fine)),
            salt: (mixed >> 32) as u32,
            hessian_factor: 1.0,
        })
    }

    fn coarse_units(&self) -> [f64; 2] {
        [self.coarse[0].into(), f64::from(self.coarse[1]) / self.hessian_factor]
    }

    /// The penalties in coarse steps. A count of rows is taken as that many of the average `row_hessian`.
    pub fn penalties(&self, params: &Params, row_hessian: f64) -> Penalties<f64> {
        let [gradient, hessian] = self.coarse_units();
        Penalties {
            l1: params.reg_alpha * gradient,
            l2: params.reg_lambda * hessian,
            min_child_hessian: (params.min_child_weight * hessian)
                .max(MIN_CHILD_STEPS)
                .max(hessian_of_rows(params.min_child_samples.into(), row_hessian)),
        }
    }

    pub fn smoothing(&self, params: &Params, row_hessian: f64) -> Smoothing {
        let [_, hessian] = self.coarse_units();
        Smoothing {
            min_category_hessian: hessian_of_rows(params.cat_smooth, row_hessian),
            min_child_hessian: hessian_of_rows(params.min_data_per_group.into(), row_hessian),
            order_l2: params.cat_smooth * hessian,
            score_l2: params.cat_l2 * hessian,
        }
    }

    /// What a leaf weight of one, from sums in coarse steps, is in the margin's units.
    pub fn weight_step(&self) -> f64 {
        let [gradient, hessian] = self.coarse_units();
        hessian / gradient
    }

    /// Converts a difference of scores in coarse steps to the loss's own units.
    pub fn gain(&self, score: f64) -> f32 {
        let [gradient, hessian] = self.coarse_units();
        (score * hessian / (gradient * gradient)) as f32
    }

    /// One row's derivatives in fine steps, rounded to nearest with ties to even.
    #[inline(always)]
    pub fn to_fine(&self, derivatives: [f32; 2]) -> Sums {
        const SHIFTER: f64 = (3u64 << 51) as f64;
        let steps = |value: f32, scale: f64| {
            (f64::from(value) * scale + SHIFTER).to_bits() as i64 - SHIFTER.to_bits() as i64
        };
        Sums { gradient: steps(derivatives[0], self.fine[0]), hessian: steps(derivatives[1], self.fine[1]) }
    }

    pub fn fine_totals(&self, sums: Sums) -> [f64; 2] {
        [sums.gradient as f64 / self.fine[0], sums.hessian as f64 / self.fine[1] * self.hessian_factor]
    }
}

/// The least hessian that rounds to so many rows.
fn hessian_of_rows(rows: f64, row_hessian: f64) -> f64 {
    (rows - 0.5).max(0.0) * row_hessian
}

pub(crate) fn diverged() -> Error {
    let advice = "raise regLambda or minChildWeight, or scale down the labels and weights";
    Error::Data(format!("training diverged: a gradient or a leaf is no longer finite; {advice}"))
}

pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The exponent of the least power of two above a positive normal number.
pub(crate) fn bits_of(value: f64) -> i32 {
    (value.to_bits() >> 52) as i32 - 1022
}

/// The exponents of the coarse and the fine scale.
fn scale_exponents(counts: &[u64; 256], packed_bits: i32) -> (i32, i32) {
    let nonzero: u64 = counts[1..].iter().sum();
    if nonzero == 0 {
        return (0, 0);
    }
    let bound = |exponent: usize| exponent as i32 - EXPONENT_BIAS + 1;
    // The exponent of the least power of two that at most `excess` values reach.
    let bits_for_all_but = |excess: u64| {
        let mut above = 0;
        let highest = (1..256).rev().find(|&exponent| {
            above += counts[exponent];
            above > excess
        });
        bound(highest.unwrap_or(1))
    };
    // All but one value in 1,024 should pack. With very uneven weights that would round the median away,
    // so keep it at 8 steps or more, as long as seven values in eight still pack.
    let keeping_median = bits_for_all_but(nonzero / 2) + packed_bits - 4;
    let packed = bits_for_all_but(nonzero / 1024).min(keeping_median).max(bits_for_all_but(nonzero / 8));

    let total =
        bits_of((1..256).map(|exponent| counts[exponent] as f64 * power_of_two(bound(exponent))).sum());
    let coarse =
        (packed_bits - packed).min(COARSE_TOTAL_BITS - total).clamp(f32::MIN_EXP - 1, f32::MAX_EXP - 1);
    (coarse, (FINE_TOTAL_BITS - total).min(FINE_VALUE_BITS - bits_for_all_but(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The scales for gradients given as (value, rows).
    fn scales(gradients: &[(f32, u64)]) -> Result<Scales> {
        let mut counts = ExponentCounts::zeroed();
        gradients
            .iter()
            .for_each(|&(value, rows)| counts.0[0][ExponentCounts::exponent(value) as usize] += rows);
        Scales::choose(&counts, 0, 0)
    }

    #[test]
    fn one_huge_value_does_not_coarsen_the_rest() {
        assert_eq!(scales(&[(1.5, 100_000), (1e9, 1)]).unwrap().coarse[0], 16384.0);
    }

    #[test]
    fn light_rows_keep_some_steps_beside_heavy_ones() {
        assert_eq!(scales(&[(1.0, 90_000), (1e6, 10_000)]).unwrap().coarse[0], 8.0);
    }

    #[test]
    fn sums_cannot_overflow() {
        for gradients in
            [[(1.9f32, 1u64 << 40), (1.0, 1)], [(1e-20, 1 << 30), (3e34, 5)], [(1e-37, 1), (0.0, 9)]]
        {
            let scales = scales(&gradients).unwrap();
            let total: f64 = gradients.iter().map(|&(value, rows)| f64::from(value) * rows as f64).sum();
            assert!(
                total * f64::from(scales.coarse[0]) < 2f64.powi(50) && total * scales.fine[0] < 2f64.powi(62)
            );
            assert!(gradients.iter().all(|&(value, _)| f64::from(value) * scales.fine[0] < 2f64.powi(51)));
        }
    }

    #[test]
    fn a_gradient_that_is_not_finite_is_an_error() {
        assert!(scales(&[(f32::NAN, 1)]).unwrap_err().to_string().starts_with("training diverged"));
    }
}

//! exp and log. The system's versions differ between machines in the last bit; these do not.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::number::{Real, Single, Word};

const MANTISSA_BITS: usize = 23;
const EXPONENT_BIAS: u32 = 127;
/// The leading bits of ln 2, few enough that a product with any exponent is exact.
const LN_2_HIGH: f64 = 355.0 / 512.0;
const LN_2_LOW: f64 = LN_2 - LN_2_HIGH;

/// Horner's rule, from the highest power down.
#[inline(always)]
pub(crate) fn polynomial<T: Real, const N: usize>(x: T, coefficients: [f64; N]) -> T {
    let mut sum = T::constant(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum * x + T::constant(coefficient);
    }
    sum
}

/// e^x, within two units in the last place. `x` is clamped so that the result is finite and normal.
#[inline(always)]
pub fn exp<T: Single>(x: T) -> T {
    let x = x.at_least(T::constant(-87.0)).at_most(T::constant(88.0));
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    let shifter = T::constant(12_582_912.0);
    let shifted = x * T::constant(LOG2_E) + shifter;
    let power = shifted - shifter;
    let rest = x - power * T::constant(LN_2_HIGH) - power * T::constant(LN_2_LOW);
    let series = [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    T::with_bits(polynomial(rest, series).bits() + (shifted.bits() << MANTISSA_BITS))
}

/// The natural logarithm of a positive normal number, within two units in the last place.
#[inline(always)]
pub fn log<T: Single>(x: T) -> T {
    // Split x into 2^power * mantissa with the mantissa between sqrt(1/2) and sqrt(2).
    let lowest = (FRAC_1_SQRT_2 as f32).to_bits();
    let raised = x.bits() + T::Bits::constant(1f32.to_bits() - lowest);
    let power = T::from_integer(raised >> MANTISSA_BITS) - T::constant(EXPONENT_BIAS.into());
    let fraction = raised & T::Bits::constant((1 << MANTISSA_BITS) - 1);
    let mantissa = T::with_bits(fraction + T::Bits::constant(lowest));
    // log m = 2 atanh((m - 1) / (m + 1))
    let ratio = (mantissa - T::constant(1.0)) / (mantissa + T::constant(1.0));
    let series = polynomial(ratio * ratio, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    power * T::constant(LN_2_HIGH) + (ratio * series + power * T::constant(LN_2_LOW))
}

/// log(1 + x), which stays precise for small `x`.
#[inline(always)]
pub(crate) fn log_one_plus<T: Single>(x: T) -> T {
    let sum = T::constant(1.0) + x;
    // The second term puts back what the sum rounded away.
    log(sum) + (x - (sum - T::constant(1.0))) / sum
}

/// tanh(x), and tanh(x) / x, which is 1 at 0.
#[inline(always)]
pub(crate) fn tanh_and_secant<T: Single>(x: T) -> [T; 2] {
    let (zero, one, size, small) = (T::constant(0.0), T::constant(1.0), x.abs(), T::constant(0.25));
    let series = polynomial(x * x, [62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0]);
    let decay = exp(T::constant(-2.0) * size);
    let far = (one - decay) / (one + decay);
    [
        size.if_less(small, x * series, x.if_less(zero, zero - far, far)),
        size.if_less(small, series, far / size),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(ours: f32, exact: f64, input: f32) {
        let error = (f64::from(ours) - exact).abs();
        assert!(error <= 2.0 * f64::from(f32::EPSILON) * exact.abs(), "{ours} against {exact} at {input}");
    }

    #[test]
    fn exp_is_accurate_over_its_whole_range() {
        for step in -870_000..=880_000 {
            let x = step as f32 / 10_000.0;
            assert_close(exp(x), f64::from(x).exp(), x);
        }
    }

    #[test]
    fn exp_stays_finite_and_normal() {
        assert!([f32::NEG_INFINITY, -1e9, 1e9, f32::INFINITY].iter().all(|&x| exp(x).is_normal()));
        assert_eq!(exp(0f32), 1.0);
    }

    #[test]
    fn log_is_accurate_for_normal_numbers() {
        for bits in (f32::MIN_POSITIVE.to_bits()..f32::MAX.to_bits()).step_by(997) {
            let x = f32::from_bits(bits);
            assert_close(log(x), f64::from(x).ln(), x);
        }
        assert_eq!(log(1f32), 0.0);
    }
}

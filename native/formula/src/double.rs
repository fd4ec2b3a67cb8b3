//! exp and log in double precision, for the host. They give the same bits on every machine.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use crate::elementary::polynomial;

const MANTISSA_BITS: u32 = 52;
/// The leading 32 bits of ln 2, and the rest.
const LN_2_HIGH: f64 = 2_977_044_471.0 / 4_294_967_296.0;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// e^x, within two units in the last place. `x` is clamped so that the result is finite and normal.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const SERIES: [f64; 14] = {
        let (mut series, mut power, mut factorial) = ([1.0; 14], 1, 1.0);
        while power < 14 {
            factorial *= power as f64;
            series[13 - power] = 1.0 / factorial;
            power += 1;
        }
        series
    };
    // Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let x = x.clamp(-708.0, 709.0);
    let shifted = x * LOG2_E + SHIFTER;
    let power = shifted - SHIFTER;
    let rest = x - power * LN_2_HIGH - power * LN_2_LOW;
    polynomial(rest, SERIES) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << MANTISSA_BITS)
}

/// The natural logarithm, within two units in the last place. A subnormal number counts as zero.
#[inline(always)]
pub fn log(x: f64) -> f64 {
    const SERIES: [f64; 10] = {
        let (mut series, mut power) = ([0.0; 10], 0);
        while power < 10 {
            series[9 - power] = 2.0 / (2 * power + 1) as f64;
            power += 1;
        }
        series
    };
    // Split x into 2^power * mantissa with the mantissa between sqrt(1/2) and sqrt(2).
    let lowest = FRAC_1_SQRT_2.to_bits();
    let raised = x.to_bits().wrapping_add(1f64.to_bits() - lowest);
    let power = f64::from((raised >> MANTISSA_BITS) as i32 - 1023);
    let mantissa = f64::from_bits((raised & ((1 << MANTISSA_BITS) - 1)) + lowest);
    // log m = 2 atanh((m - 1) / (m + 1))
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let ordinary = power * LN_2_HIGH + (ratio * polynomial(ratio * ratio, SERIES) + power * LN_2_LOW);
    let infinite = if x < 1.0 { f64::NEG_INFINITY } else { f64::INFINITY };
    let special = if x >= 0.0 { infinite } else { f64::NAN };
    if (f64::MIN_POSITIVE..=f64::MAX).contains(&x) { ordinary } else { special }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_log_agree_with_the_system() {
        let is_close = |ours: f64, exact: f64| (ours - exact).abs() <= 2.0 * f64::EPSILON * exact.abs();
        for step in -70_800..=70_900 {
            for x in [f64::from(step) / 100.0, f64::from(step) / 1e5] {
                assert!(is_close(exp(x), x.exp()), "exp({x})");
                assert!(is_close(log(x.exp()), x.exp().ln()), "log(exp({x}))");
            }
        }
    }

    #[test]
    fn the_ends_of_the_range_are_defined() {
        assert!(exp(f64::INFINITY).is_normal() && exp(f64::NEG_INFINITY).is_normal());
        assert_eq!([0.0, f64::INFINITY].map(log), [f64::NEG_INFINITY, f64::INFINITY]);
        assert!([exp(f64::NAN), log(f64::NAN), log(-1.0)].iter().all(|value| value.is_nan()));
    }
}

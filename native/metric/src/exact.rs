//! Sums of doubles that round nothing until they are read.

use serde::{Deserialize, Serialize};

const MANTISSA_BITS: u32 = 52;
/// The binary exponents that share one integer. A term then has 85 bits, so 2^42 of them fit.
const LIMB_EXPONENTS: u32 = 32;
/// Puts the numbers around 1 in the middle of a limb.
const EXPONENT_OFFSET: u32 = 16;
const FINITE_LIMBS: u8 = 65;
/// Three more limbs count the terms that are not finite.
const SPECIAL_VALUES: [f64; 3] = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
const LIMBS: usize = FINITE_LIMBS as usize + SPECIAL_VALUES.len();

/// A limb's number, and the value in that limb's units. Subnormal numbers count as zero.
#[inline(always)]
pub(crate) fn split(value: f64) -> (u8, i128) {
    let bits = value.to_bits();
    let exponent = (bits >> MANTISSA_BITS) as u32 & 0x7ff;
    if exponent == 0x7ff {
        return (FINITE_LIMBS + if value.is_nan() { 2 } else { u8::from(value < 0.0) }, 1);
    }
    let mantissa = (bits & ((1 << MANTISSA_BITS) - 1) | 1 << MANTISSA_BITS) as i64;
    let place = exponent + EXPONENT_OFFSET;
    let sign = 1 | bits as i64 >> 63;
    let factor = (sign * i64::from(exponent != 0)) << (place % LIMB_EXPONENTS);
    ((place / LIMB_EXPONENTS) as u8, i128::from(mantissa) * i128::from(factor))
}

/// The value of so many of a limb's units.
pub(crate) fn join(limb: u8, units: i128) -> f64 {
    if limb >= FINITE_LIMBS {
        return if units == 0 { 0.0 } else { SPECIAL_VALUES[usize::from(limb - FINITE_LIMBS)] };
    }
    // The smallest unit is below the range of doubles, so scale in two steps.
    let exponent = i32::from(limb) * LIMB_EXPONENTS as i32 - (EXPONENT_OFFSET + MANTISSA_BITS) as i32 - 1023;
    let power_of_two = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << MANTISSA_BITS);
    units as f64 * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}

/// A sum of up to 2^42 doubles that is the same in any order and any grouping.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExactSum {
    limbs: Vec<i128>,
}

impl Default for ExactSum {
    fn default() -> Self {
        ExactSum { limbs: vec![0; LIMBS] }
    }
}

impl ExactSum {
    #[inline(always)]
    pub fn add(&mut self, value: f64) {
        let (limb, units) = split(value);
        self.limbs[usize::from(limb)] += units;
    }

    pub(crate) fn add_ones(&mut self, count: usize) {
        let (limb, units) = split(1.0);
        self.limbs[usize::from(limb)] += units * count as i128;
    }

    pub fn merge(&mut self, other: &ExactSum) {
        self.limbs.iter_mut().zip(&other.limbs).for_each(|(units, other)| *units += other);
    }

    pub fn value(&self) -> f64 {
        let sum: f64 = (0..).zip(&self.limbs).map(|(limb, &units)| join(limb, units)).sum();
        canonical(sum)
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<Values: IntoIterator<Item = f64>>(values: Values) -> Self {
        let mut sum = ExactSum::default();
        values.into_iter().for_each(|value| sum.add(value));
        sum
    }
}

/// Machines differ in the sign of the NaN that they make.
pub(crate) fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(values: &[f64]) -> f64 {
        values.iter().copied().collect::<ExactSum>().value()
    }

    #[test]
    fn one_term_comes_back_unchanged() {
        let mut random = fastrand::Rng::with_seed(1);
        let values = (0..5000).map(|_| f64::from_bits(random.u64(..))).filter(|value| value.is_normal());
        for value in values.chain([0.0, f64::MAX, f64::MIN_POSITIVE, f64::INFINITY, f64::NEG_INFINITY]) {
            assert_eq!(sum(&[value]), value);
        }
    }

    #[test]
    fn small_terms_survive_large_ones() {
        assert_eq!(sum(&[1e300, 0.25, -1e300, 1e17, 1.0, -1e17]), 1.25);
        assert!(sum(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan() && sum(&[1.0, f64::NAN]).is_nan());
    }
}

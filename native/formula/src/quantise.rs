//! Turns a row's gradient and hessian into integers, so that their sums are exact in any order.

use crate::number::{Single, Word};

/// The largest quantised magnitudes that fit in 16 bits. Larger rows take a slower, exact path.
pub const MAX_PACKED_GRADIENT: f32 = 32767.0;
pub const MAX_PACKED_HESSIAN: f32 = 65535.0;

/// Scales both derivatives and rounds each up or down at random, without bias. The results are whole.
///
/// Rounding to nearest would erase the many tiny gradients of well-fitted rows. The noise is a hash
/// of `salt` and the derivatives themselves, so it does not depend on where a row is.
#[inline(always)]
pub fn quantise<T: Single>([gradient, hessian]: [T; 2], scales: [T; 2], salt: T::Bits) -> [T; 2] {
    let word = T::Bits::constant;
    let mut noise = ((gradient.bits() ^ salt) * word(0x9E37_79B1)) ^ hessian.bits();
    noise = (noise ^ (noise >> 16)) * word(0x85EB_CA6B);
    noise = (noise ^ (noise >> 15)) * word(0xC2B2_AE35);
    noise = noise ^ (noise >> 16);
    [dithered(gradient * scales[0], noise >> 16), dithered(hessian * scales[1], noise & word(0xFFFF))]
}

#[inline(always)]
fn dithered<T: Single>(value: T, noise: T::Bits) -> T {
    let threshold = (T::from_integer(noise) + T::constant(0.5)) * T::constant(1.0 / 65536.0);
    let below = value.floor();
    below + threshold.if_less(value - below, T::constant(1.0), T::constant(0.0))
}

#[cfg(test)]
mod tests {
    use std::num::Wrapping;

    use super::*;

    #[test]
    fn whole_values_are_kept() {
        for salt in 0..10_000 {
            assert_eq!(quantise([-3f32, 1.0], [4096.0, 32768.0], Wrapping(salt)), [-12288.0, 32768.0]);
        }
    }

    #[test]
    fn values_below_one_step_keep_their_sum() {
        let (mut exact, mut rounded) = ([0f64; 2], [0f64; 2]);
        for row in 0..1_000_000 {
            let derivatives = [-0.01 - row as f32 * 1e-8, 0.2 + row as f32 * 1e-7];
            let steps = quantise(derivatives, [1.0, 1.0], Wrapping(7));
            for plane in 0..2 {
                exact[plane] += f64::from(derivatives[plane]);
                rounded[plane] += f64::from(steps[plane]);
            }
        }
        assert!(
            (0..2).all(|plane| (rounded[plane] / exact[plane] - 1.0).abs() < 0.03),
            "{rounded:?} {exact:?}"
        );
    }
}

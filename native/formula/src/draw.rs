//! Random numbers that depend only on what they are drawn for.

use crate::number::{Single, Word};

/// Different keys never get the same number from one salt.
#[inline(always)]
pub fn draw<W: Word>(key: W, salt: W) -> W {
    let stir = |word: W, factor: u32| (word ^ (word >> 16)) * W::constant(factor);
    let word = stir(stir(stir(key ^ salt, 0x21F0_AAAD) + salt, 0x735A_2D97), 0x85EB_CA6B);
    word ^ (word >> 15)
}

/// Keeps a row with a chance of its gradient times `reach`, but at least `floor`, and divides it by that chance.
#[inline(always)]
pub fn sample_by_gradient<T: Single>(derivatives: [T; 2], number: T::Bits, reach: T, floor: T) -> [T; 2] {
    let chance = (derivatives[0].abs() * reach).at_least(floor).at_most(T::constant(1.0));
    let uniform = T::from_integer(number >> 8) * T::constant(1.0 / 16_777_216.0);
    derivatives.map(|derivative| uniform.if_less(chance, derivative / chance, T::constant(0.0)))
}

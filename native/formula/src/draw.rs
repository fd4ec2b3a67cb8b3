//! Random numbers that depend only on what they are drawn for.

use crate::number::Word;

/// Different keys never get the same number from one salt.
#[inline(always)]
pub fn draw<W: Word>(key: W, salt: W) -> W {
    let stir = |word: W, factor: u32| (word ^ (word >> 16)) * W::constant(factor);
    let word = stir(stir(stir(key ^ salt, 0x21F0_AAAD) + salt, 0x735A_2D97), 0x85EB_CA6B);
    word ^ (word >> 15)
}

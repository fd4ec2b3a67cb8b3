//! One feature's histogram in few bytes, without loss.
//!
//! Bins go eight at a time. A byte has a bit for each that is not empty. If any is, a second byte has the
//! bytes that a gradient and a hessian need there, and the pairs follow in those widths. So a worker with
//! fewer rows, or a deeper node, sends less.

use crate::histogram::Bin;

const RUN: usize = 8;
const WORD: usize = size_of::<u64>();
/// Whole words are written and read, so there is room for one beyond the last value.
const MAX_RUN_BYTES: usize = 2 + (2 * RUN + 1) * WORD;
/// Adding this leaves a whole number below 2^51 in the low bits, with no saturating cast.
const SHIFTER: f64 = (3u64 << 51) as f64;

/// Moves the sign to the lowest bit, so that small magnitudes are short.
#[inline(always)]
fn folded(sum: f64) -> u64 {
    let whole = (sum + SHIFTER).to_bits() as i64 - SHIFTER.to_bits() as i64;
    ((whole << 1) ^ (whole >> 63)) as u64
}

#[inline(always)]
fn unfolded(word: u64) -> f64 {
    ((word >> 1) as i64 ^ -((word & 1) as i64)) as f64
}

pub fn pack(bins: &[Bin], lane: usize, bytes: &mut Vec<u8>) {
    let mut end = bytes.len();
    bytes.resize(end + bins.len().div_ceil(RUN) * MAX_RUN_BYTES, 0);
    for run in bins.chunks(RUN) {
        let (mut pairs, mut filled, mut all) = ([[0; 2]; RUN], 0, [0; 2]);
        for (place, (pair, bin)) in pairs.iter_mut().zip(run).enumerate() {
            *pair = [folded(bin.gradient[lane]), folded(bin.hessian[lane])];
            filled |= u8::from(*pair != [0; 2]) << place;
            all = [all[0] | pair[0], all[1] | pair[1]];
        }
        let widths = all.map(|all| (u64::BITS - all.leading_zeros()).div_ceil(8) as usize);
        let out = &mut bytes[end..][..MAX_RUN_BYTES];
        (out[0], out[1]) = (filled, (widths[0] | widths[1] << 4) as u8);
        let mut used = 1 + usize::from(filled != 0);
        for pair in pairs {
            out[used..][..WORD].copy_from_slice(&pair[0].to_le_bytes());
            out[used + widths[0]..][..WORD].copy_from_slice(&pair[1].to_le_bytes());
            used += if pair == [0; 2] { 0 } else { widths[0] + widths[1] };
        }
        end += used;
    }
    bytes.truncate(end);
}

/// Adds what [`pack`] wrote to `bins`, and moves `bytes` past it. None if it is cut short.
pub fn add_packed(bytes: &mut &[u8], lane: usize, bins: &mut [Bin]) -> Option<()> {
    let mut padded = [0; MAX_RUN_BYTES];
    for run in bins.chunks_mut(RUN) {
        let input = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        let (mut filled, widths) = (input[0], [usize::from(input[1] & 7), usize::from(input[1] >> 4 & 7)]);
        let read = |at: usize, width: usize| {
            Some(unfolded(u64::from_le_bytes(*input[at..].first_chunk()?) & ((1 << (8 * width)) - 1)))
        };
        let mut used = 1 + usize::from(filled != 0);
        while filled != 0 {
            let bin = run.get_mut(filled.trailing_zeros() as usize)?;
            bin.gradient[lane] += read(used, widths[0])?;
            bin.hessian[lane] += read(used + widths[0], widths[1])?;
            (used, filled) = (used + widths[0] + widths[1], filled & (filled - 1));
        }
        bytes.split_off(..used)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;

    #[test]
    fn any_sums_come_back_and_short_input_is_refused() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (mut bins, lane, bits, empty_share) =
                (vec![Bin::zeroed(); rng.usize(1..40)], rng.usize(..8), rng.u32(..=50), rng.f64());
            for bin in &mut bins {
                if rng.f64() > empty_share {
                    bin.gradient[lane] = rng.i64(-1 << bits..=1 << bits) as f64;
                    bin.hessian[lane] = rng.i64(0..=1 << (50 - bits)) as f64;
                }
            }
            let (mut bytes, mut sums) = (Vec::new(), vec![Bin::zeroed(); bins.len()]);
            (0..2).for_each(|_| pack(&bins, lane, &mut bytes));
            let mut rest = &bytes[..];
            (0..2).for_each(|_| add_packed(&mut rest, 7 - lane, &mut sums).unwrap());
            assert!(rest.is_empty());
            for (sum, bin) in sums.iter().zip(&bins) {
                assert_eq!(
                    [sum.gradient[7 - lane], sum.hessian[7 - lane]],
                    [2.0 * bin.gradient[lane], 2.0 * bin.hessian[lane]]
                );
            }
            assert_eq!(add_packed(&mut &bytes[..bytes.len() / 2 - 1], lane, &mut sums), None);
        }
    }
}

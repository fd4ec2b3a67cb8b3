//! Tells whether two fits have the same rows. Checkpoints and data sets store it, so it must not change.

use super::{mix, sum_by_row};
use crate::binning::CODE_BLOCK;
use crate::error::Result;
use crate::memory::Budget;
use crate::raw::RawTable;
use crate::targets::Targets;
use crate::team::Team;

/// One multiplication of 32-bit halves, which vector units have.
#[inline(always)]
fn term(value: f64, key: u64) -> u64 {
    let bits = if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
    let half = |shift: u32| u64::from(((bits >> shift) as u32).wrapping_add((key >> shift) as u32));
    half(0) * half(32)
}

pub(crate) fn fingerprint(raw: &RawTable, targets: &Targets, team: &Team, budget: &Budget) -> Result<u64> {
    let key_of = |column: usize| mix(raw.features[column].into());
    let sums = sum_by_row(
        raw,
        budget,
        #[inline(always)]
        |column, piece, sums: &mut [u64]| {
            let (key, mut values) = (key_of(column), [0.0; CODE_BLOCK]);
            let absent = term(raw.absent, key);
            piece.read(0, &mut values[..sums.len()]);
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum = sum.wrapping_add(term(value, key).wrapping_sub(absent));
            }
        },
        |entry, sum| {
            let key = key_of(entry.column as usize);
            *sum = sum.wrapping_add(term(entry.value, key).wrapping_sub(term(raw.absent, key)));
        },
    )?;
    let validation = targets
        .validation_weights
        .as_deref()
        .unwrap_or_default()
        .iter()
        .map(|weight| u64::from(weight.to_bits()));
    let rows = sums.iter().zip(targets.digests()).zip(validation.chain(std::iter::repeat(0)));
    let rows = rows.map(|((&sum, digest), validation)| mix(mix(sum ^ validation) ^ digest));
    team.reduce(rows.fold(0, u64::wrapping_add), u64::wrapping_add)
}

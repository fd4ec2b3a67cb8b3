//! Hashes of rows that depend on neither their order nor the form in which they are held.
//!
//! A row's hash is a sum of one term for each feature, and the term of an absent value is zero. So a sparse
//! row costs its entries, and workers that hold different features can add their parts.

mod fingerprint;
mod row_keys;

use bytemuck::Pod;
use rayon::prelude::*;

pub(crate) use self::fingerprint::fingerprint;
pub use self::row_keys::{RowHash, row_keys};
use crate::binning::CODE_BLOCK;
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::raw::{Entry, Piece, RawTable};
use crate::vector::Instructions;

/// Makes every bit of the result depend on every bit of `value`, without collisions.
#[inline(always)]
pub fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ (value >> 31)
}

pub fn hash_bytes(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// Adds up each row's terms. `add_dense` takes a column and up to [`CODE_BLOCK`] of its rows.
fn sum_by_row<T: Pod + Send>(
    raw: &RawTable,
    budget: &Budget,
    add_dense: impl Fn(usize, Piece, &mut [T]) + Sync,
    add_entry: impl Fn(&Entry, &mut T),
) -> Result<Buffer<T>> {
    let (phase, instructions) = (Phase::Sketch, Instructions::detect());
    let mut sums: Buffer<T> = budget.zeroed(raw.rows(), phase, "a hash of each row")?;
    let mut unfilled = &mut *sums;
    raw.scan(&(0..raw.dense_columns()).collect::<Vec<_>>(), budget, phase, |slabs| {
        let mut tasks = Vec::new();
        for slab in slabs {
            tasks.push((slab, unfilled.split_off_mut(..slab.rows).expect("there is a sum for each row")));
        }
        tasks.into_par_iter().for_each(|(slab, sums)| {
            instructions.run(
                #[inline(always)]
                || {
                    for (column, piece) in slab.columns.iter().enumerate() {
                        for (start, sums) in (0..).step_by(CODE_BLOCK).zip(sums.chunks_mut(CODE_BLOCK)) {
                            add_dense(column, piece.slice(start..start + sums.len()), sums);
                        }
                    }
                },
            )
        });
        Ok(())
    })?;
    raw.scan_entries(budget, phase, |entries| {
        entries.iter().for_each(|entry| add_entry(entry, &mut sums[entry.row as usize]));
        Ok(())
    })?;
    Ok(sums)
}

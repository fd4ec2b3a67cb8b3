//! Computes each row's derivatives and rounds them to integers.

use std::num::Wrapping;

use bytemuck::Zeroable;
use emberwood_formula::{Loss, MAX_PACKED_GRADIENT, MAX_PACKED_HESSIAN, quantise, softmax_normaliser};
use emberwood_train::{Derive, ExponentCounts, Extra, Scales, Sums};
use rayon::prelude::*;

use crate::rows::CpuRows;

const BLOCK: usize = 1024;
/// Stands for a row that does not fit in 16 bits each. No packed gradient is this low.
pub const TOO_LARGE: u32 = 0x8000_0000;

/// One row's derivatives in coarse steps.
#[inline(always)]
pub fn coarse(derivatives: [f32; 2], scales: &Scales) -> [f32; 2] {
    quantise(derivatives, scales.coarse, Wrapping(scales.salt))
}

/// The signed gradient goes in the high half and the hessian in the low one.
#[inline(always)]
pub fn pack([gradient, hessian]: [f32; 2]) -> u32 {
    // Adding 1.5 * 2^23 leaves a small whole number in the low bits, without a saturating cast.
    let integer = |whole: f32| (whole + 12_582_912.0).to_bits() & 0xFFFF;
    let fits = (gradient.abs() <= MAX_PACKED_GRADIENT) & (hessian <= MAX_PACKED_HESSIAN);
    if fits { (integer(gradient) << 16) | integer(hessian) } else { TOO_LARGE }
}

impl CpuRows {
    pub(crate) fn fix_normalisers(&mut self) {
        let (rows, scores) = (self.layout.rows(), &*self.scores);
        self.normalisers.par_chunks_mut(BLOCK).with_min_len(4).enumerate().for_each(
            |(block, normalisers)| {
                self.instructions.run(
                    #[inline(always)]
                    || {
                        let start = block * BLOCK;
                        normalisers.copy_from_slice(&scores[start..][..normalisers.len()]);
                        for scores in scores.chunks_exact(rows).skip(1) {
                            for (normaliser, &score) in normalisers.iter_mut().zip(&scores[start..]) {
                                *normaliser = softmax_normaliser(*normaliser, score);
                            }
                        }
                    },
                )
            },
        );
    }

    pub(crate) fn compute_derivatives(&mut self, derive: Derive) -> ExponentCounts {
        let (rows, shard_rows) = (self.layout.rows(), self.shard_rows);
        let inputs = Inputs {
            derive,
            scores: if self.frozen_scores.is_empty() {
                &self.scores[derive.output * rows..][..rows]
            } else {
                &self.frozen_scores
            },
            labels: &self.labels[derive.label],
            weights: self.weights.as_deref(),
            extras: match derive.extra {
                Extra::Normaliser => Some(&self.normalisers),
                Extra::Label(column) => Some(&self.labels[column]),
                Extra::Constant(_) | Extra::ResidualScale => None,
            },
            constants: [derive.extra.constant(); BLOCK],
            keys: self.keys.as_deref(),
        };
        let [gradients, hessians] = &mut self.derivatives;
        let shards =
            gradients.par_chunks_mut(shard_rows).zip(hessians.par_chunks_mut(shard_rows)).enumerate();
        let counts = shards.map(|(shard, (gradients, hessians))| {
            self.instructions.run(
                #[inline(always)]
                || inputs.derive_shard(shard * shard_rows, gradients, hessians),
            )
        });
        counts.reduce(ExponentCounts::zeroed, ExponentCounts::merged)
    }

    pub(crate) fn pack_derivatives(&mut self) -> Sums {
        let ([gradients, hessians], scales) =
            (self.derivatives.each_ref().map(|values| &**values), self.scales);
        let blocks = self
            .packed
            .par_chunks_mut(BLOCK)
            .zip(gradients.par_chunks(BLOCK).zip(hessians.par_chunks(BLOCK)));
        let sums = blocks.with_min_len(4).map(|(packed, (gradients, hessians))| {
            self.instructions.run(
                #[inline(always)]
                || pack_block(gradients, hessians, &scales, packed),
            )
        });
        sums.reduce(Sums::default, |sum, more| sum + more)
    }
}

struct Inputs<'a> {
    derive: Derive,
    scores: &'a [f32],
    labels: &'a [f32],
    weights: Option<&'a [f32]>,
    extras: Option<&'a [f32]>,
    /// In place of those.
    constants: [f32; BLOCK],
    keys: Option<&'a [u32]>,
}

impl Inputs<'_> {
    #[inline(always)]
    fn derive_shard(&self, first_row: usize, gradients: &mut [f32], hessians: &mut [f32]) -> ExponentCounts {
        let mut counters = [ExponentCounter::new(), ExponentCounter::new()];
        for (block, (gradients, hessians)) in
            gradients.chunks_mut(BLOCK).zip(hessians.chunks_mut(BLOCK)).enumerate()
        {
            let start = first_row + block * BLOCK;
            if let Some(loss) = self.derive.loss {
                loss.specialise(
                    #[inline(always)]
                    |loss| self.derive(loss, start, gradients, hessians),
                );
            }
            if let Some(keys) = self.keys {
                for ((gradient, hessian), &key) in
                    gradients.iter_mut().zip(&mut *hessians).zip(&keys[start..])
                {
                    [*gradient, *hessian] = self.derive.sample.apply([*gradient, *hessian], key);
                }
            }
            counters[0].add(gradients);
            counters[1].add(hessians);
        }
        ExponentCounts(counters.map(ExponentCounter::totals))
    }

    #[inline(always)]
    fn derive(&self, loss: Loss, start: usize, gradients: &mut [f32], hessians: &mut [f32]) {
        const ONES: &[f32] = &[1.0; BLOCK];
        let rows = gradients.len();
        let (scores, labels, hessians) =
            (&self.scores[start..][..rows], &self.labels[start..][..rows], &mut hessians[..rows]);
        let weights = &self.weights.map_or(ONES, |weights| &weights[start..])[..rows];
        let extras = &self.extras.map_or(&self.constants[..], |extras| &extras[start..])[..rows];
        for row in 0..rows {
            let found =
                loss.derivatives(scores[row], labels[row], weights[row], self.derive.parameter, extras[row]);
            // A row that is only scored may have overflowed, and infinity times zero is no number.
            [gradients[row], hessians[row]] = if weights[row] == 0.0 { [0.0; 2] } else { found };
        }
    }
}

/// Neighbours tend to share an exponent. Taking turns among tables keeps them from waiting on each other.
struct ExponentCounter([[u32; 256]; 4]);

impl ExponentCounter {
    fn new() -> Self {
        ExponentCounter([[0; 256]; 4])
    }

    #[inline(always)]
    fn add(&mut self, values: &[f32]) {
        let (runs, rest) = values.as_chunks::<4>();
        let mut add_run = |run: &[f32]| {
            self.0
                .iter_mut()
                .zip(run)
                .for_each(|(table, &value)| table[usize::from(ExponentCounts::exponent(value))] += 1);
        };
        runs.iter().for_each(|run| add_run(run));
        add_run(rest);
    }

    fn totals(self) -> [u64; 256] {
        std::array::from_fn(|exponent| self.0.iter().map(|table| u64::from(table[exponent])).sum())
    }
}

#[inline(always)]
fn pack_block(gradients: &[f32], hessians: &[f32], scales: &Scales, packed: &mut [u32]) -> Sums {
    let (mut gradient_sum, mut hessian_sum, mut too_large) = (0i32, 0u32, 0u32);
    for ((packed, &gradient), &hessian) in packed.iter_mut().zip(gradients).zip(hessians) {
        *packed = pack(coarse([gradient, hessian], scales));
        let small = if *packed == TOO_LARGE { 0 } else { *packed };
        gradient_sum += small as i32 >> 16;
        hessian_sum += small & 0xFFFF;
        too_large += u32::from(*packed == TOO_LARGE);
    }
    let mut sums = Sums { gradient: gradient_sum.into(), hessian: hessian_sum.into() };
    for row in (0..packed.len()).filter(|&row| packed[row] == TOO_LARGE).take(too_large as usize) {
        let [gradient, hessian] = coarse([gradients[row], hessians[row]], scales);
        sums += Sums { gradient: gradient as i64, hessian: hessian as i64 };
    }
    sums
}

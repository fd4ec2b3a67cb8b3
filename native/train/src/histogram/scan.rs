//! Finds the best split in a group's histogram. The lanes are features, so running sums need no shuffles.

use bytemuck::Zeroable;
use emberwood_data::{Group, LANES};
use emberwood_formula::{Penalties, split_score};

use super::Bin;
use crate::device::{Split, Sums, Target};

/// Replaces `best` if the group has a better split.
#[inline(always)]
pub fn scan(
    group: &Group,
    bins: &[Bin],
    target: &Target,
    penalties: Penalties<f64>,
    best: &mut Option<Split>,
) {
    let total = target.sums.to_f64();
    // Most sparse features have too few entries in a node to make a child of.
    let has_child = |lane: usize| {
        total[1] - bins[usize::from(group.absent_codes[lane])].hessian[lane] >= penalties.min_child_hessian
    };
    let is_open =
        |lane: usize| (!group.is_sparse() || has_child(lane)) && target.features.allows(group.features[lane]);
    if total[1] < 2.0 * penalties.min_child_hessian || !(0..group.lanes).any(is_open) {
        return;
    }
    let missing = &bins[0];
    let saw_missing = |lane: usize| missing.gradient[lane] != 0.0 || missing.hessian[lane] != 0.0;
    for missing_goes_left in [true, false] {
        // Without missing rows, the two directions score alike.
        if !missing_goes_left && !(0..group.lanes).any(saw_missing) {
            break;
        }
        let first = usize::from(!missing_goes_left);
        let (scores, positions) = best_in_each_lane(&bins[first..], total, penalties);
        for (lane, &feature) in group.features[..group.lanes].iter().enumerate() {
            let (score, bin) = (scores[lane], first + positions[lane] as usize);
            let mut split = Split {
                score,
                feature,
                bin: bin as u32,
                missing_goes_left,
                saw_missing: saw_missing(lane),
                left: Sums::default(),
            };
            if score > 0.0 && best.as_ref().is_none_or(|best| split.rank() > best.rank()) && is_open(lane) {
                let sum = |plane: fn(&Bin) -> &[f64; LANES]| {
                    bins[first..=bin].iter().map(|bin| plane(bin)[lane] as i64).sum()
                };
                split.left = Sums { gradient: sum(|bin| &bin.gradient), hessian: sum(|bin| &bin.hessian) };
                *best = Some(split);
            }
        }
    }
}

/// Each lane's highest score, and the first position that has it.
#[inline(always)]
fn best_in_each_lane(
    bins: &[Bin],
    total: [f64; 2],
    penalties: Penalties<f64>,
) -> ([f64; LANES], [f64; LANES]) {
    let (mut left, mut scores, mut positions) = (Bin::zeroed(), [0.0; LANES], [0.0; LANES]);
    let mut position = 0.0;
    for bin in bins {
        left.combine(bin, |sum, more| sum + more);
        for lane in 0..LANES {
            let score = split_score([left.gradient[lane], left.hessian[lane]], total, penalties);
            positions[lane] = if score > scores[lane] { position } else { positions[lane] };
            scores[lane] = if score > scores[lane] { score } else { scores[lane] };
        }
        position += 1.0;
    }
    (scores, positions)
}

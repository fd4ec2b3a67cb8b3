//! Finds the best split of a categorical feature.
//!
//! Its categories are ordered by their leaf weight. Some of them from one end of that order go right, and all
//! other values left, rare and unseen ones included.

use emberwood_data::FIRST_CATEGORY_CODE;

use super::Bin;
use crate::device::{MAX_LISTED, MIN_SMOOTHED_CATEGORIES, Scoring, Smoothing, Split, Sums, Target};

pub fn scan_categories(
    bins: &[Bin],
    lane: usize,
    feature: u32,
    target: &Target,
    mut scoring: Scoring,
) -> Option<Split> {
    let codes = FIRST_CATEGORY_CODE as usize..bins.len();
    let smoothing =
        if codes.len() < MIN_SMOOTHED_CATEGORIES as usize { Smoothing::default() } else { scoring.smoothing };
    let (penalties, order_l2) = (scoring.penalties, scoring.penalties.l2 + smoothing.order_l2);
    scoring.penalties.l2 += smoothing.score_l2;
    scoring.penalties.min_child_hessian = penalties.min_child_hessian.max(smoothing.min_child_hessian);
    let sums = |code: usize| Sums {
        gradient: bins[code].gradient[lane] as i64,
        hessian: bins[code].hessian[lane] as i64,
    };
    let present = codes.filter(|&code| bins[code].hessian[lane] > smoothing.min_category_hessian);
    let ratio = |code: usize| bins[code].gradient[lane] / (bins[code].hessian[lane] + order_l2);
    let mut order: Vec<(f64, u16)> = present.map(|code| (ratio(code), code as u16)).collect();
    let (missing, listed, mut best): (_, _, Option<Split>) =
        (sums(0), order.len().min(scoring.max_listed), None);
    for (end, sign) in [1.0, -1.0].into_iter().enumerate().filter(|_| listed > 0) {
        // The highest ratios first and then the lowest, with ties going to the lowest code at both ends.
        let by_ratio = |one: &(f64, u16), other: &(f64, u16)| {
            (sign * other.0 + 0.0).total_cmp(&(sign * one.0 + 0.0)).then(one.1.cmp(&other.1))
        };
        order.select_nth_unstable_by(listed - 1, by_ratio);
        order[..listed].sort_unstable_by(by_ratio);
        let mut rest = target.sums;
        for (place, &(_, code)) in order[..listed].iter().enumerate() {
            rest = rest - sums(code.into());
            for (left, missing_goes_left) in [(rest, true), (rest - missing, false)] {
                let score = scoring.score(left.to_f64(), target, 0.0);
                if score > best.as_ref().map_or(0.0, |best| best.score) {
                    let mut categories: Vec<u16> = order[..=place].iter().map(|&(_, code)| code).collect();
                    categories.sort_unstable();
                    let (bin, saw_missing) = ((end * MAX_LISTED + place) as u32, missing != Sums::default());
                    best =
                        Some(Split { score, feature, bin, missing_goes_left, saw_missing, left, categories });
                }
            }
        }
    }
    best
}

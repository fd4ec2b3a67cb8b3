//! Metrics of a ranking. Rows with equal scores count as their mean over every order.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

use emberwood_formula::double::{exp, log};

use crate::pointwise::Block;
use crate::scored::weight_of;
use crate::tally::Tally;

/// How many of a query's best rows count, unless the user says otherwise.
pub(crate) const DEFAULT_TOP: usize = 32;
pub(crate) const MAX_EXPONENTIAL_LABEL: f64 = 31.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RankMeasure {
    Ndcg,
    /// This and precision take any label above 0 as relevant.
    Map,
    Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ranking {
    pub measure: RankMeasure,
    pub top: usize,
    /// Whether a query with nothing relevant scores 0 rather than 1.
    pub is_strict: bool,
    pub exponential_gain: bool,
}

#[inline]
pub(crate) fn gain(label: f64, is_exponential: bool) -> f64 {
    if !is_exponential {
        label
    } else if label <= MAX_EXPONENTIAL_LABEL && label == f64::from(label as u8) {
        ((1u64 << label as u8) - 1) as f64
    } else {
        exp(label * LN_2) - 1.0
    }
}

/// The best rank is 0.
#[inline]
pub(crate) fn discount(rank: usize) -> f64 {
    fn compute(rank: usize) -> f64 {
        LN_2 / log(rank as f64 + 2.0)
    }
    static FIRST: LazyLock<[f64; 256]> = LazyLock::new(|| std::array::from_fn(compute));
    FIRST.get(rank).copied().unwrap_or_else(|| compute(rank))
}

/// The discounted gain of the best possible order. `gains` is reordered.
pub(crate) fn ideal_gain(gains: &mut [f64], top: usize) -> f64 {
    gains.sort_unstable_by(|a, b| b.total_cmp(a));
    gains.iter().take(top).enumerate().map(|(rank, gain)| gain * discount(rank)).sum()
}

/// An integer that falls as the value rises, and is the same for both zeros.
#[inline(always)]
pub(crate) fn descending_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (!(bits as i64 >> 63) as u64 >> 1)
}

impl Ranking {
    pub fn tally(&self, block: &Block) -> Tally {
        let (queries, margins, labels) = (block.scored.queries, block.margins(0), block.labels(0));
        assert!(
            queries.first() == Some(&0) && queries.last() == Some(&block.rows),
            "queries cover the block"
        );
        let (mut tally, mut ranked, mut gains) = (Tally::default(), Vec::new(), Vec::new());
        for query in queries.windows(2) {
            let mut weight = 0f64;
            ranked.clear();
            for row in (query[0]..query[1]).filter(|&row| weight_of(block.scored.weights, row) != 0.0) {
                weight = weight.max(weight_of(block.scored.weights, row));
                ranked.push((descending_key(margins[row]), self.gain(labels[row])));
            }
            if !ranked.is_empty() {
                ranked.sort_unstable_by_key(|row| row.0);
                tally.total.add(weight * self.score(&mut ranked, &mut gains));
                tally.weight.add(weight);
            }
        }
        tally
    }

    fn gain(&self, label: f64) -> f64 {
        match self.measure {
            RankMeasure::Ndcg => gain(label, self.exponential_gain),
            RankMeasure::Map | RankMeasure::Precision => f64::from(label > 0.0),
        }
    }

    /// One query's score, from its rows' keys and gains in order. `gains` is room to work in.
    fn score(&self, ranked: &mut [(u64, f64)], gains: &mut Vec<f64>) -> f64 {
        let (mut total, mut start, mut gain_above) = (0.0, 0, 0.0);
        for tied in ranked.chunk_by_mut(|a, b| a.0 == b.0) {
            if start >= self.top {
                break;
            }
            tied.sort_unstable_by_key(|row| row.1.to_bits());
            let (count, gain) = (tied.len() as f64, tied.iter().map(|row| row.1).sum::<f64>());
            // Given that one tied row is relevant, the chance that another is.
            let also_relevant = (gain - 1.0) / (count - 1.0).max(1.0);
            let worth = |rank: usize| match self.measure {
                RankMeasure::Ndcg => discount(rank),
                RankMeasure::Map => {
                    (gain_above + 1.0 + (rank - start) as f64 * also_relevant) / (rank + 1) as f64
                }
                RankMeasure::Precision => 1.0,
            };
            total += gain / count * (start..self.top.min(start + tied.len())).map(worth).sum::<f64>();
            (start, gain_above) = (start + tied.len(), gain_above + gain);
        }
        gains.clear();
        gains.extend(ranked.iter().map(|row| row.1).filter(|&gain| gain > 0.0));
        let best = match self.measure {
            RankMeasure::Ndcg => ideal_gain(gains, self.top),
            RankMeasure::Map => gains.len().min(self.top) as f64,
            RankMeasure::Precision => ranked.len().min(self.top) as f64,
        };
        if best > 0.0 { total / best } else { f64::from(!self.is_strict) }
    }
}

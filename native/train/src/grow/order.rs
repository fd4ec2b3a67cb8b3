//! Which nodes are split, and in what order.
//!
//! A tree is defined by splitting one node at a time: the oldest, or the one that gains most. A pass over the
//! rows for each would be slow, so nodes that are likely to come soon are split with it. A guess that the
//! strict order never reaches is left out of the tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Bud;
use crate::device::TreeBounds;
use crate::params::Params;

/// A tree stops growing here, whatever its depth.
const MAX_LEAVES: usize = 1 << 17;
/// Below this many rows, building both children costs less than storing the parent's histogram.
pub(super) const MIN_ROWS_TO_KEEP: usize = 256;

impl TreeBounds {
    pub fn new(params: &Params, rows: usize) -> TreeBounds {
        let full = |depth: u32| 1usize.checked_shl(depth).unwrap_or(usize::MAX);
        let possible = full(params.max_depth).min(rows);
        let leaves = possible.min(params.max_leaves.unwrap_or(MAX_LEAVES)).min(MAX_LEAVES);
        let explored = if params.is_leafwise { possible.min(2 * leaves) } else { leaves };
        TreeBounds {
            leaves,
            nodes: 2 * explored - 1,
            jobs: full(params.max_depth - 1).min(leaves),
            // The last level that is searched has no use for its histograms.
            histograms: params
                .max_depth
                .checked_sub(2)
                .map_or(0, full)
                .min(rows / MIN_ROWS_TO_KEEP)
                .min(leaves),
        }
    }
}

#[derive(Default)]
pub(super) struct Order {
    /// The nodes that have been split and are in the tree. It is final once nothing is wanted.
    pub confirmed: Vec<u32>,
    /// The nodes to split next, each with whether its children could be split in turn.
    pub wanted: Vec<(u32, bool)>,
}

/// Follows the strict order as far as it is known, and then as if the unknown children had nothing to offer.
pub(super) fn order(buds: &[Bud], bounds: TreeBounds, is_leafwise: bool) -> Order {
    let (mut order, mut waiting, mut age) = (Order::default(), BinaryHeap::new(), 0);
    let mut offer = |node: u32, waiting: &mut BinaryHeap<_>| {
        age += 1;
        let gain = buds[node as usize]
            .split
            .as_ref()
            .map(|accepted| if is_leafwise { accepted.gain.to_bits() } else { 0 });
        waiting.extend(gain.map(|gain| (gain, Reverse(age), node)));
    };
    offer(0, &mut waiting);
    let splits = bounds.leaves - 1;
    for turn in 0..splits {
        let Some((.., node)) = waiting.pop() else { break };
        if let Some(left) = buds[node as usize].left {
            order.confirmed.extend(order.wanted.is_empty().then_some(node));
            [left, left + 1].into_iter().for_each(|child| offer(child, &mut waiting));
            continue;
        }
        // Guesses must leave room for every split that the strict order may still ask for. The later half of
        // its turns mostly go to children that are not yet known.
        let undecided = splits - order.confirmed.len();
        let is_cramped = buds.len() + 2 * (order.wanted.len() + undecided) > bounds.nodes
            && bounds.nodes >= 4 * bounds.leaves - 1;
        if is_leafwise && !order.wanted.is_empty() && (is_cramped || 2 * (splits - turn) <= undecided) {
            break;
        }
        order.wanted.push((node, turn + 1 < splits));
    }
    order
}

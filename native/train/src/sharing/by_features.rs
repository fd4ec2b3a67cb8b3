//! Routes rows when only one worker has the codes of each split. It tells the others, in a bit for each row.

use emberwood_data::{Error, Result, Team};
use rayon::prelude::*;

use super::Growth;
use crate::device::Rows;
use crate::route::Routes;

/// Bytes of bits that a thread takes at a time.
const RUN_BYTES: usize = 4096;

/// `own` are those of the splits whose features this worker has.
pub(super) fn route(rows: &mut dyn Rows, own: &Routes, growth: &Growth, team: &Team) -> Result<()> {
    let mut is_right_child = vec![0u8; growth.nodes];
    own.splits.iter().for_each(|route| is_right_child[route.left as usize + 1] = 1);
    // Where a row goes if its bit is clear, and whether a set bit sends it one further.
    let mut steps: Vec<(u32, u8)> = (0..growth.nodes as u32).map(|node| (node, 0)).collect();
    growth.branches.iter().for_each(|&(node, branch)| steps[node as usize] = (branch.left, 1));

    rows.route(own)?;
    rows.edit_nodes(&mut |nodes| {
        let bits_of = |eight: &[u32]| {
            eight.iter().rev().fold(0, |bits, &node| bits << 1 | is_right_child[node as usize])
        };
        let told = if own.splits.is_empty() { &[] } else { &*nodes };
        let heard = team.gather_bytes(told.par_chunks(8).with_min_len(RUN_BYTES).map(bits_of).collect())?;
        let mut went_right = vec![0; nodes.len().div_ceil(8)];
        for bits in heard.iter().filter(|bits| !bits.is_empty()) {
            if bits.len() != went_right.len() {
                return Err(Error::garbled());
            }
            went_right.iter_mut().zip(bits).for_each(|(all, more)| *all |= more);
        }
        nodes.par_chunks_mut(8).zip(went_right).with_min_len(RUN_BYTES).for_each(|(eight, bits)| {
            for (place, node) in eight.iter_mut().enumerate() {
                let (next, is_split) = steps[*node as usize];
                *node = next + u32::from(bits >> place & is_split);
            }
        });
        Ok(())
    })
}

//! Brings rows' scores to the host, a block at a time, beside their labels.

use std::ops::Range;

use emberwood_data::{Result, Targets};
use emberwood_metric::Scored;
use emberwood_model::Objective;

use crate::device::Rows;
use crate::objective::{Setup, time_bounds};

const BLOCK_VALUES: usize = 1 << 15;

pub(crate) struct Block {
    pub rows: Range<usize>,
    scores: Vec<f32>,
}

impl Block {
    /// Reads the blocks of the first `count` rows in turn.
    pub fn read(rows: &mut dyn Rows, count: usize, outputs: usize) -> impl Iterator<Item = Result<Block>> {
        let block_rows = BLOCK_VALUES.div_ceil(outputs).max(256);
        (0..count).step_by(block_rows).map(move |start| {
            let range = start..count.min(start + block_rows);
            let mut scores = vec![0.0; outputs * range.len()];
            let mut columns = scores.chunks_mut(range.len()).enumerate();
            columns.try_for_each(|(output, scores)| rows.read_scores(output, start, scores))?;
            Ok(Block { rows: range, scores })
        })
    }

    /// Shows `visit` the margins and labels in the user's own units, without weights.
    pub fn with_scored<T>(&self, setup: &Setup, targets: &Targets, visit: impl FnOnce(Scored) -> T) -> T {
        let mut margins = Vec::with_capacity(self.scores.len());
        for (scores, output) in self.scores.chunks(self.rows.len()).zip(&setup.outputs) {
            margins.extend(scores.iter().map(|&score| f64::from(score) + output.label_offset));
        }
        let mut labels = Vec::new();
        if setup.header.objective == Objective::Aft {
            (0..2).for_each(|bound| {
                labels.extend(self.rows.clone().map(|row| time_bounds(targets, row)[bound]))
            });
        } else {
            for (column, offset) in targets.labels.iter().zip(&targets.label_offsets) {
                labels.extend(column[self.rows.clone()].iter().map(|&label| f64::from(label) + offset));
            }
        }
        visit(Scored { margins: &margins, labels: &labels, weights: None, queries: &[] })
    }
}

/// Shows `visit` only the rows that have weight, so that each is measured in one role rather than in both.
pub(crate) fn with_weighted_rows<T>(scored: Scored, weights: &[f32], visit: impl FnOnce(Scored) -> T) -> T {
    let kept: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] != 0.0).collect();
    let pick = |columns: &[f64]| {
        let mut picked = Vec::new();
        columns.chunks(weights.len()).for_each(|column| picked.extend(kept.iter().map(|&row| column[row])));
        picked
    };
    let weights: Vec<f32> = kept.iter().map(|&row| weights[row]).collect();
    let weights = Some(weights.as_slice()).filter(|weights| weights.iter().any(|&weight| weight != 1.0));
    visit(Scored { margins: &pick(scored.margins), labels: &pick(scored.labels), weights, ..scored })
}

//! Cox's derivatives, which depend on all the rows that are still at risk, on any worker.

use emberwood_data::{Budget, Buffer, Lease, Phase, Result, Targets, Team};
use emberwood_metric::CoxSums;
use rayon::prelude::*;

const BLOCK_ROWS: usize = 1 << 16;
/// A time's sums are held here, in a message and in their merged form.
const BYTES_PER_TIME: usize = 256;

pub(crate) struct RiskSets {
    /// For each row, how many distinct event times are at or before its own.
    times: Buffer<u32>,
    team: Team,
    _sums: Lease,
}

impl RiskSets {
    /// `team` is the workers that hold other rows.
    pub fn new(targets: &Targets, team: &Team, budget: &Budget) -> Result<RiskSets> {
        let distinct = |mut times: Vec<f32>| {
            times.par_sort_unstable_by(f32::total_cmp);
            times.dedup();
            times
        };
        let events = targets
            .weighted(0)
            .filter(|&(label, weight)| label > 0.0 && weight > 0.0)
            .map(|(label, _)| label);
        let events = distinct(team.gather(distinct(events.collect()))?.concat());
        let mut times: Buffer<u32> = budget.zeroed(targets.rows(), Phase::Setup, "survival times")?;
        times
            .par_iter_mut()
            .zip(&*targets.labels[0])
            .for_each(|(time, label)| *time = events.partition_point(|&event| event <= label.abs()) as u32);
        Ok(RiskSets {
            times,
            team: team.clone(),
            _sums: budget.lease(events.len() * BYTES_PER_TIME, Phase::Setup, "survival times")?,
        })
    }

    /// `gradients` holds the scores on entry.
    pub fn derive(&self, targets: &Targets, [gradients, hessians]: [&mut [f32]; 2]) -> Result<()> {
        let (times, labels, weights) = (&*self.times, &*targets.labels[0], targets.weights.as_deref());
        let merged = |mut sums: CoxSums, more: CoxSums| {
            sums.merge(&more);
            sums
        };
        let blocks = gradients.par_chunks(BLOCK_ROWS).enumerate().map(|(block, scores)| {
            let rows = block * BLOCK_ROWS..block * BLOCK_ROWS + scores.len();
            let is_event: Vec<bool> = labels[rows.clone()].iter().map(|&label| label > 0.0).collect();
            CoxSums::of(&times[rows.clone()], &is_event, scores, weights.map(|weights| &weights[rows]))
        });
        let hazards = self.team.reduce(blocks.reduce(CoxSums::default, merged), merged)?.hazards();
        gradients.par_iter_mut().zip(hessians).enumerate().with_min_len(BLOCK_ROWS / 16).for_each(
            |(row, (gradient, hessian))| {
                [*gradient, *hessian] = hazards.derivatives(
                    times[row],
                    labels[row] > 0.0,
                    *gradient,
                    weights.map_or(1.0, |weights| weights[row]),
                );
            },
        );
        Ok(())
    }
}

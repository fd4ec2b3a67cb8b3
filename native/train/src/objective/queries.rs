//! Brings each query's rows together, wherever they are held.
//!
//! Rows stay where they are. Each query has an owner, chosen by its hash, that gets its rows' scores in every
//! round and sends their derivatives back.

use bytemuck::{Pod, Zeroable};
use emberwood_data::{Budget, Buffer, Error, Lease, Phase, Result, Targets, Team, mix};
use emberwood_metric::{RankKind, RankSettings, Scored, rank_derivatives};
use rayon::prelude::*;

/// What an owner holds for a row, with its copies on their way between workers.
const BYTES_PER_ROW: usize = 72;
/// With the row's group and its owner.
pub const QUERY_BYTES_PER_ROW: usize = BYTES_PER_ROW + size_of::<u64>() + size_of::<u16>();
const QUERIES_PER_TASK: usize = 64;
const PURPOSE: &str = "ranking's queries";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Member {
    group: u64,
    key: u64,
    label: f32,
    /// In training and in validation.
    weights: [f32; 2],
    padding: u32,
}

pub(crate) struct Queries {
    team: Team,
    /// The owner of each row here.
    owners: Buffer<u16>,
    /// How many rows each worker sends.
    senders: Vec<usize>,
    /// The rest is in the order of the queries: where each row is among those that arrive, and its targets.
    arrivals: Vec<u32>,
    labels: Vec<f32>,
    keys: Vec<u64>,
    weights: [Vec<f32>; 2],
    /// Each query's first row, and then the row count.
    starts: Vec<usize>,
    _lease: Lease,
}

impl Queries {
    /// `team` is the workers that hold other rows, and `keys` break ties in score.
    pub fn new(
        targets: &Targets,
        groups: &[u64],
        keys: &[u64],
        team: &Team,
        budget: &Budget,
    ) -> Result<Queries> {
        let mut owners: Buffer<u16> = budget.zeroed(groups.len(), Phase::Setup, PURPOSE)?;
        owners
            .iter_mut()
            .zip(groups)
            .for_each(|(owner, &group)| *owner = (mix(group) % team.size() as u64) as u16);
        let validation = |row: usize| targets.validation_weights.as_ref().map_or(0.0, |weights| weights[row]);
        let members = targets.weighted(0).enumerate().map(|(row, (label, weight))| Member {
            group: groups[row],
            key: keys[row],
            label,
            weights: [weight, validation(row)],
            padding: 0,
        });
        let (members, senders) = to_owners(members, &owners, team)?;
        let _lease = budget.lease(members.len().max(groups.len()) * BYTES_PER_ROW, Phase::Setup, PURPOSE)?;

        // A query's training rows, its validation rows and its rows of no weight are ranked apart.
        let query = |&arrival: &u32| {
            (members[arrival as usize].group, members[arrival as usize].weights.map(|weight| weight > 0.0))
        };
        let mut arrivals: Vec<u32> = (0..members.len() as u32).collect();
        arrivals.par_sort_by_key(query);
        let ends = arrivals.chunk_by(|one, other| query(one) == query(other)).scan(0, |end, rows| {
            *end += rows.len();
            Some(*end)
        });
        let ordered = || arrivals.iter().map(|&arrival| &members[arrival as usize]);
        Ok(Queries {
            team: team.clone(),
            owners,
            senders,
            labels: ordered().map(|member| member.label).collect(),
            keys: ordered().map(|member| member.key).collect(),
            weights: [0, 1].map(|role| ordered().map(|member| member.weights[role]).collect()),
            starts: [0].into_iter().chain(ends).collect(),
            arrivals,
            _lease,
        })
    }

    /// The scores of the queries that this worker owns, given those of the rows that it holds.
    pub fn collect(&self, scores: &[f32]) -> Result<Vec<f32>> {
        let (arrived, senders) = to_owners(scores.iter().copied(), &self.owners, &self.team)?;
        if senders != self.senders {
            return Err(Error::garbled());
        }
        Ok(self.arrivals.iter().map(|&arrival| arrived[arrival as usize]).collect())
    }

    /// `gradients` holds the scores on entry.
    pub fn derive(
        &self,
        kind: RankKind,
        settings: RankSettings,
        [gradients, hessians]: [&mut [f32]; 2],
    ) -> Result<()> {
        let scores = self.collect(gradients)?;
        let tasks = self.tasks().map(|starts| {
            let (first, rows) = (starts[0], starts[starts.len() - 1] - starts[0]);
            let [mut gradients, mut hessians] = [(); 2].map(|()| vec![0.0; rows]);
            for ends in starts.windows(2).filter(|ends| self.weights[0][ends[0]] > 0.0) {
                let (query, own) = (ends[0]..ends[1], ends[0] - first..ends[1] - first);
                let weight = self.weights[0][query.clone()].iter().copied().fold(0.0, f32::max);
                let (scores, labels, keys) =
                    (&scores[query.clone()], &self.labels[query.clone()], &self.keys[query]);
                rank_derivatives(
                    kind,
                    settings,
                    scores,
                    labels,
                    keys,
                    weight,
                    &mut gradients[own.clone()],
                    &mut hessians[own],
                );
            }
            (gradients, hessians)
        });
        let mut answers = vec![[0.0; 2]; scores.len()];
        let found = tasks
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(|(gradients, hessians)| gradients.into_iter().zip(hessians));
        found.zip(&self.arrivals).for_each(|(pair, &arrival)| answers[arrival as usize] = pair.into());

        let mut rest: &[[f32; 2]] = &answers;
        let outgoing = self
            .senders
            .iter()
            .map(|&rows| bytemuck::cast_slice(rest.split_off(..rows).expect("the senders add up")).to_vec());
        let incoming = self.team.scatter(outgoing.collect())?;
        let mut pairs: Vec<_> =
            incoming.iter().map(|bytes| bytes.chunks_exact(size_of::<[f32; 2]>())).collect();
        for ((gradient, hessian), &owner) in gradients.iter_mut().zip(hessians).zip(&*self.owners) {
            [*gradient, *hessian] =
                bytemuck::pod_read_unaligned(pairs[usize::from(owner)].next().ok_or_else(Error::garbled)?);
        }
        Ok(())
    }

    /// Shows `visit` blocks of whole queries, with their weights in training or in validation.
    pub fn visit<T: Send>(&self, scores: &[f32], role: usize, visit: impl Fn(&Scored) -> T + Sync) -> Vec<T> {
        let tasks = self.tasks().map(|starts| {
            let rows = starts[0]..starts[starts.len() - 1];
            let widened =
                |values: &[f32]| values[rows.clone()].iter().copied().map(f64::from).collect::<Vec<_>>();
            let queries: Vec<usize> = starts.iter().map(|start| start - rows.start).collect();
            visit(&Scored {
                margins: &widened(scores),
                labels: &widened(&self.labels),
                weights: Some(&self.weights[role][rows.clone()]),
                queries: &queries,
            })
        });
        tasks.collect()
    }

    /// Runs of queries, each as their starts and the last one's end.
    fn tasks(&self) -> impl IndexedParallelIterator<Item = &[usize]> {
        let queries = self.starts.len() - 1;
        (0..queries)
            .into_par_iter()
            .step_by(QUERIES_PER_TASK)
            .map(move |first| &self.starts[first..=queries.min(first + QUERIES_PER_TASK)])
    }
}

/// Sends each row's value to its owner. Returns those that arrive here, and how many each worker sent.
fn to_owners<T: Pod>(
    values: impl Iterator<Item = T>,
    owners: &[u16],
    team: &Team,
) -> Result<(Vec<T>, Vec<usize>)> {
    let mut outgoing = vec![Vec::new(); team.size()];
    values.zip(owners).for_each(|(value, &owner)| {
        outgoing[usize::from(owner)].extend_from_slice(bytemuck::bytes_of(&value))
    });
    let incoming = team.scatter(outgoing)?;
    let values = incoming
        .iter()
        .flat_map(|bytes| bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned));
    Ok((values.collect(), incoming.iter().map(|bytes| bytes.len() / size_of::<T>()).collect()))
}

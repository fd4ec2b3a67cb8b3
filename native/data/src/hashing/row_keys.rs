//! The key that decides in which trees a row is sampled, and breaks ties between rows.
//!
//! It comes from the row's codes and targets, and from its number among the rows that share those. They are
//! numbered by the scores that a starting model gave them, and beyond that they are interchangeable.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{mix, sum_by_row};
use crate::binning::{Binning, CODE_BLOCK};
use crate::error::{Error, Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::team::Team;
use crate::training_data::{Sharding, TrainingData};

/// Duplicates are numbered a share of the rows at a time, to keep the messages small beside the hashes.
const PASSES: u64 = 4;
const PURPOSE: &str = "keys for sampling rows";

/// Two different rows with one hash would be taken for duplicates, so it has 128 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct RowHash([u64; 2]);

impl RowHash {
    /// The term for a code that is one above the feature's absent code.
    pub fn of_feature(feature: u32) -> RowHash {
        RowHash([0, 1].map(|half| mix(2 * u64::from(feature) + half)))
    }

    #[inline(always)]
    pub fn add(&mut self, term: RowHash, times: i64) {
        self.0 = [0, 1].map(|half| self.0[half].wrapping_add(term.0[half].wrapping_mul(times as u64)));
    }

    pub fn with_targets(self, digest: u64) -> RowHash {
        RowHash(self.0.map(|half| mix(mix(half) ^ digest)))
    }

    pub fn key(self, ordinal: usize) -> u64 {
        mix(self.0[0].wrapping_add(mix(ordinal as u64)))
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Claim {
    hash: RowHash,
    order: u64,
}

pub fn row_keys(
    data: &mut TrainingData,
    binning: &Binning,
    team: &Team,
    budget: &Budget,
) -> Result<Buffer<u64>> {
    data.raw
        .make_room((3 * size_of::<RowHash>() * data.raw.rows()) as u64 + data.raw.min_scan_bytes(), budget)?;
    let steps = |column: usize, code: u32| i64::from(code) - i64::from(binning.columns[column].absent_code);
    let term = |column: usize| RowHash::of_feature(binning.columns[column].feature);
    let mut hashes = sum_by_row(
        &data.raw,
        budget,
        #[inline(always)]
        |column, piece, hashes: &mut [RowHash]| {
            let (term, mut codes) = (term(column), [0; CODE_BLOCK]);
            binning.codes(column, piece, &mut codes);
            hashes.iter_mut().zip(codes).for_each(|(hash, code)| hash.add(term, steps(column, code)));
        },
        |entry, hash| {
            let column = entry.column as usize;
            hash.add(term(column), steps(column, binning.code(column, entry.value)));
        },
    )?;
    let mut keys: Buffer<u64> = budget.zeroed(hashes.len(), Phase::Sketch, PURPOSE)?;

    // Workers that hold parts of the same rows each add up and number a share of them.
    let rows = hashes.len();
    let share = |rank: usize| rows * rank / team.size()..rows * (rank + 1) / team.size();
    let is_divided = data.sharding == Sharding::Features;
    let mine = if is_divided { share(team.rank()) } else { 0..rows };
    if is_divided {
        let outgoing = (0..team.size()).map(|rank| bytemuck::cast_slice(&hashes[share(rank)]).to_vec());
        let incoming = team.scatter(outgoing.collect())?;
        hashes[mine.clone()].fill(RowHash::default());
        for part in incoming {
            hashes[mine.clone()].iter_mut().zip(values(&part)).for_each(|(hash, term)| hash.add(term, 1));
        }
    }
    hashes
        .iter_mut()
        .zip(data.targets.digests())
        .for_each(|(hash, digest)| *hash = hash.with_targets(digest));
    for scores in &data.start_scores {
        keys.iter_mut()
            .zip(&**scores)
            .for_each(|(order, score)| *order = mix(*order) ^ u64::from(score.to_bits()));
    }
    for pass in 0..PASSES {
        number(&hashes[mine.clone()], pass, &mut keys[mine.clone()], team)?;
    }
    if is_divided {
        let shares = team.gather_bytes(bytemuck::cast_slice(&keys[mine]).to_vec())?;
        keys.iter_mut()
            .zip(shares.iter().flat_map(|share| values(share)))
            .for_each(|(key, found)| *key = found);
    }
    Ok(keys)
}

fn values<T: Pod>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// Sends the hashes of one pass to workers chosen by hash, so that duplicates meet, and gets back their keys.
/// Until then, `keys` order the duplicates.
fn number(hashes: &[RowHash], pass: u64, keys: &mut [u64], team: &Team) -> Result<()> {
    let owner =
        |hash: &RowHash| (hash.0[1] % PASSES == pass).then(|| (hash.0[1] / PASSES) as usize % team.size());
    let mut outgoing = vec![Vec::new(); team.size()];
    for (hash, &order) in hashes.iter().zip(&*keys) {
        if let Some(owner) = owner(hash) {
            outgoing[owner].extend_from_slice(bytemuck::bytes_of(&Claim { hash: *hash, order }));
        }
    }
    let (mut met, mut answers) = (Vec::new(), Vec::new());
    for (sender, bytes) in (0u32..).zip(team.scatter(outgoing)?) {
        met.extend(
            values::<Claim>(&bytes)
                .zip(0u32..)
                .map(|(claim, place)| (claim.hash, claim.order, sender, place)),
        );
        answers.push(vec![0u8; bytes.len() / size_of::<Claim>() * size_of::<u64>()]);
    }
    met.par_sort_unstable_by_key(|&(hash, order, ..)| (hash, order));
    for duplicates in met.chunk_by(|one, other| one.0 == other.0) {
        for (ordinal, &(hash, _, sender, place)) in duplicates.iter().enumerate() {
            answers[sender as usize].as_chunks_mut().0[place as usize] = hash.key(ordinal).to_ne_bytes();
        }
    }
    let answers = team.scatter(answers)?;
    let mut answers: Vec<_> = answers.iter().map(|bytes| values::<u64>(bytes)).collect();
    for (hash, key) in hashes.iter().zip(keys) {
        if let Some(owner) = owner(hash) {
            *key = answers[owner].next().ok_or_else(Error::garbled)?;
        }
    }
    Ok(())
}

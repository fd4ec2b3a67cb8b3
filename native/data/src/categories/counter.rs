//! Counts one feature's texts exactly, in bounded memory, and keeps the most frequent as its dictionary.
//!
//! While rows arrive, each text gets a provisional number from a table. A table that grows too large goes to
//! disk and a new one starts, so a text may have several numbers.

use ahash::{HashMap, HashMapExt, HashSet};
use std::cmp::Reverse;

use super::UNKNOWN;
use crate::error::{Phase, Result};
use crate::hashing::hash_bytes;
use crate::memory::{Budget, Buffer, Lease};
use crate::spill::{Scratch, SpillFile};
use crate::team::{Team, decode, encode};

/// What a text costs in a table, beyond its bytes.
const OVERHEAD_BYTES: usize = 96;
const PURPOSE: &str = "counting categories";

/// Texts in the order of their numbers, with the training rows that have each.
type Tally = Vec<(String, u64)>;

pub(crate) struct TextCounter {
    places: HashMap<String, usize>,
    counts: Vec<u64>,
    /// The numbers that earlier tables have used.
    first_number: usize,
    table_bytes: usize,
    lease: Lease,
    spill: SpillFile,
    /// The offset and the length of each table on disk.
    tables: Vec<(u64, usize)>,
    earlier_bytes: usize,
}

impl TextCounter {
    pub fn new(scratch: &Scratch, budget: &Budget) -> TextCounter {
        TextCounter {
            places: HashMap::new(),
            counts: Vec::new(),
            first_number: 0,
            table_bytes: 0,
            lease: budget.lease(0, Phase::Ingest, PURPOSE).expect("nothing is never refused"),
            spill: SpillFile::new(scratch.clone()),
            tables: Vec::new(),
            earlier_bytes: 0,
        }
    }

    pub fn number(&mut self, text: &str) -> f64 {
        let place = self.places.get(text).copied().unwrap_or_else(|| {
            self.places.insert(text.to_owned(), self.counts.len());
            self.counts.push(0);
            self.table_bytes += text.len() + OVERHEAD_BYTES;
            self.counts.len() - 1
        });
        (self.first_number + place) as f64
    }

    /// Takes a number from the present table.
    pub fn count(&mut self, number: f64) {
        self.counts[number as usize - self.first_number] += 1;
    }

    /// Moves the table to disk if it has outgrown `bytes`. Call it between batches.
    pub fn keep_within(&mut self, bytes: usize) -> Result<()> {
        if self.table_bytes <= bytes {
            return self.lease.grow_to(self.table_bytes, Phase::Ingest, PURPOSE);
        }
        let stored = encode(&self.tally());
        self.tables.push((self.spill.append(&stored)?, stored.len()));
        (self.first_number, self.earlier_bytes) =
            (self.first_number + self.counts.len(), self.earlier_bytes + self.table_bytes);
        (self.places, self.counts, self.table_bytes) = Default::default();
        Ok(())
    }

    fn tally(&self) -> Tally {
        let mut tally = vec![Default::default(); self.counts.len()];
        self.places.iter().for_each(|(text, &place)| tally[place] = (text.clone(), self.counts[place]));
        tally
    }

    /// Shows `visit` the text and the count of each number in turn.
    fn visit(&self, mut visit: impl FnMut(String, u64)) -> Result<()> {
        for &(offset, length) in &self.tables {
            let mut stored = vec![0; length];
            self.spill.read(offset, &mut stored)?;
            decode::<Tally>(&stored)?.into_iter().for_each(|(text, count)| visit(text, count));
        }
        self.tally().into_iter().for_each(|(text, count)| visit(text, count));
        Ok(())
    }

    /// Extends `known` to at most `most` texts with all workers' most frequent, and then the least in bytes.
    pub fn dictionary(
        &self,
        mut known: Vec<String>,
        most: usize,
        team: &Team,
        budget: &Budget,
    ) -> Result<Vec<String>> {
        // A pass takes the texts with one share of the hashes, and holds each twice.
        let passes =
            (2 * (self.earlier_bytes + self.table_bytes)).div_ceil(budget.working_room() / 2 + 1).max(1);
        let (passes, wanted) = (team.reduce(passes, usize::max)? as u64, most.saturating_sub(known.len()));
        let keep_best = |mut tally: Tally| {
            tally.sort_unstable_by(|one, other| (Reverse(one.1), &one.0).cmp(&(Reverse(other.1), &other.0)));
            tally.truncate(wanted);
            tally
        };
        let (is_known, mut best): (HashSet<&String>, Tally) = (known.iter().collect(), Vec::new());
        for pass in 0..passes {
            let mut outgoing = vec![Tally::new(); team.size()];
            self.visit(|text, count| {
                let hash = hash_bytes(text.as_bytes());
                if hash % passes == pass && count > 0 && !is_known.contains(&text) {
                    outgoing[(hash / passes) as usize % team.size()].push((text, count));
                }
            })?;
            let mut totals: HashMap<String, u64> = HashMap::new();
            team.deal(outgoing)?
                .into_iter()
                .flatten()
                .for_each(|(text, count)| *totals.entry(text).or_default() += count);
            best = keep_best(best.into_iter().chain(totals).collect());
        }
        known.extend(keep_best(team.gather(best)?.concat()).into_iter().map(|(text, _)| text));
        Ok(known)
    }

    /// The raw value that each provisional number becomes.
    pub fn codes(&self, dictionary: &[String], budget: &Budget) -> Result<Buffer<f32>> {
        let places: HashMap<&String, u32> = dictionary.iter().zip(0..).collect();
        let mut codes = budget.zeroed(self.first_number + self.counts.len(), Phase::Ingest, PURPOSE)?;
        let mut slots = codes.iter_mut();
        self.visit(|text, _| {
            *slots.next().expect("each number has a slot") =
                places.get(&text).map_or(UNKNOWN as f32, |&code| code as f32);
        })?;
        Ok(codes)
    }
}

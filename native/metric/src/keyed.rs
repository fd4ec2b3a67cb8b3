//! Exact sums for each of many keys.

use serde::{Deserialize, Serialize};

use crate::exact::{join, split};

const DIGIT_BITS: u32 = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    key: u64,
    limb: u8,
    units: i128,
}

/// Two sums for each key. Only the limbs in use are stored, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeyedSums(Vec<Entry>);

/// Values on their way into [`KeyedSums`].
pub(crate) struct Terms(Vec<(u64, f64)>);

impl Terms {
    pub fn with_capacity(count: usize) -> Terms {
        Terms(Vec::with_capacity(count))
    }

    /// Adds to the first or second sum of `key`, which is below 2^63.
    #[inline(always)]
    pub fn add(&mut self, key: u64, is_second: bool, value: f64) {
        if value != 0.0 {
            self.0.push((key << 1 | u64::from(is_second), value));
        }
    }

    pub fn sum(self) -> KeyedSums {
        let mut entries: Vec<Entry> = Vec::new();
        for (key, value) in sorted_by_key(self.0) {
            let (limb, units) = split(value);
            let mut place = entries.len();
            while place > 0 && (entries[place - 1].key, entries[place - 1].limb) > (key, limb) {
                place -= 1;
            }
            match entries[..place].last_mut() {
                Some(entry) if (entry.key, entry.limb) == (key, limb) => entry.units += units,
                _ => entries.insert(place, Entry { key, limb, units }),
            }
        }
        KeyedSums(entries)
    }
}

/// A radix sort that skips the digits in which no keys differ.
fn sorted_by_key(mut terms: Vec<(u64, f64)>) -> Vec<(u64, f64)> {
    let mut varying = terms.iter().fold(0, |bits, term| bits | term.0 ^ terms[0].0);
    let mut spare = vec![(0, 0.0); terms.len()];
    while varying != 0 {
        let (shift, mask) = (varying.trailing_zeros(), (1 << DIGIT_BITS) - 1);
        let digit = |key: u64| (key >> shift & mask) as usize;
        let mut places = [0; 1 << DIGIT_BITS];
        terms.iter().for_each(|term| places[digit(term.0)] += 1);
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        for &term in &terms {
            let place = &mut places[digit(term.0)];
            spare[*place] = term;
            *place += 1;
        }
        std::mem::swap(&mut terms, &mut spare);
        varying &= !(mask << shift);
    }
    terms
}

impl KeyedSums {
    pub fn merge(&mut self, other: &KeyedSums) {
        let mut merged = Vec::with_capacity(self.0.len() + other.0.len());
        let mut others = other.0.iter().copied().peekable();
        for mut entry in self.0.iter().copied() {
            let place = (entry.key, entry.limb);
            while let Some(other) = others.next_if(|other| (other.key, other.limb) <= place) {
                if (other.key, other.limb) == place {
                    entry.units += other.units;
                } else {
                    merged.push(other);
                }
            }
            merged.push(entry);
        }
        merged.extend(others);
        self.0 = merged;
    }

    /// Each key and its two sums, from the highest key down.
    pub fn descending(&self) -> impl Iterator<Item = (u64, [f64; 2])> {
        self.0.chunk_by(|a, b| a.key >> 1 == b.key >> 1).rev().map(|entries| {
            let mut sums = [0.0; 2];
            entries.iter().for_each(|entry| sums[entry.key as usize & 1] += join(entry.limb, entry.units));
            (entries[0].key >> 1, sums)
        })
    }
}

//! Counts the thresholds at or below a value in a few steps.

use super::mask::BLOCK_ROWS;

const BUCKETS_PER_THRESHOLD: usize = 4;
const MAX_BUCKETS: usize = 1 << 12;

/// An even grid says where among the thresholds a search starts. Crowded thresholds only make it longer.
pub(super) struct Lookup {
    /// Ascending from minus infinity, and then enough NaNs that no search passes the end.
    padded: Vec<f64>,
    count: usize,
    lowest: f64,
    scale: f64,
    /// For each bucket, the thresholds in those before it.
    starts: Vec<u32>,
    steps: u32,
}

impl Lookup {
    pub fn new(mut thresholds: Vec<f64>) -> Lookup {
        thresholds.push(f64::NEG_INFINITY);
        thresholds.sort_unstable_by(f64::total_cmp);
        thresholds.dedup();
        let (count, mut finite) = (thresholds.len(), thresholds.iter().filter(|value| value.is_finite()));
        let (buckets, lowest) =
            (MAX_BUCKETS.min(BUCKETS_PER_THRESHOLD * count), finite.next().map_or(0.0, |&value| value));
        let range = finite.next_back().map_or(1.0, |highest| highest - lowest);
        let scale = ((buckets - 2) as f64 / range).clamp(f64::MIN_POSITIVE, f64::MAX);
        let mut lookup =
            Lookup { padded: Vec::new(), count, lowest, scale, starts: vec![0; buckets], steps: 0 };
        for &threshold in &thresholds {
            let bucket = lookup.bucket_of(threshold);
            lookup.starts[bucket as usize] += 1;
        }
        lookup.steps = lookup.starts.iter().max().map_or(0, |most| most.ilog2() + 1);
        lookup.starts.iter_mut().fold(0, |start, inside| start + std::mem::replace(inside, start));
        lookup.padded = [thresholds, vec![f64::NAN; 1 << lookup.steps]].concat();
        lookup
    }

    pub fn thresholds(&self) -> &[f64] {
        &self.padded[..self.count]
    }

    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// It never falls as the value rises, which is all that a search needs. NaN is in the first.
    #[inline(always)]
    fn bucket_of(&self, value: f64) -> u32 {
        // Adding 2^52 leaves a small whole number in the low bits, without a saturating cast.
        const SHIFTER: f64 = (1u64 << 52) as f64;
        let (place, last) = ((value - self.lowest) * self.scale + 1.0, (self.starts.len() - 1) as f64);
        let place = if place > 0.0 { place } else { 0.0 };
        (if place < last { place } else { last } + SHIFTER).to_bits() as u32
    }

    /// NaN is above no threshold.
    #[inline(always)]
    pub fn count(&self, values: &[f64], counts: &mut [u32; BLOCK_ROWS]) {
        counts.iter_mut().zip(values).for_each(|(bucket, &value)| *bucket = self.bucket_of(value));
        self.search(values, counts);
    }

    /// Out of line, because gathering into vectors is slower than plain loads.
    #[inline(never)]
    fn search(&self, values: &[f64], counts: &mut [u32; BLOCK_ROWS]) {
        counts[..values.len()].iter_mut().for_each(|count| *count = self.starts[*count as usize]);
        for step in (0..self.steps).rev() {
            let ahead = &self.padded[(1 << step) - 1..];
            for (count, &value) in counts.iter_mut().zip(values) {
                *count += u32::from(value >= ahead[*count as usize]) << step;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_as_a_plain_search_does_however_the_thresholds_are_spread() {
        let rng = &mut fastrand::Rng::with_seed(0);
        for case in 0..600 {
            let mut draw = || match (case % 4, rng.u8(..20)) {
                (0 | 1, 0) => [f64::INFINITY, f64::MAX, f64::MIN, 0.0, -0.0, 5e-324][rng.usize(..6)],
                (0, _) => f64::from_bits(rng.u64(..)),
                (1, _) => f64::from_bits(rng.u64(..9)),
                (2, _) => 1.7e15 + f64::from(rng.u8(..)),
                _ => (9.0 * rng.f64()).exp(),
            };
            let lookup = Lookup::new((0..case).map(|_| draw()).filter(|value| !value.is_nan()).collect());
            let edges =
                lookup.thresholds().iter().flat_map(|&edge| [edge, edge.next_down()]).step_by(3).take(400);
            let values: Vec<f64> = edges.chain((0..99).map(|_| draw())).chain([f64::NAN]).collect();
            let mut counts = [0; BLOCK_ROWS];
            lookup.count(&values, &mut counts);
            for (value, count) in values.iter().zip(counts) {
                assert_eq!(
                    count as usize,
                    lookup.thresholds().partition_point(|edge| edge <= value),
                    "case {case}"
                );
            }
        }
    }
}

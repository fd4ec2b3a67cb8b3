//! Rows like weighted words: a few features are in most rows, and most features are in few.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, Float64Array, Int8Array, Int32Array, ListArray, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use fastrand::Rng;

use super::{Rows, label, normal};

/// The commonest features decide the label.
const INFORMATIVE_FEATURES: usize = 500;
const SPARSE_VECTOR: i8 = 0;

pub struct Sparse {
    entries: usize,
    /// Features from the commonest down. They are shuffled, as hashing words would leave them.
    by_frequency: Vec<i32>,
    strengths: Vec<f32>,
}

impl Sparse {
    pub fn new(features: usize, entries: usize) -> Sparse {
        let rule = &mut Rng::with_seed(0);
        let mut by_frequency: Vec<i32> = (0..features as i32).collect();
        rule.shuffle(&mut by_frequency);
        Sparse {
            entries,
            by_frequency,
            strengths: (0..INFORMATIVE_FEATURES).map(|_| 0.5 * normal(rule)).collect(),
        }
    }

    pub fn rows(&self, rng: &mut Rng, rows: usize) -> Result<Rows> {
        let (mut indices, mut values, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rows {
            let mut log_odds = 0.0;
            for (feature, place) in self.features_of_a_row(rng) {
                let value = (0.5 * normal(rng)).exp();
                log_odds += self.strengths.get(place).map_or(0.0, |strength| strength * value.tanh());
                indices.push(feature);
                values.push(f64::from(value));
            }
            labels.push(label(rng, log_odds));
        }
        let lists = |items: ArrayRef| -> ArrayRef {
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), false));
            Arc::new(ListArray::new(
                field,
                OffsetBuffer::from_repeated_length(self.entries, rows),
                items,
                None,
            ))
        };
        let vectors = StructArray::try_from(vec![
            ("type", Arc::new(Int8Array::from_value(SPARSE_VECTOR, rows)) as ArrayRef),
            ("size", Arc::new(Int32Array::from_value(self.by_frequency.len() as i32, rows))),
            ("indices", lists(Arc::new(Int32Array::from(indices)))),
            ("values", lists(Arc::new(Float64Array::from(values)))),
        ])?;
        Ok(Rows { features: vec![("features".to_owned(), Arc::new(vectors))], labels })
    }

    /// Each feature with its place by frequency. Place k is drawn about 1/k as often as the first: Zipf's law.
    fn features_of_a_row(&self, rng: &mut Rng) -> BTreeSet<(i32, usize)> {
        let (mut chosen, features) = (BTreeSet::new(), self.by_frequency.len());
        while chosen.len() < self.entries {
            let place = (((features + 1) as f64).powf(rng.f64()) as usize).clamp(1, features) - 1;
            chosen.insert((self.by_frequency[place], place));
        }
        chosen
    }
}

//! Bell-shaped, skewed and bounded columns, and a label that needs interactions to predict.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float16Array, Float32Array};
use fastrand::Rng;
use half::f16;

use super::{label, normal};

const TERMS: usize = 48;
/// Later columns are noise, as most are in real wide tables.
const INFORMATIVE_COLUMNS: usize = 64;
/// FP8 in its E5M2 form is the upper byte of an f16.
const FP8_BITS: u16 = 0xFF00;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Precision {
    #[default]
    F32,
    F16,
    /// E5M2 values in f16 columns, since Parquet has no narrower float.
    Fp8,
}

pub struct Dense {
    features: usize,
    precision: Precision,
    terms: Vec<Term>,
}

struct Term {
    columns: [usize; 3],
    strength: f32,
}

impl Dense {
    pub fn new(features: usize, precision: Precision) -> Dense {
        let rule = &mut Rng::with_seed(0);
        let term = |_| Term {
            columns: [(); 3].map(|()| rule.usize(..features.min(INFORMATIVE_COLUMNS))),
            strength: 0.5 * normal(rule),
        };
        Dense { features, precision, terms: (0..TERMS).map(term).collect() }
    }

    /// Returns the values, row after row, and the labels.
    pub fn rows(&self, rng: &mut Rng, rows: usize) -> (Vec<f32>, Vec<f32>) {
        let (mut values, mut labels) = (Vec::with_capacity(rows * self.features), Vec::with_capacity(rows));
        for _ in 0..rows {
            let hidden: Vec<f32> = (0..self.features).map(|_| normal(rng)).collect();
            labels.push(label(rng, self.log_odds(&hidden)));
            values.extend(hidden.iter().enumerate().map(|(column, &value)| match column % 3 {
                0 => value,
                1 => value.exp(),
                _ => value.tanh(),
            }));
        }
        (values, labels)
    }

    pub fn columns(&self, values: &[f32]) -> Vec<(String, ArrayRef)> {
        let column = |feature: usize| -> ArrayRef {
            let values = values.chunks_exact(self.features).map(|row| row[feature]);
            let halves = |mask: u16| {
                let narrow = |value| f16::from_bits(f16::from_f32(value).to_bits() & mask);
                Arc::new(Float16Array::from_iter_values(values.clone().map(narrow)))
            };
            match self.precision {
                Precision::F32 => Arc::new(Float32Array::from_iter_values(values)),
                Precision::F16 => halves(u16::MAX),
                Precision::Fp8 => halves(FP8_BITS),
            }
        };
        (0..self.features).map(|feature| (format!("f{feature}"), column(feature))).collect()
    }

    fn log_odds(&self, hidden: &[f32]) -> f32 {
        let effects = self.terms.iter().enumerate().map(|(index, term)| {
            let [a, b, c] = term.columns.map(|column| hidden[column]);
            let effect = match index % 4 {
                0 => a.tanh(),
                1 => (a * b).clamp(-1.0, 1.0),
                2 => (a + b).sin(),
                _ => if a > 0.3 { b } else { c }.tanh(),
            };
            term.strength * effect
        });
        effects.sum()
    }
}

//! Random training problems, each made from a seed, with the columns and weights that break trainers.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use emberwood_data::{Budget, Columns, Ingest, Scratch, Task};
use emberwood_train::Params;
use fastrand::Rng;

use crate::vectors::vectors;

/// Upper limits for a case.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub rows: usize,
    pub features: usize,
    pub rounds: u32,
}

pub struct Case {
    pub seed: u64,
    pub task: Task,
    pub params: Params,
    /// Column by column, with NaN for missing.
    pub features: Vec<Vec<f64>>,
    pub labels: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    /// Whether the features come as vectors, most of them sparse, rather than as plain columns.
    pub is_sparse: bool,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn bell(rng: &mut Rng) -> f64 {
    rng.f64() + rng.f64() + rng.f64() - 1.5
}

const SPECIAL: [f64; 9] = [f64::NEG_INFINITY, f64::MIN, -1.0, -0.0, 0.0, 5e-324, 1e-40, 1e300, f64::INFINITY];

const COLUMN_KINDS: [fn(&mut Rng) -> f64; 15] = [
    // These four fit a signed byte or short, or a float of 8 or 16 bits, depending on what a batch holds.
    |rng| (rng.i32(-100..100) * pick(rng, &[1, 1, 1, 101])).into(),
    |rng| f64::from(rng.i32(-7..8)) * 2f64.powi(rng.i32(-9..5)),
    |rng| pick(rng, &[f64::NEG_INFINITY, -0.75, 1.0 / 65536.0, 40_960.0]),
    |rng| f64::from(rng.i32(-200..200)) * 2f64.powi(rng.i32(-133..100)),
    |rng| f64::from(bell(rng) as f32),
    bell,
    |rng| f64::from((rng.f64() - 0.5).recip().powi(3) as f32),
    |rng| rng.u32(..2).into(),
    |rng| rng.u32(..12).into(),
    |rng| rng.u32(..300).into(),
    |rng| if rng.u32(..10) == 0 { bell(rng) } else { 0.0 },
    |rng| 1.7e15 + f64::from(rng.u32(..5000)),
    |rng| if rng.u32(..50) == 0 { 1e12 * bell(rng) } else { 1.0 + 1e-13 * bell(rng) },
    |rng| pick(rng, &SPECIAL),
    |_| 7.0,
];

const WEIGHT_KINDS: [fn(&mut Rng) -> f64; 4] = [
    |rng| 0.1 + rng.f64(),
    |rng| if rng.u32(..10) == 0 { 1e6 } else { 1.0 },
    |rng| 2f64.powi(rng.i32(-12..12)),
    |rng| rng.u32(..3).into(),
];

impl Case {
    pub fn random(seed: u64, size: Size) -> Case {
        let rng = &mut Rng::with_seed(seed);
        let rows = if rng.u32(..8) == 0 { rng.usize(1..20) } else { rng.usize(size.rows / 4..=size.rows) };
        let is_sparse = rng.u32(..3) == 0;
        let zero_is_missing = is_sparse && rng.u32(..4) == 0;
        let column = |rng: &mut Rng| {
            let stored_share =
                if is_sparse { pick(rng, &[0.0, 0.002, 0.02, 0.02, 0.05, 0.1, 0.1, 0.5]) } else { 1.0 };
            let (value, missing_share) =
                (pick(rng, &COLUMN_KINDS), pick(rng, &[0.0, 0.0, 0.0, 0.01, 0.3, 0.3, 1.0]));
            (0..rows)
                .map(|_| if rng.f64() < missing_share { f64::NAN } else { value(rng) })
                .collect::<Vec<f64>>()
                .into_iter()
                .map(|value| if rng.f64() < stored_share { value } else { 0.0 })
                .map(|value| if zero_is_missing && value == 0.0 { f64::NAN } else { value })
                .collect::<Vec<f64>>()
        };
        let features: Vec<_> = (0..rng.usize(1..=size.features)).map(|_| column(rng)).collect();

        let mut signal: Vec<f64> = (0..rows).map(|_| bell(rng)).collect();
        for _ in 0..6 {
            let column = &features[rng.usize(..features.len())];
            let (pivot, effect) = (column[rng.usize(..rows)], 2.0 * bell(rng));
            signal
                .iter_mut()
                .zip(column)
                .filter(|(_, value)| **value > pivot || value.is_nan())
                .for_each(|(signal, _)| *signal += effect);
        }
        let (task, objective, label): (_, _, fn(f64, &mut Rng) -> f64) = match rng.u32(..7) {
            0 => (Task::Regression, "auto", |signal, _| signal),
            1 => (Task::Regression, "auto", |signal, rng| if rng.u32(..1500) == 0 { 1e9 } else { signal }),
            2 => (Task::Regression, "auto", |signal, rng| 1.7e9 + signal / (rng.f64() + 1e-6)),
            3 | 4 => (Task::Classification, "auto", |signal, _| (signal > 0.0).into()),
            5 => (Task::Classification, "auto", |signal, rng| (signal > 0.0 && rng.u32(..100) == 0).into()),
            _ => (Task::Classification, "multi:softprob", |signal, _| (signal + 1.5).clamp(0.0, 3.0).floor()),
        };
        let labels = signal.into_iter().map(|signal| label(signal, rng)).collect();
        let weights = rng.bool().then(|| {
            let weight = pick(rng, &WEIGHT_KINDS);
            (0..rows).map(|row| if row == 0 { 1.0 } else { weight(rng) }).collect()
        });
        let params = Params::parse([
            ("objective", objective),
            ("numRounds", &rng.u32(1..=size.rounds).to_string()),
            ("seed", &rng.i64(..).to_string()),
            ("learningRate", pick(rng, &["0.1", "0.3", "1"])),
            ("maxDepth", pick(rng, &["1", "2", "4", "6", "6", "9", "0"])),
            ("maxBin", pick(rng, &["3", "16", "17", "64", "256", "256", "256", "1000"])),
            ("minChildWeight", pick(rng, &["0", "1", "1", "10"])),
            ("regLambda", pick(rng, &["0", "1", "1", "30"])),
            ("regAlpha", pick(rng, &["0", "0", "0.5"])),
            ("subsample", pick(rng, &["1", "1", "0.5", "0.9"])),
            ("colsampleBytree", pick(rng, &["1", "1", "1", "0.7"])),
            ("colsampleBylevel", pick(rng, &["1", "1", "1", "0.7"])),
            ("colsampleBynode", pick(rng, &["1", "1", "1", "0.5"])),
            ("missing", if zero_is_missing { "0" } else { "NaN" }),
        ]);
        Case {
            seed,
            task,
            params: params.expect("the choices are valid"),
            features,
            labels,
            weights,
            is_sparse,
        }
    }

    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    /// The features, the label and any weight of the given rows.
    pub fn batch(&self, rows: &[usize]) -> RecordBatch {
        let plain = |column: &Vec<f64>| {
            Arc::new(rows.iter().map(|&row| column[row]).collect::<Float64Array>()) as ArrayRef
        };
        let vector = |&row: &usize| {
            let marked = |value: f64| {
                self.params.missing.filter(|_| value.is_nan() && !row.is_multiple_of(50)).unwrap_or(value)
            };
            (!row.is_multiple_of(40), self.features.iter().map(|column| marked(column[row])).collect())
        };
        let features = if self.is_sparse {
            vec![vectors(&rows.iter().map(vector).collect::<Vec<_>>())]
        } else {
            self.features.iter().map(plain).collect()
        };
        let columns = features.into_iter().chain([&self.labels].into_iter().chain(&self.weights).map(plain));
        let columns = columns.enumerate().map(|(index, column)| (format!("c{index}"), column));
        RecordBatch::try_from_iter(columns).expect("the columns have one length")
    }

    pub fn columns(&self) -> Columns {
        let label = if self.is_sparse { 1 } else { self.features.len() };
        Columns {
            features: (0..label).collect(),
            label,
            weight: self.weights.as_ref().map(|_| label + 1),
            ..Columns::default()
        }
    }

    /// Every row, shuffled and cut into batches of random sizes.
    pub fn shuffled_batches(&self, rng: &mut Rng) -> Vec<RecordBatch> {
        let mut order: Vec<usize> = (0..self.rows()).collect();
        rng.shuffle(&mut order);
        let longest = self.rows().div_ceil(pick(rng, &[1, 3, 20]));
        let (mut batches, mut rest) = (Vec::new(), order.as_slice());
        while let Some(rows) = rest
            .split_off(..rng.usize(..=2 * longest).min(rest.len()))
            .filter(|rows| rows.len() + rest.len() > 0)
        {
            batches.push(self.batch(rows));
        }
        batches
    }

    pub fn ingest(&self, batches: &[RecordBatch]) -> Ingest {
        let (budget, scratch) = (Budget::host(u64::MAX), &Scratch::default());
        let mut ingest = Ingest::new(self.task, self.columns(), self.params.missing, budget, scratch);
        batches.iter().try_for_each(|batch| ingest.push(batch)).expect("the case is valid");
        ingest
    }
}

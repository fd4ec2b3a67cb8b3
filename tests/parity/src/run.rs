//! Trains and scores a case on a device, under random conditions, and compares it with the reference.

use std::sync::Arc;

use emberwood_cpu::{CpuDevice, Instructions};
use emberwood_cuda::{CudaDevice, CudaForest, Gpu};
use emberwood_data::{Budget, Error, FeatureSource, Phase, RawChunk, Result};
use emberwood_model::{Forest, Model};
use emberwood_train::{Booster, Device};
use fastrand::Rng;

use crate::case::Case;
use crate::reference::reference_margins;

fn unlimited() -> Budget {
    Budget::host(Some(u64::MAX))
}

fn train(case: &Case, device: &dyn Device, rng: &mut Rng) -> Result<Model> {
    let data = case.ingest(&case.shuffled_batches(rng));
    let mut booster = Booster::new(device, &data, &case.params, &unlimited())?;
    while !booster.is_done() {
        booster.boost_round()?;
    }
    Ok(booster.into_model())
}

/// Tries ever larger budgets, so the one that succeeds has room for few histograms or none.
fn train_in_least_memory(mut attempt: impl FnMut(u64) -> Result<Model>) -> Result<Model> {
    let mut limit = 32 << 10;
    loop {
        match attempt(limit) {
            Err(Error::OutOfMemory(refusal)) if refusal.total == limit => {
                limit += (refusal.requested - refusal.free).max(limit / 8)
            }
            outcome => return outcome,
        }
    }
}

fn assert_same_model(found: Result<Model>, expected: &Model, context: &str) {
    let found = found.unwrap_or_else(|error| panic!("{context}: {error}"));
    for (index, (found, expected)) in found.trees().iter().zip(expected.trees()).enumerate() {
        for (node, (found, expected)) in found.nodes.iter().zip(&expected.nodes).enumerate() {
            assert_eq!(found, expected, "{context}: tree {index}, node {node}");
        }
    }
    assert!(found.to_bytes() == expected.to_bytes(), "{context}: the bytes differ");
}

fn assert_same_margins(
    case: &Case,
    model: &Model,
    context: &str,
    mut predict: impl FnMut(&RawChunk, &mut [f64]),
) {
    let (batch, budget, forest) =
        (case.batch(&(0..case.rows()).collect::<Vec<_>>()), unlimited(), Forest::new(model));
    let source = FeatureSource::new(&batch, &case.columns().features).expect("the columns are numbers");
    let chunk_rows = FeatureSource::chunk_rows(forest.features().len()).min(case.rows());
    let decoder =
        source.decoder(forest.features(), case.features.len(), None, chunk_rows, &budget, Phase::Prediction);
    let mut decoder = decoder.expect("the budget has no limit");
    let mut margins = vec![0.0; case.rows() * model.outputs()];
    for (index, margins) in margins.chunks_mut(chunk_rows * model.outputs()).enumerate() {
        let start = index * chunk_rows;
        predict(
            &decoder.decode(start..start + margins.len() / model.outputs()).expect("the budget has no limit"),
            margins,
        );
    }
    assert!(margins == reference_margins(model, case), "{context}: the margins differ");
}

/// Panics unless the CPU gives `expected`: on one thread and on several, vectorised or not, and in little memory.
pub fn check_cpu(case: &Case, expected: &Model) {
    let rng = &mut Rng::with_seed(!case.seed);
    let conditions = [
        (1, Instructions::portable(), false),
        (1, Instructions::detect(), true),
        (rng.usize(2..6), Instructions::detect(), false),
    ];
    for (threads, instructions, is_tight) in conditions {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can start");
        let found = pool.install(|| {
            let mut attempt =
                |limit| train(case, &CpuDevice { budget: Budget::host(Some(limit)), instructions }, rng);
            if is_tight { train_in_least_memory(attempt) } else { attempt(u64::MAX) }
        });
        assert_same_model(
            found,
            expected,
            &format!("seed {} on {threads} threads with {instructions:?}", case.seed),
        );
    }
    let forest = Forest::new(expected);
    assert_same_margins(case, expected, &format!("seed {}", case.seed), |chunk, margins| {
        emberwood_cpu::predict(&forest, chunk, margins)
    });
}

/// Panics unless the GPU gives `expected`, with a window of a random size and at times in little memory.
pub fn check_cuda(case: &Case, expected: &Model, gpu: &Arc<Gpu>) {
    let rng = &mut Rng::with_seed(case.seed.rotate_left(32));
    let raw_bytes = case.rows() * case.features.len() * size_of::<f64>();
    let window = rng.usize(raw_bytes / 30..=raw_bytes.max(1) * 2) >> rng.usize(..3);
    let device =
        |limit| CudaDevice::new(gpu.clone(), limit, unlimited()).map(|device| device.with_window(window));
    let context = format!("seed {} on {} with a window of {window} bytes", case.seed, gpu.name());
    let found = if rng.u32(..4) == 0 {
        train_in_least_memory(|limit| train(case, &device(Some(limit))?, rng))
    } else {
        device(None).and_then(|device| train(case, &device, rng))
    };
    assert_same_model(found, expected, &context);

    let mut forest = device(None)
        .and_then(|device| CudaForest::new(device, &Forest::new(expected)))
        .expect("the model fits");
    assert_same_margins(case, expected, &context, |chunk, margins| {
        forest.predict(chunk, margins).expect("the GPU scores")
    });
}

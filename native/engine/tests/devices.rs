//! Choosing a device, and running out of memory on one, with the simulator as the GPU.

mod support;

use std::sync::Arc;

use arrow_array::RecordBatch;
use emberwood::{Error, OutOfMemory, Phase, Reservation, Task::*};
use emberwood_cuda::Gpu;
use support::*;

fn sample(rows: usize) -> RecordBatch {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut column = || doubles((0..rows).map(|_| rng.f64()));
    table([("a", column()), ("b", column()), ("label", column())])
}

/// Another library in the process, with a ledger of its own.
fn rival(bytes: usize) -> Reservation {
    Arc::new(Gpu::open(0).unwrap()).reserve(bytes).unwrap()
}

fn out_of_memory(settings: &str, rows: usize) -> OutOfMemory {
    match prepare(Regression, settings, &[sample(rows)]) {
        Err(Error::OutOfMemory(refusal)) => refusal,
        other => panic!("expected to run out of memory, not {:?}", other.err()),
    }
}

#[test]
fn auto_takes_the_gpu_and_gets_the_cpus_model_and_predictions() {
    let sim = emberwood_cuda_sim::install();
    let batch = sample(2000);
    let training = prepare(Regression, "device=auto numRounds=3", std::slice::from_ref(&batch)).unwrap();
    assert_eq!(training.device_name(), "cuda:0 (Emberwood CUDA simulator)");
    let model = finish(training);
    assert_eq!(model.to_bytes(), fit(Regression, "numRounds=3", &batch).to_bytes());

    let launches = sim.launches("predict");
    assert_eq!(try_predict(&model, "device=auto", &batch).unwrap(), predict(&model, &batch));
    assert!(sim.launches("predict") > launches);
    assert_eq!(sim.live_bytes(), 0);
}

#[test]
fn a_full_gpu_fails_cuda_with_the_drivers_figures_and_sends_auto_to_the_cpu() {
    const CAPACITY: usize = 1_000_000;
    let sim = emberwood_cuda_sim::install();
    sim.set_capacity(CAPACITY);
    let refusal = out_of_memory("device=cuda", 300_000);
    assert_eq!(
        (refusal.device.as_str(), refusal.phase, refusal.purpose),
        ("cuda:0 (Emberwood CUDA simulator)", Phase::Planning, "the smallest plan")
    );
    assert_eq!([refusal.free, refusal.total], [CAPACITY as u64; 2]);
    // Each row has 8 bytes of codes and 32 of state, and the rest is one histogram and a tree's nodes.
    assert!((300_000 * 40..300_000 * 40 + 50_000).contains(&refusal.requested), "{refusal}");
    assert_eq!(sim.live_bytes(), 0);

    assert_eq!(prepare(Regression, "device=auto", &[sample(300_000)]).unwrap().device_name(), "cpu");
    let small = sample(1000);
    assert_eq!(
        fit(Regression, "device=cuda numRounds=2", &small).to_bytes(),
        fit(Regression, "numRounds=2", &small).to_bytes()
    );
}

#[test]
fn budgets_are_limits() {
    let _sim = emberwood_cuda_sim::install();
    let on_device = out_of_memory("device=cuda deviceMemoryBudget=1m", 100_000);
    assert!(
        on_device.device.starts_with("cuda:0")
            && on_device.total == 1 << 20
            && on_device.requested > on_device.free
    );
    let on_host = out_of_memory("memoryBudget=1m", 100_000);
    assert!(on_host.device == "host" && on_host.total == 1 << 20 && on_host.requested > on_host.free);
}

#[test]
fn the_rounds_allocate_nothing_on_the_device() {
    let sim = emberwood_cuda_sim::install();
    let mut training = prepare(Regression, "device=cuda maxDepth=12", &[sample(3000)]).unwrap();
    let allocations = sim.allocations();
    (0..3).for_each(|_| training.boost_round().unwrap());
    assert_eq!(sim.allocations(), allocations);
    assert_eq!(training.peak_device_bytes(), sim.peak_bytes() as u64);
}

#[test]
fn a_reservation_serves_fits_and_predictors_after_a_rival_has_taken_the_rest() {
    const CAPACITY: usize = 4_000_000;
    const RESERVED: usize = 1_500_001;
    let sim = emberwood_cuda_sim::install();
    sim.set_capacity(CAPACITY);
    let reservation = emberwood::reserve_gpu_memory(0, RESERVED).unwrap();
    let Err(Error::OutOfMemory(refusal)) = emberwood::reserve_gpu_memory(0, CAPACITY) else {
        panic!("too much")
    };
    assert_eq!(refusal.free as usize, CAPACITY - RESERVED);
    let _rival = rival(CAPACITY - RESERVED);

    let (batches, settings) = ([sample(10_000)], "device=cuda numRounds=2 maxDepth=4");
    let expected = fit(Regression, "numRounds=2 maxDepth=4", &batches[0]);
    for _ in 0..2 {
        // They are in the reservation side by side, and leave no room for one that fits alone.
        let both = [(); 2].map(|()| prepare(Regression, settings, &batches).unwrap());
        assert!(out_of_memory(settings, 30_000).free < 30_000 * 40);
        assert!(both.map(finish).iter().all(|model| model.to_bytes() == expected.to_bytes()));
        assert_eq!(try_predict(&expected, settings, &batches[0]).unwrap(), predict(&expected, &batches[0]));
    }
    let last = prepare(Regression, settings, &[sample(30_000)]).unwrap();
    drop(reservation);
    assert_eq!(sim.live_bytes(), CAPACITY);
    finish(last);
    assert_eq!((sim.live_bytes(), sim.last_fault()), (CAPACITY - RESERVED, None));
}

#[test]
fn fits_that_start_together_share_a_gpu_that_holds_only_some_of_them() {
    let sim = emberwood_cuda_sim::install();
    let (batches, settings) = ([sample(25_000)], "device=auto numRounds=1 maxDepth=2");
    emberwood::check_gpu(0).unwrap();
    sim.set_capacity(2_800_000);
    let trainings = std::thread::scope(|scope| {
        let fits = [(); 4].map(|()| scope.spawn(|| prepare(Regression, settings, &batches).unwrap()));
        fits.map(|fit| fit.join().unwrap())
    });
    let planned: u64 = trainings.iter().map(|training| training.plan().footprint.gpu.total()).sum();
    assert!(planned > 0 && planned == sim.live_bytes() as u64);
    let expected = fit(Regression, "numRounds=1 maxDepth=2", &batches[0]).to_bytes();
    assert!(trainings.map(finish).iter().all(|model| model.to_bytes() == expected));
}

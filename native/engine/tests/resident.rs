//! A fit's memory as the system and the driver count it, beside its plan.
//!
//! Resident memory belongs to the process, so this binary has one test.
#![cfg(target_os = "linux")]

mod support;

use std::fs;

use arrow_array::{Float32Array, RecordBatch};
use emberwood::{Fit, Residence, Task::Regression, Training};
use support::*;

const MIB: u64 = 1 << 20;
const BATCH_VALUES: usize = 1 << 18;

/// A line of the kernel's report on this process, in bytes.
fn status(name: &str) -> u64 {
    let report = fs::read_to_string("/proc/self/status").unwrap();
    let line = report.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().next().unwrap().parse::<u64>().unwrap() << 10
}

/// Returns how far resident memory rose during `work`.
fn with_rise<T>(work: impl FnOnce() -> T) -> (T, u64) {
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let before = status("VmRSS:");
    (work(), status("VmHWM:").saturating_sub(before))
}

/// Only one small batch exists at a time, so that the rise is the fit's own.
fn prepared(settings: &str, rows: usize, features: usize) -> Training {
    let (rng, batch_rows) = (&mut fastrand::Rng::with_seed(1), BATCH_VALUES / features);
    let mut fit = None;
    for _ in 0..rows / batch_rows {
        let names = (0..features).map(|feature| format!("f{feature}")).chain(["label".to_owned()]);
        let column =
            |name| (name, shared(Float32Array::from_iter_values((0..batch_rows).map(|_| rng.f32()))));
        let batch = RecordBatch::try_from_iter(names.map(column)).unwrap();
        let open = || Fit::new(params(settings), Regression, columns(&batch), placement()).unwrap();
        fit.get_or_insert_with(open).push(&batch).unwrap();
    }
    fit.unwrap().prepare().unwrap()
}

fn assert_near(measured: u64, planned: u64, what: &str) {
    println!("{what}: {} MiB measured, {} MiB planned", measured / MIB, planned / MIB);
    assert!(planned > 200 * MIB && measured.abs_diff(planned) <= planned / 10, "{what}");
}

fn boost(training: &mut Training) {
    let budgeted = |training: &Training| (training.host_bytes(), training.peak_host_bytes());
    let before = budgeted(training);
    while !training.is_done() {
        training.boost_round().unwrap();
    }
    assert_eq!(budgeted(training), before);
}

#[test]
fn the_peak_is_the_plan_and_the_rounds_add_nothing() {
    for (settings, rows, features, residence) in [
        // Raw values make the peak, then kept histograms, and then the budget.
        ("numRounds=2", 700_000, 80, Residence::Resident),
        ("numRounds=2 maxDepth=8", 8000, 2000, Residence::Resident),
        ("numRounds=1 maxDepth=3 memoryBudget=240m", 4_000_000, 32, Residence::Disk),
    ] {
        let (mut training, before_rounds) = with_rise(|| prepared(settings, rows, features));
        let ((), in_rounds) = with_rise(|| boost(&mut training));
        let planned = training.plan().peak_host_bytes();
        assert_eq!(training.plan().choices.residence, residence);
        assert_near(before_rounds, planned, settings);
        assert!(in_rounds < planned / 50, "{settings}: the rounds took {in_rounds} more bytes");
    }

    let sim = emberwood_cuda_sim::install();
    let mut training = prepared("device=cuda numRounds=1 maxDepth=8", 4000, 2000);
    let allocations = sim.allocations();
    boost(&mut training);
    assert_eq!(sim.allocations(), allocations);
    assert_near(sim.peak_bytes() as u64, training.plan().footprint.gpu.total(), "the GPU");
}

//! Compares the GPU that this host really has with the reference trainer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Arc;

use emberwood_cuda::Gpu;
use emberwood_parity::{Case, Size, check_cuda, check_teams, reference_model};

/// Sizes, with how many cases of each are run for every unit of effort.
const SUITES: [(Size, u64); 3] = [
    (Size { rows: 2000, features: 12, rounds: 4 }, 10),
    (Size { rows: 1000, features: 150, rounds: 2 }, 2),
    (Size { rows: 300_000, features: 6, rounds: 2 }, 1),
];

fn main() -> ExitCode {
    let Ok(effort) = std::env::args().nth(1).map_or(Ok(10), |effort| effort.parse::<u64>()) else {
        eprintln!("usage: emberwood-gpu-check [EFFORT]");
        return ExitCode::from(2);
    };
    let gpu = match Gpu::open(0) {
        Ok(gpu) => Arc::new(gpu),
        Err(error) => {
            eprintln!("No usable GPU: {error}");
            return ExitCode::from(2);
        }
    };
    println!("{}", gpu.name());
    let cases = SUITES
        .iter()
        .flat_map(|&(size, count)| (0..count * effort).map(move |seed| Case::random(seed, size)));
    let outcomes: Vec<bool> = cases
        .map(|case| {
            let expected = reference_model(&case);
            let check = || {
                check_cuda(&case, &expected, &gpu);
                check_teams(&case, &expected, Some(&gpu));
            };
            catch_unwind(AssertUnwindSafe(check)).is_ok()
        })
        .collect();
    let passed = outcomes.iter().filter(|&&passed| passed).count();
    println!("{passed} passed, {} failed", outcomes.len() - passed);
    if passed == outcomes.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! Correct kernels give the right answers in both modes.

use std::time::Instant;

use emberwood_cuda_sim::Mode;

use crate::gpu::{Args, Gpu, MODES, Shape, blocks};

const BINS: usize = 8192;

fn scattered(count: u32, salt: u32) -> Vec<u32> {
    (0..count).map(|index| (index ^ salt).wrapping_mul(2_654_435_761) >> 7).collect()
}

fn check_histogram(gpu: &Gpu, values: &[u32]) {
    let (input, output) = (gpu.upload(values), gpu.words(BINS + 1));
    gpu.fill(output, 0, 4 * (BINS + 1)).unwrap();
    gpu.run("histogram", blocks(3), Args { input, output, count: values.len() as u32, bug: 0 }).unwrap();
    let mut expected = vec![0; BINS + 1];
    values.iter().for_each(|&value| expected[value as usize % BINS] += 1);
    expected[BINS] = values.len() as u32;
    assert_eq!(gpu.download::<u32>(output, BINS + 1).unwrap(), expected);
}

#[test]
fn many_host_threads_share_the_device() {
    for mode in MODES {
        let gpu = &Gpu::new(mode);
        std::thread::scope(|scope| {
            for salt in 0..8 {
                scope.spawn(move || {
                    gpu.bind();
                    (0..5).for_each(|round| check_histogram(gpu, &scattered(5000 + round, salt)));
                });
            }
        });
        assert_eq!((gpu.sim.launches("histogram"), gpu.sim.launches("copy")), (40, 0));
    }
}

#[test]
fn grids_and_blocks_have_two_dimensions() {
    for mode in MODES {
        let gpu = Gpu::new(mode);
        let output = gpu.words(21 * 10);
        let shape = Shape { grid: [3, 2, 1], block: [7, 5, 1], shared: 0 };
        gpu.run("coordinates", shape, Args { output, ..Args::default() }).unwrap();
        let expected: Vec<u32> = (0..10).flat_map(|y| (0..21).map(move |x| y << 16 | x)).collect();
        assert_eq!(gpu.download::<u32>(output, 210).unwrap(), expected);
    }
}

#[test]
fn each_instance_of_a_template_has_its_own_shared_array() {
    let values = scattered(256, 77);
    let largest = (0..256).max_by_key(|&thread| values[thread as usize]).unwrap();
    for mode in MODES {
        let gpu = Gpu::new(mode);
        let args = Args { input: gpu.upload(&values), output: gpu.words(2), ..Args::default() };
        gpu.run("extremes", blocks(1), args).unwrap();
        assert_eq!(gpu.download::<u32>(args.output, 2).unwrap(), [largest, *values.iter().min().unwrap()]);
    }
}

#[test]
fn lanes_exchange_values() {
    let expected: Vec<u32> = (0..64)
        .flat_map(|thread| {
            let (lane, warp) = (thread % 32, thread / 32);
            let up = if lane < 2 { thread } else { thread - 2 };
            let down = if lane >= 30 { thread } else { thread + 2 };
            [warp * 32 + 3, up, down, thread ^ 1, 0xAAAA_AAAA, warp, 1 - warp]
        })
        .collect();
    for mode in MODES {
        let gpu = Gpu::new(mode);
        let (input, output) = (gpu.upload(&(0..64).collect::<Vec<u32>>()), gpu.words(64 * 7));
        let shape = Shape { block: [64, 1, 1], ..blocks(1) };
        gpu.run("warp_operations", shape, Args { input, output, ..Args::default() }).unwrap();
        assert_eq!(gpu.download::<u32>(output, 64 * 7).unwrap(), expected);
    }
}

#[test]
fn arithmetic_follows_cuda() {
    // A fused multiply-add would keep the bits of the square that rounding drops.
    let near_one = 1.0 + 2f64.powi(-30);
    let doubles = [2.5, 1e30, near_one, near_one * near_one, f64::NAN, -1.5];
    let expected = [2, i64::MAX, 0, 2.5f64.to_bits() as i64, 2f32.to_bits().into(), 3, 13, -4, 1 << 40];
    for mode in MODES {
        let gpu = Gpu::new(mode);
        let args = Args { input: gpu.upload(&doubles), output: gpu.words(18), count: 3, bug: 0 };
        gpu.run("arithmetic", Shape { block: [1; 3], ..blocks(1) }, args).unwrap();
        assert_eq!(gpu.download::<i64>(args.output, 9).unwrap(), expected);
    }
}

#[test]
fn the_seed_chooses_the_order_of_blocks_and_threads() {
    let order = |seed| {
        let gpu = Gpu::new(Mode::Fast);
        gpu.sim.set_seed(seed);
        let args = Args { input: gpu.upload(&[0u32]), output: gpu.words(4096), ..Args::default() };
        gpu.run("arrival_order", blocks(16), args).unwrap();
        gpu.download::<u32>(args.output, 4096).unwrap()
    };
    let mut first = order(1);
    assert_eq!(first, order(1));
    assert_ne!(first, order(2));
    assert!(!first.is_sorted_by_key(|thread| thread / 256) && !first[..256].is_sorted());
    first.sort();
    assert!(first.into_iter().eq(0..4096));
}

#[test]
fn what_fast_mode_wrote_counts_as_written_in_checked_mode() {
    let gpu = Gpu::new(Mode::Checked);
    let (first, second, third) = (gpu.upload(&[9u32; 256]), gpu.words(256), gpu.words(256));
    for (mode, input, output) in [(Mode::Fast, first, second), (Mode::Checked, second, third)] {
        gpu.sim.set_mode(mode);
        gpu.run("copy", blocks(1), Args { input, output, count: 256, bug: 0 }).unwrap();
    }
    assert_eq!(gpu.download::<u32>(third, 256).unwrap(), [9; 256]);
}

#[test]
#[ignore = "prints the timings in the README"]
fn speed() {
    const LARGE: u32 = 1 << 22;
    for mode in MODES {
        let gpu = Gpu::new(mode);
        let (input, output) = (gpu.upload(&scattered(LARGE, 0)), gpu.upload(&[0u32; BINS + 1]));
        for (kernel, grid, count, repeats) in
            [("copy", 1, 256, 5000), ("histogram", 1, 256, 1000), ("histogram", 4, LARGE, 5)]
        {
            let (function, start) = (gpu.function(kernel), Instant::now());
            for _ in 0..repeats {
                gpu.launch(function, blocks(grid), &Args { input, output, count, bug: 0 }).unwrap();
            }
            println!("{mode:?} {kernel} of {count}: {:.1?}", start.elapsed() / repeats);
        }
        assert_eq!(gpu.synchronize(), Ok(()));
    }
}

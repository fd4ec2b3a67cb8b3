//! Each planted bug is caught under every seed, and its correct twin under none.

use cudarc::driver::sys::CUresult;
use emberwood_cuda_sim::{FaultKind, Mode};

use crate::gpu::{Args, Gpu, MODES, Result, Shape, blocks};

const COUNT: usize = 512;

fn run(gpu: &Gpu, kernel: &str, bug: bool) -> Result {
    let input = gpu.upload(&[0u32; COUNT]);
    let args = Args { input, output: gpu.words(COUNT), count: COUNT as u32, bug: bug.into() };
    gpu.run(kernel, Shape { shared: 1024, ..blocks(2) }, args)
}

fn check(kernel: &str, kind: FaultKind, words: &str, caught_in: &[Mode]) {
    for mode in MODES {
        for seed in 0..8 {
            let gpu = Gpu::new(mode);
            gpu.sim.set_seed(seed);
            assert_eq!(
                (run(&gpu, kernel, false), gpu.sim.last_fault()),
                (Ok(()), None),
                "{mode:?}, seed {seed}"
            );
            if caught_in.contains(&mode) {
                assert!(run(&gpu, kernel, true).is_err(), "missed in {mode:?} mode with seed {seed}");
                let fault = gpu.sim.last_fault().unwrap();
                assert_eq!((fault.kind, fault.kernel.as_deref()), (kind, Some(kernel)), "{fault}");
                assert!(fault.detail.contains(words), "{fault}");
            }
        }
    }
}

macro_rules! planted {
    ($modes:expr; $($kernel:ident: $kind:ident, $words:literal;)*) => {$(
        #[test]
        fn $kernel() {
            check(stringify!($kernel), FaultKind::$kind, $words, &$modes);
        }
    )*};
}

planted! {
    MODES;
    global_write_past_end: OutOfBounds, "global allocation of 2048 bytes";
    global_write_before_start: OutOfBounds, "global allocation of 2048 bytes";
    global_atomic_past_end: OutOfBounds, "global";
    memset_past_end: OutOfBounds, "global";
    shared_write_past_end: OutOfBounds, "shared variable `tile`";
    dynamic_shared_overrun: OutOfBounds, "shared variable `(dynamic)`";
    return_before_barrier: DivergentBarrier, "has returned";
    warps_at_different_barriers: DivergentBarrier, "__syncthreads at planted.cu";
    barrier_in_uneven_loop: DivergentBarrier, "has returned";
    lane_skips_shuffle: DivergentBarrier, "warp operation";
    partial_warp_mask: Unsupported, "0x7fffffff";
}

planted! {
    [Mode::Checked];
    global_read_past_end: OutOfBounds, "read of 4 bytes at offset 2048 of the global";
    global_read_far_past_end: OutOfBounds, "global";
    struct_copy_past_end: OutOfBounds, "read of 12 bytes";
    memcpy_past_end: OutOfBounds, "read of 2048 bytes";
    shared_read_before_start: OutOfBounds, "offset -4 of the shared variable `tile`";
    shared_row_overrun: OutOfBounds, "index";
    local_array_overrun: OutOfBounds, "index";
    global_writes_from_two_blocks: Race, "global";
    global_read_from_another_block: Race, "global";
    global_read_without_barrier: Race, "global";
    global_plain_read_beside_atomics: Race, "atomic update";
    global_write_beside_atomic_reads: Race, "atomic read";
    neighbouring_bytes: Race, "write of 1 bytes";
    shared_read_without_barrier: Race, "shared variable `tile`";
    shared_overwrite_while_others_read: Race, "shared variable `total`";
    shared_add_without_atomic: Race, "shared variable `total`";
    shared_struct_cleared_without_barrier: Race, "shared variable `triples`";
    lanes_without_syncwarp: Race, "shared";
    syncwarp_between_warps: Race, "shared";
    shuffle_as_a_barrier: Race, "others of its warp";
    global_unwritten_read: UnwrittenRead, "offset 1200 of the global";
    global_atomic_on_unwritten: UnwrittenRead, "atomic update";
    global_word_partly_written: UnwrittenRead, "global";
    shared_unwritten_read: UnwrittenRead, "offset 0 of the shared variable `tile`";
    shared_left_by_another_block: UnwrittenRead, "shared variable `value`";
    large_copy_of_unwritten: UnwrittenRead, "read of 8400 bytes";
    misaligned_word: Misaligned, "aligned";
    misaligned_vector: Misaligned, "aligned";
    misaligned_atomic: Misaligned, "aligned";
    division_by_zero: UndefinedArithmetic, "zero";
    oversized_shift: UndefinedArithmetic, "shift";
    float_too_large: UndefinedArithmetic, "float";
}

#[test]
fn a_kernel_may_read_only_live_device_memory() {
    let gpu = Gpu::new(Mode::Checked);
    let host = [0u32; 256];
    let (live, freed, output) = (gpu.upload(&host), gpu.upload(&host), gpu.words(256));
    gpu.free(freed).unwrap();
    gpu.upload(&host);
    for (input, expected) in [
        (live, None),
        (freed, Some(FaultKind::UseAfterFree)),
        (host.as_ptr() as u64, Some(FaultKind::InvalidPointer)),
        (0, Some(FaultKind::InvalidPointer)),
    ] {
        gpu.sim.reset();
        gpu.sim.set_mode(Mode::Checked);
        let outcome = gpu.run("copy", blocks(1), Args { input, output, count: 256, bug: 0 });
        assert_eq!(gpu.fault_kind(), expected);
        assert_eq!(outcome.err(), expected.map(|_| CUresult::CUDA_ERROR_ILLEGAL_ADDRESS));
    }
}

#[test]
fn a_report_names_the_block_the_thread_and_the_line() {
    let gpu = Gpu::new(Mode::Checked);
    run(&gpu, "global_write_past_end", true).unwrap_err();
    let mut lines = include_str!("kernels/planted.cu").lines();
    let line = 1 + lines.position(|line| line.contains("global_write_past_end")).unwrap();
    let expected = format!(
        "OutOfBounds in kernel global_write_past_end, block [1, 0, 0], thread [255, 0, 0], at planted.cu:{line}: "
    );
    let report = gpu.sim.last_fault().unwrap().to_string();
    assert!(report.starts_with(&expected), "{report}");
}

#[test]
fn a_kernel_fault_sticks_until_a_reset_but_memory_can_be_freed() {
    let gpu = Gpu::new(Mode::Fast);
    let (output, function) = (gpu.words(256), gpu.function("global_write_past_end"));
    let args = Args { output, bug: 1, ..Args::default() };
    assert_eq!(gpu.launch(function, blocks(1), &args), Ok(()));

    let failed = Err(CUresult::CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_eq!(gpu.synchronize(), failed);
    assert_eq!(gpu.allocate(4).map(drop), failed);
    assert_eq!(gpu.launch(function, blocks(1), &args), failed);
    assert_eq!((gpu.free(output), gpu.sim.live_bytes()), (failed, 0));

    gpu.sim.reset();
    assert_eq!((run(&gpu, "global_write_past_end", false), gpu.sim.last_fault()), (Ok(()), None));
}

#[test]
fn in_fast_mode_races_and_unwritten_memory_change_the_result() {
    let gpu = Gpu::new(Mode::Fast);
    let result = |kernel, bug| {
        let output = gpu.words(256);
        gpu.run(kernel, blocks(1), Args { output, bug, ..Args::default() }).unwrap();
        gpu.download::<u32>(output, 256).unwrap()
    };
    for kernel in ["shared_read_without_barrier", "shared_unwritten_read"] {
        assert_eq!(result(kernel, 0), result(kernel, 0));
        assert_ne!(result(kernel, 0), result(kernel, 1));
    }
    assert_eq!(gpu.download::<u8>(gpu.words(1), 4).unwrap(), [0xCD; 4]);
}

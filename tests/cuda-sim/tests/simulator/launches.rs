//! Launches that a real driver refuses, beside the largest that it accepts.

use cudarc::driver::result;
use cudarc::driver::sys::{CUfunction_attribute, CUresult};
use emberwood_cuda_sim::{FaultKind, Mode};

use crate::gpu::{Args, Gpu, Result, Shape, blocks, status};

const REFUSED: Result = Err(CUresult::CUDA_ERROR_INVALID_VALUE);
/// The static shared memory of `histogram`.
const STATIC: u32 = 33 << 10;

fn run(gpu: &Gpu, kernel: &str, shape: Shape) -> Result {
    gpu.run(kernel, shape, Args { output: gpu.upload(&[0u32; 8193]), ..Args::default() })
}

#[test]
fn arguments_must_have_the_size_of_the_parameter() {
    let gpu = Gpu::new(Mode::Fast);
    let copy = gpu.function("copy");
    assert_eq!((gpu.launch(copy, blocks(1), &[0u8; 24]), gpu.fault_kind()), (Ok(()), None));
    assert_eq!(gpu.launch(copy, blocks(1), &[0u8; 20]), REFUSED);
    assert_eq!(gpu.launch(copy, blocks(1), &[0u8; 32]), REFUSED);
    assert_eq!((gpu.fault_kind(), gpu.sim.launches("copy")), (Some(FaultKind::LaunchArguments), 1));
}

#[test]
fn arguments_may_come_as_a_list() {
    let gpu = Gpu::new(Mode::Checked);
    let mut args = Args { input: gpu.upload(&[7u32]), output: gpu.words(1), count: 1, bug: 0 };
    let (copy, list) = (gpu.function("copy"), &mut [(&raw mut args).cast()]);
    // SAFETY: the list points to the kernel's one argument.
    unsafe { result::launch_kernel(copy, (1, 1, 1), (32, 1, 1), 0, std::ptr::null_mut(), list) }.unwrap();
    assert_eq!(gpu.download::<u32>(args.output, 1).unwrap(), [7]);
}

#[test]
fn grids_and_blocks_have_limits() {
    let gpu = Gpu::new(Mode::Fast);
    for (kernel, grid, block, expected) in [
        ("copy", [1, 65_535, 1], [1, 1, 1], Ok(())),
        ("copy", [1, 65_536, 1], [1, 1, 1], REFUSED),
        ("copy", [1 << 31, 1, 1], [1, 1, 1], REFUSED),
        ("copy", [0, 1, 1], [1, 1, 1], REFUSED),
        ("copy", [1, 1, 1], [1, 0, 1], REFUSED),
        ("copy", [1, 1, 1], [1, 1, 64], Ok(())),
        ("copy", [1, 1, 1], [1, 1, 65], REFUSED),
        ("copy", [1, 1, 1], [128, 2, 1], Ok(())),
        ("copy", [1, 1, 1], [257, 1, 1], REFUSED),
        ("coordinates", [1, 1, 1], [32, 32, 1], Ok(())),
        ("coordinates", [1, 1, 1], [32, 33, 1], REFUSED),
    ] {
        gpu.sim.reset();
        assert_eq!(run(&gpu, kernel, Shape { grid, block, shared: 0 }), expected, "{grid:?} of {block:?}");
        assert_eq!(gpu.fault_kind(), expected.err().map(|_| FaultKind::LaunchLimit));
    }
}

#[test]
fn static_and_dynamic_shared_memory_have_one_limit() {
    let gpu = Gpu::new(Mode::Fast);
    for (kernel, most) in [("copy", 48 << 10), ("histogram", (48 << 10) - STATIC)] {
        assert_eq!(run(&gpu, kernel, Shape { shared: most, ..blocks(1) }), Ok(()));
        assert_eq!(run(&gpu, kernel, Shape { shared: most + 1, ..blocks(1) }), REFUSED);
    }
    assert_eq!(gpu.fault_kind(), Some(FaultKind::LaunchLimit));
}

#[test]
fn the_compute_capability_limits_an_opt_in_to_more_shared_memory() {
    for (capability, kibibytes) in [(52, 48), (70, 96), (75, 64), (80, 163), (86, 99), (90, 227), (120, 99)] {
        let gpu = Gpu::new(Mode::Fast);
        gpu.sim.set_compute_capability(capability);
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let function = gpu.function("histogram");
        // SAFETY: the function's module is loaded.
        let opt_in =
            |bytes| status(unsafe { result::function::set_function_attribute(function, attribute, bytes) });
        let most = (kibibytes << 10) - STATIC;
        assert_eq!((opt_in(most as i32 + 1), opt_in(most as i32)), (REFUSED, Ok(())));
        assert_eq!(run(&gpu, "histogram", Shape { shared: most, ..blocks(1) }), Ok(()));
        assert_eq!(run(&gpu, "histogram", Shape { shared: most + 1, ..blocks(1) }), REFUSED);
    }
}

#[test]
fn a_function_ends_with_its_module() {
    let gpu = Gpu::new(Mode::Fast);
    let copy = gpu.function("copy");
    assert_eq!(gpu.launch(copy, blocks(1), &Args::default()), Ok(()));
    // SAFETY: the simulator checks later uses of the module.
    unsafe { result::module::unload(gpu.module()) }.unwrap();
    assert_eq!(gpu.launch(copy, blocks(1), &Args::default()), Err(CUresult::CUDA_ERROR_INVALID_HANDLE));
}

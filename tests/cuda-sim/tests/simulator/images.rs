//! Which of NVRTC's real cubins and PTX a device accepts.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use cudarc::driver::sys::CUresult;
use emberwood_cuda_sim::Mode;
use libloading::Library;

use crate::gpu::{Gpu, SOURCE};

const ONE_KERNEL: &str = "extern \"C\" __global__ void copy(int) {}";

static NVRTC: LazyLock<Library> = LazyLock::new(|| {
    let path = std::env::var("EMBERWOOD_NVRTC").expect("Cargo's configuration sets EMBERWOOD_NVRTC");
    // SAFETY: this is NVIDIA's library, which is made to be loaded.
    unsafe { Library::new(path) }.expect("`make tools` installs NVRTC")
});

fn compile(source: &str, architecture: &str) -> Vec<u8> {
    type Program = *mut c_void;
    type Text = *const c_char;
    type Create = unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
    type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
    type Get = unsafe extern "C" fn(Program, *mut c_void) -> c_int;
    type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

    let kind = if architecture.starts_with("sm_") { "CUBIN" } else { "PTX" };
    let (source, option) =
        (CString::new(source).unwrap(), CString::new(format!("-arch={architecture}")).unwrap());
    // SAFETY: the types are those in nvrtc.h, and the buffer has the size that NVRTC asks for.
    unsafe {
        let (mut program, mut size) = (null_mut(), 0usize);
        let get = |suffix| NVRTC.get::<Get>(format!("nvrtcGet{kind}{suffix}")).unwrap();
        let create = NVRTC.get::<Create>("nvrtcCreateProgram").unwrap();
        assert_eq!(create(&mut program, source.as_ptr(), null(), 0, null(), null()), 0);
        assert_eq!(NVRTC.get::<Compile>("nvrtcCompileProgram").unwrap()(program, 1, &option.as_ptr()), 0);
        assert_eq!(get("Size")(program, (&raw mut size).cast()), 0);
        let mut image = vec![0u8; size];
        assert_eq!(get("")(program, image.as_mut_ptr().cast()), 0);
        assert_eq!(NVRTC.get::<Destroy>("nvrtcDestroyProgram").unwrap()(&mut program), 0);
        image
    }
}

#[test]
fn a_cubin_runs_on_later_devices_of_its_own_major_version() {
    let cases: [(u32, &[u32]); 8] = [
        (52, &[52]),
        (60, &[60, 61]),
        (70, &[70, 75]),
        (75, &[75]),
        (80, &[80, 89]),
        (90, &[90]),
        (100, &[100, 103]),
        (120, &[120]),
    ];
    for (architecture, accepted) in cases {
        let cubin = compile(ONE_KERNEL, &format!("sm_{architecture}"));
        let gpu = Gpu::new(Mode::Fast);
        for device in [50, 52, 60, 61, 70, 75, 80, 89, 90, 100, 103, 120, 130] {
            gpu.sim.set_compute_capability(device);
            let outcome = gpu.load(&cubin).and_then(|module| gpu.function_in(module, "copy"));
            let expected = (!accepted.contains(&device)).then_some(CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU);
            assert_eq!(outcome.err(), expected, "sm_{architecture} on {device}");
        }
    }
}

#[test]
fn ptx_needs_a_new_enough_device_and_driver() {
    let ptx = compile(ONE_KERNEL, "compute_90");
    let gpu = Gpu::new(Mode::Fast);
    for (device, driver, expected) in [
        (130, 12090, None),
        (89, 12090, Some(CUresult::CUDA_ERROR_INVALID_PTX)),
        (90, 12080, Some(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)),
    ] {
        gpu.sim.set_compute_capability(device);
        gpu.sim.set_driver_version(driver);
        assert_eq!(gpu.load(&ptx).and_then(|module| gpu.function_in(module, "copy")).err(), expected);
    }
}

#[test]
fn a_module_has_only_the_kernels_of_its_image() {
    let (one, all) = (compile(ONE_KERNEL, "sm_90"), compile(SOURCE, "sm_90"));
    let gpu = Gpu::new(Mode::Fast);
    let find = |image| gpu.function_in(gpu.load(image)?, "histogram").map(drop);
    assert_eq!((find(&all), find(&one)), (Ok(()), Err(CUresult::CUDA_ERROR_NOT_FOUND)));
    assert_eq!(find(b"not a module\0"), Err(CUresult::CUDA_ERROR_INVALID_IMAGE));
}

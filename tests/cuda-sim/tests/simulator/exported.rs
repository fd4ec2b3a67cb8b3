//! Another process needs only the exported folder, and takes its settings from the environment.

use std::path::Path;
use std::process::Command;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUdevice_attribute};

#[test]
fn another_process_finds_the_driver_and_its_settings() {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cuda-sim-export-{}", std::process::id()));
    assert!(Command::new(env!("CARGO_BIN_EXE_emberwood-cuda-sim")).arg(&folder).status().unwrap().success());
    let describe = |settings: &[(&str, &str)]| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "exported::describe_device", "--ignored", "--nocapture"])
            .env_clear()
            .env("LD_LIBRARY_PATH", &folder)
            .envs(settings.iter().map(|(name, value)| (format!("EMBERWOOD_SIM_{name}"), value)))
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    for (settings, expected) in [
        (&[][..], "driver 12090, major 9, 1073741824 bytes, unwritten download true"),
        (
            &[("DRIVER_VERSION", "12020"), ("CC", "52"), ("MEMORY", "4096"), ("MODE", "checked")],
            "driver 12020, major 5, 4096 bytes, unwritten download false",
        ),
        (&[("INIT_ERROR", "100")], "CUDA_ERROR_NO_DEVICE"),
        (&[("MODE", "slow")], "EMBERWOOD_SIM_MODE must be fast or checked"),
    ] {
        let description = describe(settings);
        assert!(description.contains(expected), "{description}");
    }
    std::fs::remove_dir_all(&folder).unwrap();
}

#[test]
#[ignore = "the child process of the test above"]
fn describe_device() {
    // SAFETY: the calls follow the driver API, and `version` and the download's buffer are writable.
    unsafe {
        assert!(sys::is_culib_present());
        result::init().unwrap();
        let mut version = 0;
        sys::cuDriverGetVersion(&mut version).result().unwrap();
        let major = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
        let (major, bytes) =
            (result::device::get_attribute(0, major).unwrap(), result::device::total_mem(0).unwrap());
        result::ctx::set_current(result::primary_ctx::retain(0).unwrap()).unwrap();
        let unwritten = result::malloc_sync(1).unwrap();
        let allowed = result::memcpy_dtoh_async(&mut [0u8], unwritten, std::ptr::null_mut()).is_ok();
        eprintln!("driver {version}, major {major}, {bytes} bytes, unwritten download {allowed}");
    }
}

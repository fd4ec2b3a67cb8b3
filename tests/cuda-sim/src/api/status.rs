//! Names and descriptions of statuses.

use std::ffi::c_char;

use cudarc::driver::sys::CUresult;

use super::{Out, Status, put};

macro_rules! statuses {
    ($($name:ident: $description:literal,)*) => {
        &[$((CUresult::$name, [concat!(stringify!($name), "\0"), concat!($description, "\0")])),*]
    };
}

/// Those that the simulator returns, and those that a real `cuInit` does.
const STATUSES: &[(CUresult, [&str; 2])] = statuses! {
    CUDA_SUCCESS: "no error",
    CUDA_ERROR_INVALID_VALUE: "an argument is invalid",
    CUDA_ERROR_OUT_OF_MEMORY: "out of memory",
    CUDA_ERROR_NOT_INITIALIZED: "the driver is not initialised",
    CUDA_ERROR_STUB_LIBRARY: "the driver is a stub library",
    CUDA_ERROR_DEVICE_UNAVAILABLE: "the device is busy or unavailable",
    CUDA_ERROR_NO_DEVICE: "there is no CUDA device",
    CUDA_ERROR_INVALID_DEVICE: "no device has this ordinal",
    CUDA_ERROR_INVALID_IMAGE: "the module image is invalid",
    CUDA_ERROR_INVALID_CONTEXT: "there is no valid context",
    CUDA_ERROR_NO_BINARY_FOR_GPU: "the module has no code for this device",
    CUDA_ERROR_INVALID_PTX: "the PTX cannot be compiled for this device",
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION: "the PTX is newer than the driver",
    CUDA_ERROR_OPERATING_SYSTEM: "a call to the operating system failed",
    CUDA_ERROR_INVALID_HANDLE: "a handle is invalid",
    CUDA_ERROR_NOT_FOUND: "nothing has this name",
    CUDA_ERROR_ILLEGAL_ADDRESS: "a kernel used an illegal address",
    CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: "part of the host memory is already pinned",
    CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED: "no pinned memory starts at this address",
    CUDA_ERROR_MISALIGNED_ADDRESS: "a kernel used a misaligned address",
    CUDA_ERROR_LAUNCH_FAILED: "a kernel failed",
    CUDA_ERROR_NOT_SUPPORTED: "the operation is not supported",
    CUDA_ERROR_SYSTEM_NOT_READY: "the system is not ready",
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: "the library and the kernel driver have different versions",
    CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: "the device does not support forward compatibility",
    CUDA_ERROR_UNKNOWN: "unknown error",
};

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, name: Out<*const c_char>) -> Status {
    look_up(status, 0, name)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, description: Out<*const c_char>) -> Status {
    look_up(status, 1, description)
}

fn look_up(status: Status, column: usize, out: Out<*const c_char>) -> Status {
    let row = STATUSES.iter().find(|(known, _)| *known as Status == status);
    let text = row.map_or(std::ptr::null(), |(_, texts)| texts[column].as_ptr().cast());
    match (put(out, text), row) {
        (Ok(()), Some(_)) => CUresult::CUDA_SUCCESS as Status,
        _ => CUresult::CUDA_ERROR_INVALID_VALUE as Status,
    }
}

//! Initialisation, and questions about the device.

use std::ffi::c_int;

use cudarc::driver::sys::{CUdevice_attribute, CUresult};

use super::{Out, Result, Status, initialised, put};
use crate::abi::WARP_SIZE;
use crate::driver::DRIVER;
use crate::fault::{Fault, FaultKind};
use crate::limits;

const NAME: &[u8] = b"Emberwood CUDA simulator";

pub fn require_device(ordinal: c_int) -> Result {
    if ordinal == 0 { Ok(()) } else { Err(CUresult::CUDA_ERROR_INVALID_DEVICE.into()) }
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    if flags != 0 {
        return CUresult::CUDA_ERROR_INVALID_VALUE as Status;
    }
    let mut driver = DRIVER.lock();
    driver.initialised |= driver.settings.init_error == 0;
    driver.settings.init_error
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<u32>) -> Status {
    match put(version, DRIVER.lock().settings.driver_version) {
        Ok(()) => CUresult::CUDA_SUCCESS as Status,
        Err(_) => CUresult::CUDA_ERROR_INVALID_VALUE as Status,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<c_int>) -> Status {
    initialised(|_| put(count, 1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<c_int>, ordinal: c_int) -> Status {
    initialised(|_| require_device(ordinal).and_then(|()| put(device, ordinal)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut u8, capacity: c_int, device: c_int) -> Status {
    initialised(|_| {
        require_device(device)?;
        if name.is_null() || capacity <= 0 {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        let length = NAME.len().min(capacity as usize - 1);
        // SAFETY: the caller's buffer has `capacity` bytes, which is more than `length`.
        unsafe {
            name.copy_from(NAME.as_ptr(), length);
            name.add(length).write(0);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) -> Status {
    initialised(|driver| require_device(device).and_then(|()| put(bytes, driver.settings.capacity)))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<c_int>, attribute: u32, device: c_int) -> Status {
    initialised(|driver| {
        require_device(device)?;
        let known = attribute_value(attribute, driver.settings.compute_capability);
        let unknown = || Fault::new(FaultKind::Unsupported, format!("device attribute {attribute}"));
        put(value, known.ok_or_else(unknown)? as c_int)
    })
}

fn attribute_value(attribute: u32, capability: u32) -> Option<usize> {
    use CUdevice_attribute::*;
    let values = [
        (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability as usize / 10),
        (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability as usize % 10),
        (CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 0),
        (CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, limits::MULTIPROCESSORS),
        (CU_DEVICE_ATTRIBUTE_WARP_SIZE, WARP_SIZE),
        (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, limits::MAX_THREADS_PER_BLOCK),
        (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, limits::threads_per_multiprocessor(capability)),
        (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, limits::MAX_BLOCK[0] as usize),
        (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, limits::MAX_BLOCK[1] as usize),
        (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, limits::MAX_BLOCK[2] as usize),
        (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, limits::MAX_GRID[0] as usize),
        (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, limits::MAX_GRID[1] as usize),
        (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, limits::MAX_GRID[2] as usize),
        (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, limits::SHARED_PER_BLOCK),
        (
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            limits::shared_per_block_after_opt_in(capability),
        ),
        (
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            limits::shared_per_multiprocessor(capability),
        ),
        (CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0),
    ];
    values.into_iter().find(|&(known, _)| known as u32 == attribute).map(|(_, value)| value)
}

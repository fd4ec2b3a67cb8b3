//! Modules and their functions. An image says which kernels exist; their code comes from g++.

use std::ffi::{CStr, c_char, c_int};

use cudarc::driver::sys::{CUfunction_attribute, CUresult};

use super::{Out, Status, in_context, put, releasing, unknown};
use crate::driver::{Function, Handle};
use crate::fault::{Fault, FaultKind};
use crate::{image, limits};

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const u8) -> Status {
    in_context(|driver| {
        if image.is_null() {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        // SAFETY: the caller passes a cubin or PTX text.
        let kernels = unsafe { image::kernel_names(image, &driver.settings) }?;
        let handle = driver.new_handle();
        put(module, handle)?;
        driver.modules.insert(handle, kernels);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    releasing(|driver| {
        driver.modules.remove(&module).ok_or_else(|| unknown("module", module))?;
        driver.functions.retain(|_, function| function.module != module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    in_context(|driver| {
        let in_image = driver.modules.get(&module).ok_or_else(|| unknown("module", module))?;
        if name.is_null() {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        // SAFETY: the caller passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        if !in_image.iter().any(|known| *known == name) {
            return Err(CUresult::CUDA_ERROR_NOT_FOUND.into());
        }
        let kernel = driver.kernel_sets.iter().rev().find_map(|set| set.find(&name)).ok_or_else(|| {
            Fault::new(FaultKind::Unsupported, format!("the simulator was built without the kernel {name}"))
        })?;
        let is_same = |known: &Function| known.module == module && std::ptr::eq(known.kernel, kernel);
        let known = driver.functions.iter().find_map(|(&handle, known)| is_same(known).then_some(handle));
        let handle = known.unwrap_or_else(|| driver.new_handle());
        driver.functions.entry(handle).or_insert(Function { module, kernel, dynamic_shared_limit: None });
        put(function, handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(handle: Handle, attribute: u32, value: c_int) -> Status {
    in_context(|driver| {
        let function = driver.functions.get_mut(&handle).ok_or_else(|| unknown("function", handle))?;
        if attribute != CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as u32 {
            return Err(Fault::new(FaultKind::Unsupported, format!("function attribute {attribute}")).into());
        }
        let limit = limits::shared_per_block_after_opt_in(driver.settings.compute_capability);
        let fits = |bytes: &usize| function.kernel.static_shared_bytes() + bytes <= limit;
        let bytes = usize::try_from(value).ok().filter(fits).ok_or(CUresult::CUDA_ERROR_INVALID_VALUE)?;
        function.dynamic_shared_limit = Some(bytes);
        Ok(())
    })
}

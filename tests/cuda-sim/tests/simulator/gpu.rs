//! Safe wrappers that give each test a context and the test kernels.
//!
//! The simulator checks handles and device pointers, so passing bad ones is safe here.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{LazyLock, Once};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};
use emberwood_cuda_sim::{FaultKind, Mode, Simulator};

pub type Result<T = ()> = std::result::Result<T, CUresult>;

pub const MODES: [Mode; 2] = [Mode::Fast, Mode::Checked];

pub const SOURCE: &str = concat!(
    "#line 1 \"common.cu\"\n",
    include_str!("kernels/common.cu"),
    "#line 1 \"correct.cu\"\n",
    include_str!("kernels/correct.cu"),
    "#line 1 \"planted.cu\"\n",
    include_str!("kernels/planted.cu"),
);

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let declared = SOURCE.lines().filter_map(|line| Some(line.strip_prefix("KERNEL(")?.split_once(')')?.0));
    declared.chain(["coordinates"]).collect()
});

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Args {
    pub input: u64,
    pub output: u64,
    pub count: u32,
    pub bug: u32,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
}

pub fn blocks(count: u32) -> Shape {
    Shape { grid: [count, 1, 1], block: [256, 1, 1], shared: 0 }
}

pub fn status<T>(outcome: std::result::Result<T, DriverError>) -> Result<T> {
    outcome.map_err(|error| error.0)
}

pub struct Gpu {
    pub sim: Simulator,
    context: usize,
    module: usize,
}

impl Gpu {
    pub fn new(mode: Mode) -> Self {
        static COMPILE: Once = Once::new();
        let sim = emberwood_cuda_sim::install();
        COMPILE.call_once(|| {
            let folder =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cuda-sim-{}", std::process::id()));
            sim.add_kernels(SOURCE, &NAMES, &folder).unwrap_or_else(|error| panic!("{error}"));
            std::fs::remove_dir_all(folder).unwrap();
        });
        sim.set_mode(mode);
        result::init().unwrap();
        // SAFETY: device 0 exists.
        let context = unsafe { result::primary_ctx::retain(0) }.unwrap() as usize;
        let mut gpu = Self { sim, context, module: 0 };
        gpu.bind();
        // The simulator reads only the head of PTX and the names, so most tests need no NVRTC.
        let entries: String = NAMES.iter().map(|name| format!(".entry {name}()\n")).collect();
        gpu.module =
            gpu.load(format!(".version 8.0\n.target sm_52\n{entries}\0").as_bytes()).unwrap() as usize;
        gpu
    }

    pub fn context(&self) -> sys::CUcontext {
        self.context as _
    }

    pub fn module(&self) -> sys::CUmodule {
        self.module as _
    }

    pub fn bind(&self) {
        // SAFETY: the context is retained.
        unsafe { result::ctx::set_current(self.context()) }.unwrap();
    }

    pub fn fault_kind(&self) -> Option<FaultKind> {
        self.sim.last_fault().map(|fault| fault.kind)
    }

    pub fn load(&self, image: &[u8]) -> Result<sys::CUmodule> {
        // SAFETY: tests pass a whole ELF file or text that ends in a zero byte.
        status(unsafe { result::module::load_data(image.as_ptr().cast()) })
    }

    pub fn function_in(&self, module: sys::CUmodule, name: &str) -> Result<sys::CUfunction> {
        // SAFETY: the handle is checked.
        status(unsafe { result::module::get_function(module, CString::new(name).unwrap()) })
    }

    pub fn function(&self, name: &str) -> sys::CUfunction {
        self.function_in(self.module(), name).unwrap()
    }

    pub fn allocate(&self, bytes: usize) -> Result<u64> {
        // SAFETY: allocating has no preconditions.
        status(unsafe { result::malloc_sync(bytes) })
    }

    pub fn words(&self, count: usize) -> u64 {
        self.allocate(4 * count).unwrap()
    }

    pub fn free(&self, address: u64) -> Result {
        // SAFETY: the pointer is checked.
        status(unsafe { result::free_sync(address) })
    }

    pub fn fill(&self, address: u64, value: u8, bytes: usize) -> Result {
        // SAFETY: the pointer is checked.
        status(unsafe { result::memset_d8_async(address, value, bytes, null_mut()) })
    }

    pub fn write<T>(&self, address: u64, values: &[T]) -> Result {
        // SAFETY: the pointer is checked, and the copy ends before the call does.
        status(unsafe { result::memcpy_htod_async(address, values, null_mut()) })
    }

    pub fn upload<T>(&self, values: &[T]) -> u64 {
        let address = self.allocate(size_of_val(values)).unwrap();
        self.write(address, values).unwrap();
        address
    }

    pub fn download<T: Clone + Default>(&self, address: u64, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::default(); count];
        // SAFETY: the pointer is checked, and tests download only integers.
        status(unsafe { result::memcpy_dtoh_async(&mut values, address, null_mut()) })?;
        Ok(values)
    }

    pub fn launch<T>(&self, function: sys::CUfunction, shape: Shape, arguments: &T) -> Result {
        self.launch_in(null_mut(), function, shape, arguments)
    }

    pub fn launch_in<T>(
        &self,
        stream: sys::CUstream,
        function: sys::CUfunction,
        shape: Shape,
        arguments: &T,
    ) -> Result {
        let size = size_of::<T>();
        let mut extra = [1, std::ptr::from_ref(arguments) as usize, 2, &raw const size as usize, 0];
        let Shape { grid: [x, y, z], block: [width, height, depth], shared } = shape;
        let extra = extra.as_mut_ptr().cast::<*mut c_void>();
        // SAFETY: `extra` describes the arguments. In fast mode, the test kernels stray only into guard bytes.
        let outcome = unsafe {
            sys::cuLaunchKernel(function, x, y, z, width, height, depth, shared, stream, null_mut(), extra)
        };
        status(outcome.result())
    }

    pub fn synchronize(&self) -> Result {
        // SAFETY: the default stream always exists.
        status(unsafe { result::stream::synchronize(null_mut()) })
    }

    pub fn run(&self, kernel: &str, shape: Shape, args: Args) -> Result {
        self.launch(self.function(kernel), shape, &args)?;
        self.synchronize()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: this ends the only reference, which frees what the test allocated.
        unsafe { result::primary_ctx::release(0) }.unwrap();
    }
}

//! The device, its memory and its context, as host code sees them.

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use emberwood_cuda_sim::{FaultKind, Mode};

use crate::gpu::{Args, Gpu, MODES, Result, blocks, status};

const REFUSED: Result = Err(CUresult::CUDA_ERROR_INVALID_VALUE);

#[test]
fn the_device_describes_itself() {
    use CUdevice_attribute::*;
    let gpu = Gpu::new(Mode::Fast);
    gpu.sim.set_compute_capability(52);
    // SAFETY: device 0 exists.
    let attribute = |attribute| unsafe { result::device::get_attribute(0, attribute) }.unwrap();
    assert_eq!(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), 5);
    assert_eq!(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), 2);
    assert_eq!(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 2);
    assert_eq!(result::device::get_count(), Ok(1));
    assert_eq!(result::device::get_name(0).unwrap(), "Emberwood CUDA simulator");
    assert_eq!(status(result::device::get(1)), Err(CUresult::CUDA_ERROR_INVALID_DEVICE));
}

#[test]
fn initialisation_can_be_made_to_fail() {
    let sim = emberwood_cuda_sim::install();
    sim.set_init_error(CUresult::CUDA_ERROR_STUB_LIBRARY as u32);
    let error = result::init().unwrap_err();
    assert_eq!(error.error_name().unwrap(), c"CUDA_ERROR_STUB_LIBRARY");
    assert_eq!(error.error_string().unwrap(), c"the driver is a stub library");
    assert_eq!(status(result::device::get_count()), Err(CUresult::CUDA_ERROR_NOT_INITIALIZED));
    sim.reset();
    assert_eq!(result::init(), Ok(()));
}

#[test]
fn memory_is_counted_to_the_byte() {
    let gpu = Gpu::new(Mode::Fast);
    gpu.sim.set_capacity(1000);
    let first = gpu.allocate(601).unwrap();
    assert_eq!((first % 256, result::mem_get_info()), (0, Ok((399, 1000))));
    assert_eq!(gpu.allocate(400), Err(CUresult::CUDA_ERROR_OUT_OF_MEMORY));
    assert_eq!(gpu.allocate(0).map(drop), REFUSED);
    gpu.allocate(399).unwrap();
    gpu.free(first).unwrap();
    assert_eq!((gpu.sim.live_bytes(), gpu.sim.peak_bytes(), gpu.sim.last_fault()), (399, 1000, None));
    gpu.sim.reset();
    assert_eq!(gpu.sim.peak_bytes(), 399);
}

#[test]
fn transfers_stay_inside_a_live_allocation() {
    for mode in MODES {
        let gpu = Gpu::new(mode);
        let (live, freed, host) = (gpu.upload(&[0u8; 100]), gpu.upload(&[0u8; 100]), [0u8; 100]);
        gpu.free(freed).unwrap();
        for (address, fault) in [
            (live + 90, None),
            (live + 91, Some(FaultKind::OutOfBounds)),
            (freed, Some(FaultKind::UseAfterFree)),
            (host.as_ptr() as u64, Some(FaultKind::InvalidPointer)),
        ] {
            let outcomes = [
                gpu.fill(address, 1, 10),
                gpu.write(address, &[1u8; 10]),
                gpu.download::<u8>(address, 10).map(drop),
            ];
            assert_eq!(
                (outcomes, gpu.fault_kind()),
                ([if fault.is_some() { REFUSED } else { Ok(()) }; 3], fault)
            );
        }
    }
}

#[test]
fn an_allocation_is_freed_once_and_from_its_start() {
    let gpu = Gpu::new(Mode::Fast);
    let address = gpu.words(8);
    assert_eq!((gpu.free(address + 4), gpu.fault_kind()), (REFUSED, Some(FaultKind::InvalidPointer)));
    assert_eq!(gpu.free(address), Ok(()));
    assert_eq!((gpu.free(address), gpu.fault_kind()), (REFUSED, Some(FaultKind::UseAfterFree)));
}

#[test]
fn only_written_bytes_can_be_downloaded() {
    let gpu = Gpu::new(Mode::Checked);
    let address = gpu.allocate(5000).unwrap();
    gpu.fill(address + 3, 1, 2998).unwrap();
    let download = |offset, count| gpu.download::<u8>(address + offset, count).map(drop);
    assert_eq!((download(3, 2998), gpu.fault_kind()), (Ok(()), None));
    assert_eq!([download(2, 2), download(3, 2999), download(4999, 1)], [REFUSED; 3]);
    assert_eq!(gpu.fault_kind(), Some(FaultKind::UnwrittenRead));

    let args = Args { input: gpu.upload(&[1u32; 10]), output: gpu.words(10), count: 9, bug: 0 };
    gpu.run("copy", blocks(1), args).unwrap();
    assert_eq!(gpu.download::<u32>(args.output, 9), Ok(vec![1; 9]));
    assert_eq!(gpu.download::<u32>(args.output, 10).map(drop), REFUSED);
}

#[test]
fn each_host_thread_needs_its_own_current_context() {
    let gpu = Gpu::new(Mode::Fast);
    let (address, copy) = (gpu.words(1), gpu.function("copy") as usize);
    let calls = || {
        let launch = gpu.launch(copy as _, blocks(1), &Args::default());
        [launch, gpu.allocate(4).and_then(|new| gpu.free(new)), gpu.fill(address, 0, 4), gpu.synchronize()]
    };
    let refused = [Err(CUresult::CUDA_ERROR_INVALID_CONTEXT); 4];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!((calls(), result::ctx::get_current()), (refused, Ok(None)));
            // SAFETY: the context is retained.
            unsafe { sys::cuCtxPushCurrent_v2(gpu.context()) }.result().unwrap();
            assert_eq!((calls(), result::ctx::get_current()), ([Ok(()); 4], Ok(Some(gpu.context()))));
            let mut popped = std::ptr::null_mut();
            // SAFETY: `popped` is writable.
            unsafe { sys::cuCtxPopCurrent_v2(&mut popped) }.result().unwrap();
            assert_eq!((calls(), popped), (refused, gpu.context()));
        });
    });
    assert_eq!(gpu.fault_kind(), Some(FaultKind::NoContext));
}

#[test]
fn releasing_the_last_reference_destroys_the_context() {
    let gpu = Gpu::new(Mode::Fast);
    gpu.words(1);
    // SAFETY: the context is retained again below.
    unsafe { result::primary_ctx::release(0) }.unwrap();
    let after_release = (gpu.allocate(4), gpu.sim.live_bytes());
    // SAFETY: device 0 exists.
    unsafe { result::primary_ctx::retain(0) }.unwrap();
    assert_eq!(after_release, (Err(CUresult::CUDA_ERROR_INVALID_CONTEXT), 0));
    assert_eq!(gpu.function_in(gpu.module(), "copy"), Err(CUresult::CUDA_ERROR_INVALID_HANDLE));
}

#[test]
fn a_destroyed_stream_is_refused() {
    let _gpu = Gpu::new(Mode::Fast);
    let stream = result::stream::create(StreamKind::NonBlocking).unwrap();
    // SAFETY: the simulator checks the handle.
    unsafe {
        assert_eq!((result::stream::synchronize(stream), result::stream::destroy(stream)), (Ok(()), Ok(())));
        assert_eq!(status(result::stream::synchronize(stream)), Err(CUresult::CUDA_ERROR_INVALID_HANDLE));
    }
}

//! A pipeline of copies and kernels in two streams, with each of its waits left out in turn.

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys::{self, CUevent_flags, CUevent_wait_flags};
use emberwood_cuda_sim::{FaultKind, Mode};

use crate::gpu::{Args, Gpu, Result, blocks, status};

const WORDS: usize = 64;
const BYTES: usize = 4 * WORDS;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    KernelDoesNotWaitForCopy,
    CopyDoesNotWaitForKernel,
    EventIsRecordedTooEarly,
    HostRefillsDuringCopy,
    HostUnpinsDuringCopy,
    HostReadsBeforeDownload,
}

/// Passes three pages through the two halves of one allocation, and returns the last as a kernel copied it.
fn pipeline(gpu: &Gpu, host: &mut [u32; WORDS], bug: Option<Bug>) -> Result<[u32; WORDS]> {
    let [copies, kernels] = [(); 2].map(|()| result::stream::create(StreamKind::NonBlocking).unwrap());
    let [arrived, released @ ..] =
        [(); 3].map(|()| result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING).unwrap());
    let (buffers, output, wait) =
        (gpu.words(2 * WORDS), gpu.words(WORDS), CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT);
    let unless = |planted, call: &dyn Fn() -> _| if bug == Some(planted) { Ok(()) } else { status(call()) };
    // SAFETY: the simulator checks handles and device pointers, and `host` outlives the context.
    unsafe {
        status(sys::cuMemHostRegister_v2(host.as_mut_ptr().cast(), BYTES, 0).result())?;
        for page in 0..3 {
            let (input, released) = (buffers + (page % 2 * BYTES) as u64, released[page % 2]);
            unless(Bug::HostRefillsDuringCopy, &|| result::stream::synchronize(copies))?;
            host.fill(page as u32 + 1);
            unless(Bug::CopyDoesNotWaitForKernel, &|| result::stream::wait_event(copies, released, wait))?;
            status(result::memcpy_htod_async(input, host, copies))?;
            status(result::event::record(arrived, copies))?;
            unless(Bug::KernelDoesNotWaitForCopy, &|| result::stream::wait_event(kernels, arrived, wait))?;
            status(result::event::record(released, kernels))?;
            let args = Args { input, output, count: WORDS as u32, bug: 0 };
            gpu.launch_in(kernels, gpu.function("copy"), blocks(1), &args)?;
            unless(Bug::EventIsRecordedTooEarly, &|| result::event::record(released, kernels))?;
        }
        if bug == Some(Bug::HostUnpinsDuringCopy) {
            status(sys::cuMemHostUnregister(host.as_mut_ptr().cast()).result())?;
        }
        status(result::stream::synchronize(copies))?;
        host.fill(0);
        status(result::memcpy_dtoh_async(host, output, kernels))?;
        unless(Bug::HostReadsBeforeDownload, &|| result::stream::synchronize(kernels))?;
        Ok(std::ptr::read_volatile(host))
    }
}

#[test]
fn a_pipeline_with_all_its_waits_passes() {
    let (mut host, gpu) = ([0; WORDS], Gpu::new(Mode::Checked));
    assert_eq!((pipeline(&gpu, &mut host, None), gpu.fault_kind()), (Ok([3; WORDS]), None));
}

#[test]
fn each_missing_wait_is_caught() {
    use Bug::*;
    let mut host = [0; WORDS];
    for bug in [
        KernelDoesNotWaitForCopy,
        CopyDoesNotWaitForKernel,
        EventIsRecordedTooEarly,
        HostRefillsDuringCopy,
        HostUnpinsDuringCopy,
    ] {
        let gpu = Gpu::new(Mode::Checked);
        assert!(pipeline(&gpu, &mut host, Some(bug)).is_err(), "{bug:?}");
        assert_eq!(gpu.fault_kind(), Some(FaultKind::Unordered), "{bug:?}");
    }
    assert_eq!(pipeline(&Gpu::new(Mode::Checked), &mut host, Some(HostReadsBeforeDownload)), Ok([0; WORDS]));
}

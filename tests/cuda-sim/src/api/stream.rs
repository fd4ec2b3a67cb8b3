//! Streams and events. Work is done as it is queued, and [`crate::order`] says whether it had to be.

use cudarc::driver::sys::CUresult;

use super::{Out, Result, Status, in_context, put, releasing, unknown};
use crate::driver::{Driver, Handle};
use crate::order::Progress;

/// Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const DEFAULT_STREAMS: [Handle; 3] = [0, 1, 2];
/// Blocking, without timing, and between processes.
const EVENT_FLAGS: u32 = 0b111;

/// The stream that a handle names. The default streams count as one.
pub fn require_stream(driver: &Driver, stream: Handle) -> Result<Handle> {
    if DEFAULT_STREAMS.contains(&stream) {
        return Ok(0);
    }
    driver.streams.get(&stream).copied().ok_or_else(|| unknown("stream", stream))
}

fn require_event(driver: &mut Driver, event: Handle) -> Result<&mut Progress> {
    driver.events.get_mut(&event).ok_or_else(|| unknown("event", event))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Status {
    in_context(|driver| {
        if flags > 1 {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        let handle = driver.new_handle();
        put(stream, handle)?;
        driver.streams.insert(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    releasing(|driver| {
        driver.order.forget(stream);
        if driver.streams.remove(&stream) { Ok(()) } else { Err(unknown("stream", stream)) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    in_context(|driver| {
        let queued = driver.order.queued(require_stream(driver, stream)?);
        Ok(driver.order.finish(&queued)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Status {
    in_context(|driver| {
        if flags & !EVENT_FLAGS != 0 {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        let handle = driver.new_handle();
        put(event, handle)?;
        driver.events.insert(handle, Progress::default());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    releasing(|driver| driver.events.remove(&event).map(drop).ok_or_else(|| unknown("event", event)))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    in_context(|driver| {
        let queued = driver.order.queued(require_stream(driver, stream)?);
        *require_event(driver, event)? = queued;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    in_context(|driver| {
        if flags != 0 {
            return Err(CUresult::CUDA_ERROR_INVALID_VALUE.into());
        }
        let (stream, recorded) = (require_stream(driver, stream)?, require_event(driver, event)?.clone());
        driver.order.follow(stream, &recorded);
        Ok(())
    })
}

//! Streams. Work is done as it is queued, so they are only names.

use cudarc::driver::sys::CUresult;

use super::{Out, Result, Status, in_context, put, releasing, unknown};
use crate::driver::{Driver, Handle};

/// Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const DEFAULT_STREAMS: [Handle; 3] = [0, 1, 2];

pub fn require_stream(driver: &Driver, stream: Handle) -> Result {
    if DEFAULT_STREAMS.contains(&stream) || driver.streams.contains(&stream) {
        Ok(())
    } else {
        Err(unknown("stream", stream))
    }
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
    releasing(|driver| if driver.streams.remove(&stream) { Ok(()) } else { Err(unknown("stream", stream)) })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    in_context(|driver| require_stream(driver, stream))
}

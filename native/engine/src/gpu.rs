//! Decides between a GPU and the CPU.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use emberwood_cuda::{CudaDevice, Gpu, Reservation};
use emberwood_data::{Budget, Error, Result};
use emberwood_train::{DeviceChoice, Params};
use once_cell::sync::Lazy;
use parking_lot::Mutex;

use crate::placement::Placement;
use crate::self_check;

/// How long a GPU that could not be used is left alone, so that every partition does not try it again.
const RETRY_AFTER: Duration = Duration::from_secs(30);

enum Verdict {
    Passed(Arc<Gpu>),
    Failed(String, Instant),
}

/// A GPU that passed its self-check stays open, since making a context is slow.
static VERDICTS: Lazy<Mutex<HashMap<usize, Verdict>>> = Lazy::new(Mutex::default);

fn checked_gpu(ordinal: usize) -> Result<Arc<Gpu>> {
    let mut verdicts = VERDICTS.lock();
    match verdicts.get(&ordinal) {
        Some(Verdict::Passed(gpu)) => return Ok(gpu.clone()),
        Some(Verdict::Failed(reason, time)) if time.elapsed() < RETRY_AFTER => {
            return Err(Error::Device(reason.clone()));
        }
        _ => {}
    }
    let outcome = Gpu::open(ordinal).map(Arc::new).and_then(|gpu| self_check::run(&gpu).map(|()| gpu));
    match &outcome {
        Ok(gpu) => verdicts.insert(ordinal, Verdict::Passed(gpu.clone())),
        Err(Error::Device(reason)) => {
            verdicts.insert(ordinal, Verdict::Failed(reason.clone(), Instant::now()))
        }
        // Memory may be free again at any moment.
        Err(_) => None,
    };
    outcome
}

/// Opens and checks a GPU, and returns its name.
pub fn check_gpu(ordinal: usize) -> Result<String> {
    Ok(checked_gpu(ordinal)?.name().to_owned())
}

/// Takes memory from a GPU now, which this process's fits and predictors then allocate from.
pub fn reserve_gpu_memory(ordinal: usize, bytes: usize) -> Result<Reservation> {
    checked_gpu(ordinal)?.reserve(bytes)
}

/// Opens and checks the GPU that `params` allow, if any, so that the first fit does not wait for that.
pub fn warm_up(params: &Params, placement: &Placement) -> Result<()> {
    try_gpu(params, placement, &placement.host_budget(params), |_| Ok(())).map(drop)
}

/// Tries `start` on a GPU if the parameters allow one. None means that the CPU should do the work.
pub(crate) fn try_gpu<T>(
    params: &Params,
    placement: &Placement,
    host: &Budget,
    start: impl FnOnce(CudaDevice) -> Result<T>,
) -> Result<Option<T>> {
    let ordinal = match (params.device, placement.gpu) {
        (DeviceChoice::Cpu, _) => return Ok(None),
        (DeviceChoice::Auto, None) => {
            log::info!("device=auto uses the CPU: no GPU was assigned");
            return Ok(None);
        }
        (_, gpu) => gpu.unwrap_or(0),
    };
    let device =
        checked_gpu(ordinal).and_then(|gpu| CudaDevice::new(gpu, params.device_memory_budget, host.clone()));
    match device.and_then(start) {
        Err(error @ (Error::Device(_) | Error::OutOfMemory(_))) if params.device == DeviceChoice::Auto => {
            // Having no GPU is ordinary. Having one that cannot be used deserves attention.
            let level = if emberwood_cuda::has_driver() { log::Level::Warn } else { log::Level::Info };
            log::log!(level, "device=auto uses the CPU: {error}");
            Ok(None)
        }
        Err(Error::Device(reason)) => Err(Error::Device(format!("device=cuda cannot run: {reason}"))),
        other => other.map(Some),
    }
}

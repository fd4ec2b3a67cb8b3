//! `emberwood.core.Metrics`.

use std::sync::atomic::Ordering::Relaxed;

use emberwood::counters;
use jni::objects::JClass;
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, jni_mangle};

use crate::convert::{JStrings, new_strings};
use crate::guard::guard;

fn metrics() -> Vec<(&'static str, u64)> {
    let traffic = emberwood_net::process_traffic();
    vec![
        ("host.usedBytes", counters::HOST_MEMORY.bytes.load(Relaxed)),
        ("host.peakBytes", counters::HOST_MEMORY.peak_bytes.load(Relaxed)),
        ("device.usedBytes", counters::DEVICE_MEMORY.bytes.load(Relaxed)),
        ("device.peakBytes", counters::DEVICE_MEMORY.peak_bytes.load(Relaxed)),
        ("device.reservedBytes", counters::DEVICE_RESERVED_BYTES.load(Relaxed)),
        ("device.pagedBytes", counters::DEVICE_PAGED_BYTES.load(Relaxed)),
        ("spill.writtenBytes", counters::SPILL_WRITTEN_BYTES.load(Relaxed)),
        ("spill.readBytes", counters::SPILL_READ_BYTES.load(Relaxed)),
        ("rounds.count", counters::ROUNDS.load(Relaxed)),
        ("rounds.nanos", counters::ROUND_NANOS.load(Relaxed)),
        ("exchange.count", traffic.exchanges),
        ("exchange.sentBytes", traffic.bytes_sent),
    ]
}

#[jni_mangle("emberwood.core.Native")]
pub fn metric_names<'local>(env: EnvUnowned<'local>, _: JClass<'local>) -> JStrings<'local> {
    guard(env, |env| Ok(new_strings(env, metrics().into_iter().map(|(name, _)| name))?))
}

#[jni_mangle("emberwood.core.Native")]
pub fn metric_value<'local>(env: EnvUnowned<'local>, _: JClass<'local>, index: jint) -> jlong {
    guard(env, |_| Ok(metrics()[index as usize].1 as jlong))
}

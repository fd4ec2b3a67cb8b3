//! `emberwood.core.Team`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use emberwood::{Collective, Error};
use emberwood_net::Tcp;
use jni::objects::{JByteArray, JClass, JIntArray, JString};
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, jni_mangle};

use crate::convert::{JStrings, read_indices, read_strings};
use crate::failure::{Failure, Result};
use crate::guard::guard;
use crate::handles;

/// The team behind a handle, for a fit to exchange through.
pub fn collective(team: jlong) -> Result<Arc<dyn Collective>> {
    let team = handles::get::<Tcp>(team)?;
    if team.has_rank() { Ok(team) } else { Err(Failure::State("This team has not been joined")) }
}

fn port(number: i64) -> Result<u16> {
    let refusal = |_| Error::Parameter(format!("{number} is not a port; use one from 0 to 65535"));
    Ok(number.try_into().map_err(refusal)?)
}

/// Java has resolved the host, so this only parses it, with the scope of an IPv6 address.
fn address(host: &str, port: u16) -> Result<SocketAddr> {
    let address = (host, port).to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    Ok(address.ok_or_else(|| Error::Parameter(format!("'{host}' is not an address")))?)
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_listen<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    host: JString<'local>,
    first_port: jint,
    last_port: jint,
    secret: JByteArray<'local>,
    timeout_millis: jlong,
) -> jlong {
    guard(env, |env| {
        let host = address(&host.try_to_string(env)?, 0)?;
        let ports = port(first_port.into())?..=port(last_port.into())?;
        let timeout = Duration::from_millis(timeout_millis.max(0) as u64);
        Ok(handles::open(Tcp::listen(host, ports, &env.convert_byte_array(&secret)?, timeout)?))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_port<'local>(env: EnvUnowned<'local>, _: JClass<'local>, team: jlong) -> jint {
    guard(env, |_| Ok(handles::get::<Tcp>(team)?.port().into()))
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_join<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    team: jlong,
    rank: jint,
    hosts: JStrings<'local>,
    ports: JIntArray<'local>,
) {
    guard(env, |env| {
        let workers = read_strings(env, &hosts)?.into_iter().zip(read_indices(env, &ports)?);
        let workers: Vec<_> =
            workers.map(|(host, number)| address(&host, port(number as i64)?)).collect::<Result<_>>()?;
        let rank = rank.try_into().map_err(|_| Error::Parameter(format!("there is no rank {rank}")))?;
        Ok(handles::get::<Tcp>(team)?.join(rank, &workers)?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_abort<'local>(env: EnvUnowned<'local>, _: JClass<'local>, team: jlong, reason: JString<'local>) {
    guard(env, |env| {
        if let Ok(team) = handles::get::<Tcp>(team) {
            team.abort(&reason.try_to_string(env)?);
        }
        Ok(())
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_leave<'local>(env: EnvUnowned<'local>, _: JClass<'local>, team: jlong) {
    guard(env, |_| {
        if let Ok(team) = handles::get::<Tcp>(team) {
            team.close();
        }
        Ok(())
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_exchanges<'local>(env: EnvUnowned<'local>, _: JClass<'local>, team: jlong) -> jlong {
    guard(env, |_| Ok(handles::get::<Tcp>(team)?.traffic().exchanges as jlong))
}

#[jni_mangle("emberwood.core.Native")]
pub fn team_bytes_sent<'local>(env: EnvUnowned<'local>, _: JClass<'local>, team: jlong) -> jlong {
    guard(env, |_| Ok(handles::get::<Tcp>(team)?.traffic().bytes_sent as jlong))
}

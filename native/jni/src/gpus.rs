//! `emberwood.core.Gpus`.

use jni::objects::{JClass, JIntArray, JString};
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, jni_mangle};

use crate::failure::Failure;
use crate::guard::guard;
use crate::handles;

#[jni_mangle("emberwood.core.Native")]
pub fn gpus_supported<'local>(env: EnvUnowned<'local>, _: JClass<'local>) -> JIntArray<'local> {
    guard(env, |env| {
        let ordinals: Vec<jint> =
            emberwood::supported_gpus()?.into_iter().map(|ordinal| ordinal as jint).collect();
        let array = JIntArray::new(env, ordinals.len())?;
        array.set_region(env, 0, &ordinals)?;
        Ok(array)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn gpu_check<'local>(env: EnvUnowned<'local>, _: JClass<'local>, gpu: jint) -> JString<'local> {
    guard(env, |env| {
        let name = emberwood::check_gpu(gpu as usize).map_err(Failure::on("this process"))?;
        Ok(env.new_string(name)?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn gpu_reserve<'local>(env: EnvUnowned<'local>, _: JClass<'local>, gpu: jint, bytes: jlong) -> jlong {
    guard(env, |_| {
        let reservation = emberwood::reserve_gpu_memory(gpu as usize, bytes as usize);
        Ok(handles::open(reservation.map_err(Failure::on("this process"))?))
    })
}

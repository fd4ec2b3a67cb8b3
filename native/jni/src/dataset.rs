//! `emberwood.core.Manifest`, and the methods of `Trainer` that write and read saved data sets.

use std::sync::Arc;

use emberwood::{Manifest, Source};
use jni::objects::{JByteArray, JClass, JObject};
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};

use crate::convert::{JStrings, construct, new_longs, new_strings};
use crate::failure::Failure;
use crate::guard::guard;
use crate::handles;
use crate::trainer::{Trainer, open_fit, step};

const NOT_SAVING: Failure = Failure::State("This trainer is not saving a data set");

#[jni_mangle("emberwood.core.Native")]
pub fn manifest_read<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    bytes: JByteArray<'local>,
) -> JObject<'local> {
    guard(env, |env| {
        let manifest = Manifest::from_bytes(&env.convert_byte_array(&bytes)?)?;
        let names = new_strings(env, manifest.parts().iter().map(|part| &part.name))?;
        let sizes = new_longs(env, manifest.parts().iter().map(|part| part.bytes))?;
        Ok(construct(
            env,
            jni_str!("emberwood/core/Manifest"),
            jni_sig!((jbyte[], JString[], jlong[], jlong) -> void),
            &[
                JValue::from(&bytes),
                JValue::from(&names),
                JValue::from(&sizes),
                JValue::Long(manifest.rows() as jlong),
            ],
        )?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_open_dataset<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    parameters: JStrings<'local>,
    placement: JObject<'local>,
    team: jlong,
    task: jint,
    start: jlong,
    manifest: JByteArray<'local>,
) -> jlong {
    guard(env, |env| {
        let source = Source::Parts(Arc::new(Manifest::from_bytes(&env.convert_byte_array(&manifest)?)?));
        let (worker, fit) = open_fit(env, &parameters, &placement, task, source, start)?;
        Trainer::open(worker, team, None, fit)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_push_part<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
    index: jint,
    bytes: JByteArray<'local>,
) {
    guard(env, |env| {
        let (trainer, bytes) = (handles::get::<Trainer>(trainer)?, env.convert_byte_array(&bytes)?);
        trainer.collect(|fit| fit.push_part(index as usize, &bytes).map_err(Failure::on(&trainer.worker)))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_start_saving<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) {
    guard(env, |_| {
        let trainer = handles::get::<Trainer>(trainer)?;
        let writer =
            trainer.take_fit()?.into_dataset(trainer.team.clone()).map_err(Failure::on(&trainer.worker))?;
        *trainer.saving.lock() = Some(writer);
        Ok(())
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_next_part<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
) -> JObject<'local> {
    guard(env, |env| {
        let trainer = handles::get::<Trainer>(trainer)?;
        let part = step(&trainer.saving, NOT_SAVING, |writer| {
            writer.next_part().map_err(Failure::on(&trainer.worker))
        })?;
        let Some((name, bytes)) = part else { return Ok(JObject::null()) };
        let (name, bytes) = (env.new_string(name)?, env.byte_array_from_slice(&bytes)?);
        Ok(construct(
            env,
            jni_str!("emberwood/core/Native$Part"),
            jni_sig!((JString, jbyte[]) -> void),
            &[JValue::from(&name), JValue::from(&bytes)],
        )?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_finish_saving<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
) -> JByteArray<'local> {
    guard(env, |env| {
        let trainer = handles::get::<Trainer>(trainer)?;
        let writer = trainer.saving.lock().take().ok_or(NOT_SAVING)?;
        Ok(env.byte_array_from_slice(&writer.finish().map_err(Failure::on(&trainer.worker))?)?)
    })
}

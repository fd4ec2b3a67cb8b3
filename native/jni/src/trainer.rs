//! `emberwood.core.Trainer`.

use arrow_schema::SchemaRef;
use emberwood::{Columns, Fit, Phase, Task, Training};
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{EnvUnowned, jni_mangle};
use parking_lot::Mutex;

use crate::batch::{read_batch, read_schema};
use crate::convert::{JStrings, read_indices, read_placement, read_strings};
use crate::failure::{Failure, Result};
use crate::guard::guard;
use crate::handles;
use crate::parameters::read_params;

/// A step takes the engine's state out of its slot and puts it back on success. So an error or a
/// panic frees the memory at once, and no later call can see half a step.
struct Trainer {
    worker: String,
    schema: SchemaRef,
    fit: Mutex<Option<Fit>>,
    training: Mutex<Option<Training>>,
}

const NOT_COLLECTING: Failure = Failure::State("This trainer has been prepared already, or has failed");
const NOT_TRAINING: Failure = Failure::State("This trainer has not been prepared, or has finished or failed");

/// Runs a step that keeps the state in its slot.
fn step<S>(slot: &Mutex<Option<S>>, absent: Failure, run: impl FnOnce(&mut S) -> Result<()>) -> Result<()> {
    let mut slot = slot.lock();
    let mut state = slot.take().ok_or(absent)?;
    run(&mut state)?;
    *slot = Some(state);
    Ok(())
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_open<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    parameters: JStrings<'local>,
    placement: JObject<'local>,
    schema: JObject<'local>,
    classification: jboolean,
    features: JIntArray<'local>,
    label: jint,
    weight: jint,
    slot_names: JStrings<'local>,
) -> jlong {
    guard(env, |env| {
        let params = read_params(env, &parameters)?;
        let (worker, placement) = read_placement(env, &placement)?;
        let schema = read_schema(env, &schema)?;
        let task = if classification { Task::Classification } else { Task::Regression };
        let columns = Columns {
            features: read_indices(env, &features)?,
            label: label as usize,
            weight: usize::try_from(weight).ok(),
            slot_names: read_strings(env, &slot_names)?,
            quantised: None,
        };
        let fit = Fit::new(params, task, columns, placement).map_err(Failure::on(&worker))?;
        Ok(handles::open(Trainer { worker, schema, fit: Mutex::new(Some(fit)), training: Mutex::new(None) }))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_push<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
    batch: JByteArray<'local>,
) {
    guard(env, |env| {
        let trainer = handles::get::<Trainer>(trainer)?;
        step(&trainer.fit, NOT_COLLECTING, |fit| {
            let batch = read_batch(env, &trainer.schema, &batch, &trainer.worker, Phase::Ingest)?;
            fit.push(&batch).map_err(Failure::on(&trainer.worker))
        })
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_prepare<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
) -> JString<'local> {
    guard(env, |env| {
        let trainer = handles::get::<Trainer>(trainer)?;
        let fit = trainer.fit.lock().take().ok_or(NOT_COLLECTING)?;
        let training = fit.prepare().map_err(Failure::on(&trainer.worker))?;
        let device = env.new_string(training.device_name())?;
        *trainer.training.lock() = Some(training);
        Ok(device)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_is_done<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) -> jboolean {
    guard(env, |_| {
        handles::get::<Trainer>(trainer)?.training.lock().as_ref().map(Training::is_done).ok_or(NOT_TRAINING)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_boost_round<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) {
    guard(env, |_| {
        let trainer = handles::get::<Trainer>(trainer)?;
        step(&trainer.training, NOT_TRAINING, |training| {
            training.boost_round().map_err(Failure::on(&trainer.worker))
        })
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_finish<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) -> jlong {
    guard(env, |_| {
        let training = handles::get::<Trainer>(trainer)?.training.lock().take().ok_or(NOT_TRAINING)?;
        Ok(handles::open(training.into_model()))
    })
}

//! `emberwood.core.Trainer`.

use std::sync::Arc;
use std::time::Duration;

use arrow_schema::SchemaRef;
use emberwood::{Collective, DatasetWriter, Fit, Model, Phase, Resume, Source, Training};
use emberwood_net::InProcess;
use jni::objects::{JByteArray, JClass, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};
use parking_lot::Mutex;

use crate::arrow_stream::ArrowStream;
use crate::batch::{read_batch, read_schema};
use crate::columns::read_columns;
use crate::convert::{JStrings, construct, new_series, read_placement, read_task};
use crate::custom::JavaFunctions;
use crate::failure::{Failure, Result};
use crate::guard::guard;
use crate::parameters::read_params;
use crate::{handles, team};

/// A step takes the engine's state out of its slot and puts it back on success. So an error or a
/// panic frees the memory at once, and no later call can see half a step.
pub struct Trainer {
    pub worker: String,
    /// None if it takes an Arrow stream, or the parts of a saved data set.
    schema: Option<SchemaRef>,
    pub team: Arc<dyn Collective>,
    /// The same team, if it is this trainer's own. A team of one is there to be aborted.
    alone: Option<Arc<InProcess>>,
    fit: Mutex<Option<Fit>>,
    training: Mutex<Option<Training>>,
    pub saving: Mutex<Option<DatasetWriter>>,
}

const NOT_COLLECTING: Failure = Failure::State("This trainer has been prepared already, or has failed");
const NOT_TRAINING: Failure = Failure::State("This trainer has not been prepared, or has finished or failed");

/// Runs a step that keeps the state in its slot.
pub fn step<S, T>(
    slot: &Mutex<Option<S>>,
    absent: Failure,
    run: impl FnOnce(&mut S) -> Result<T>,
) -> Result<T> {
    let mut slot = slot.lock();
    let mut state = slot.take().ok_or(absent)?;
    let result = run(&mut state)?;
    *slot = Some(state);
    Ok(result)
}

/// `task` is the ordinal of an `emberwood.core.Task`, and `start` the handle of a model, or 0.
pub fn open_fit(
    env: &mut Env,
    parameters: &JStrings,
    placement: &JObject,
    task: jint,
    source: Source,
    start: jlong,
) -> Result<(String, Fit)> {
    let params = read_params(env, parameters)?;
    let (worker, placement) = read_placement(env, placement)?;
    let start = (start != 0).then(|| handles::get::<Model>(start)).transpose()?;
    let fit = Fit::open(params, read_task(task), source, placement, start).map_err(Failure::on(&worker))?;
    Ok((worker, fit))
}

impl Trainer {
    /// `team` is a handle, or 0.
    pub fn open(worker: String, team: jlong, schema: Option<SchemaRef>, fit: Fit) -> Result<jlong> {
        let alone = (team == 0).then(|| Arc::new(InProcess::team(1, Duration::ZERO).remove(0)));
        let team = match &alone {
            Some(alone) => alone.clone(),
            None => team::collective(team)?,
        };
        let (fit, training, saving) = (Mutex::new(Some(fit)), Mutex::new(None), Mutex::new(None));
        Ok(handles::open(Trainer { worker, schema, team, alone, fit, training, saving }))
    }

    pub fn take_fit(&self) -> Result<Fit> {
        self.fit.lock().take().ok_or(NOT_COLLECTING)
    }

    pub fn collect(&self, run: impl FnOnce(&mut Fit) -> Result<()>) -> Result<()> {
        step(&self.fit, NOT_COLLECTING, |fit| {
            self.team.check()?;
            run(fit)
        })
    }

    fn train<T>(&self, run: impl FnOnce(&mut Training) -> emberwood::Result<T>) -> Result<T> {
        step(&self.training, NOT_TRAINING, |training| run(training).map_err(Failure::on(&self.worker)))
    }
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_open<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    parameters: JStrings<'local>,
    placement: JObject<'local>,
    team: jlong,
    task: jint,
    start: jlong,
    schema: JObject<'local>,
    columns: JObject<'local>,
) -> jlong {
    guard(env, |env| {
        let (schema, source) = (read_schema(env, &schema)?, Source::Batches(read_columns(env, &columns)?));
        let (worker, fit) = open_fit(env, &parameters, &placement, task, source, start)?;
        Trainer::open(worker, team, schema, fit)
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
        let schema = trainer.schema.as_ref().ok_or(Failure::State("This trainer takes no packed batches"))?;
        trainer.collect(|fit| {
            let batch = read_batch(env, schema, &batch, &trainer.worker, Phase::Ingest)?;
            fit.push(&batch).map_err(Failure::on(&trainer.worker))
        })
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_push_stream<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
    stream: jlong,
) {
    guard(env, |_| {
        let (trainer, stream) = (handles::get::<Trainer>(trainer)?, handles::get::<ArrowStream>(stream)?);
        trainer.collect(|fit| {
            stream.drain(|batch| {
                trainer.team.check().and_then(|()| fit.push(batch)).map_err(Failure::on(&trainer.worker))
            })
        })
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_prepare<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
    checkpoint: JByteArray<'local>,
    must_match: jboolean,
) -> JString<'local> {
    guard(env, |env| {
        let trainer = handles::get::<Trainer>(trainer)?;
        let checkpoint = (!checkpoint.is_null()).then(|| env.convert_byte_array(&checkpoint)).transpose()?;
        let resume = checkpoint.map(if must_match { Resume::Saved } else { Resume::Recovery });
        let training = trainer
            .take_fit()?
            .prepare_with(trainer.team.clone(), resume)
            .map_err(Failure::on(&trainer.worker))?;
        let device = env.new_string(training.device_name())?;
        *trainer.training.lock() = Some(training);
        Ok(device)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_abort<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
    reason: JString<'local>,
) {
    guard(env, |env| {
        if let Some(alone) = handles::get::<Trainer>(trainer).ok().and_then(|trainer| trainer.alone.clone()) {
            alone.abort(&reason.try_to_string(env)?);
        }
        Ok(())
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_is_done<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) -> jboolean {
    guard(env, |_| handles::get::<Trainer>(trainer)?.train(|training| Ok(training.is_done())))
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_rounds_done<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) -> jint {
    guard(env, |_| handles::get::<Trainer>(trainer)?.train(|training| Ok(training.rounds_done() as jint)))
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_boost_round<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
    objective: JObject<'local>,
    metric: JObject<'local>,
) {
    guard(env, |env| {
        let (trainer, mut functions) =
            (handles::get::<Trainer>(trainer)?, JavaFunctions { env, objective, metric });
        trainer
            .train(|training| trainer.team.check().and_then(|()| training.boost_round_with(&mut functions)))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_series<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
) -> JObjectArray<'local> {
    guard(env, |env| {
        let series = handles::get::<Trainer>(trainer)?.train(|training| Ok(training.series().to_vec()))?;
        Ok(new_series(env, &series)?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_loss<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) -> JObject<'local> {
    guard(env, |env| {
        let loss = handles::get::<Trainer>(trainer)?.train(Training::loss)?;
        let name = env.new_string(loss.name)?;
        Ok(construct(
            env,
            jni_str!("emberwood/core/Loss"),
            jni_sig!((JString, jdouble, jdouble, jboolean) -> void),
            &[
                JValue::from(&name),
                JValue::Double(loss.total),
                JValue::Double(loss.weight),
                JValue::Bool(loss.is_root),
            ],
        )?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_checkpoint<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    trainer: jlong,
) -> JByteArray<'local> {
    guard(env, |env| {
        let bytes = handles::get::<Trainer>(trainer)?.train(|training| Ok(training.checkpoint()))?;
        Ok(env.byte_array_from_slice(&bytes)?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn trainer_finish<'local>(env: EnvUnowned<'local>, _: JClass<'local>, trainer: jlong) -> jlong {
    guard(env, |_| {
        let training = handles::get::<Trainer>(trainer)?.training.lock().take().ok_or(NOT_TRAINING)?;
        Ok(handles::open(training.into_model()))
    })
}

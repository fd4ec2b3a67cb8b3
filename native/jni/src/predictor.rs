//! `emberwood.core.Predictor`.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use emberwood::{Error, Model, Phase, Predictor};
use jni::objects::{JByteArray, JClass, JDoubleArray, JIntArray, JObject};
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};

use crate::batch::{read_batch, read_schema};
use crate::convert::{JStrings, construct, new_doubles, new_ints, read_doubles, read_placement};
use crate::failure::{Failure, Result};
use crate::guard::guard;
use crate::handles;
use crate::parameters::read_params;

struct Scorer {
    worker: String,
    schema: SchemaRef,
    model: Arc<Model>,
    predictor: Predictor,
}

impl Scorer {
    fn run<T>(
        &self,
        env: &mut Env,
        batch: &JByteArray,
        compute: fn(&Predictor, &RecordBatch) -> emberwood::Result<T>,
    ) -> Result<T> {
        let batch = read_batch(env, &self.schema, batch, &self.worker, Phase::Prediction)?;
        compute(&self.predictor, &batch).map_err(Failure::on(&self.worker))
    }
}

/// Adds each of `base_margins`, unless that is null, to the last of a run of `width` results.
fn add_base_margins(env: &Env, base_margins: &JDoubleArray, results: &mut [f64], width: usize) -> Result<()> {
    if base_margins.is_null() {
        return Ok(());
    }
    let (margins, needed) = (read_doubles(env, base_margins)?, results.len() / width);
    if margins.len() != needed {
        let found = margins.len();
        let message =
            format!("there are {found} base margins for {needed} scores; give one for each row and output");
        return Err(Error::Data(message).into());
    }
    if let Some(margin) = margins.iter().find(|margin| !margin.is_finite()) {
        return Err(Error::Data(format!("a base margin is {margin}; it must be a finite number")).into());
    }
    results.chunks_mut(width).zip(margins).for_each(|(run, margin)| run[width - 1] += margin);
    Ok(())
}

#[jni_mangle("emberwood.core.Native")]
pub fn predictor_open<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
    parameters: JStrings<'local>,
    placement: JObject<'local>,
    schema: JObject<'local>,
) -> jlong {
    guard(env, |env| {
        let model = handles::get::<Model>(model)?;
        let params = read_params(env, &parameters)?;
        let (worker, placement) = read_placement(env, &placement)?;
        let schema = read_schema(env, &schema)?;
        let predictor = Predictor::new(model.clone(), &params, placement).map_err(Failure::on(&worker))?;
        Ok(handles::open(Scorer { worker, schema, model, predictor }))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn predictor_score<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    predictor: jlong,
    batch: JByteArray<'local>,
    base_margins: JDoubleArray<'local>,
) -> JObject<'local> {
    guard(env, |env| {
        let scorer = handles::get::<Scorer>(predictor)?;
        let mut scores = scorer.run(env, &batch, Predictor::margins)?;
        add_base_margins(env, &base_margins, &mut scores, 1)?;
        let margins = new_doubles(env, &scores)?;
        scorer.model.responses(&mut scores);
        let responses = new_doubles(env, &scores)?;
        Ok(construct(
            env,
            jni_str!("emberwood/core/Scores"),
            jni_sig!((jdouble[], jdouble[], jint) -> void),
            &[JValue::from(&margins), JValue::from(&responses), JValue::Int(scorer.model.outputs() as jint)],
        )?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn predictor_leaves<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    predictor: jlong,
    batch: JByteArray<'local>,
) -> JIntArray<'local> {
    guard(env, |env| {
        let leaves = handles::get::<Scorer>(predictor)?.run(env, &batch, Predictor::leaves)?;
        Ok(new_ints(env, bytemuck::cast_slice(&leaves))?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn predictor_contributions<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    predictor: jlong,
    batch: JByteArray<'local>,
    base_margins: JDoubleArray<'local>,
) -> JDoubleArray<'local> {
    guard(env, |env| {
        let scorer = handles::get::<Scorer>(predictor)?;
        let mut contributions = scorer.run(env, &batch, Predictor::contributions)?;
        add_base_margins(env, &base_margins, &mut contributions, scorer.predictor.used_features().len() + 1)?;
        Ok(new_doubles(env, &contributions)?)
    })
}

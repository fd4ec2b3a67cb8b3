//! `emberwood.core.Predictor`.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use emberwood::{Model, Phase, Predictor};
use jni::objects::{JByteArray, JClass, JObject};
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};

use crate::batch::{read_batch, read_schema};
use crate::convert::{JStrings, construct, new_doubles, read_placement};
use crate::failure::Failure;
use crate::guard::guard;
use crate::handles;
use crate::parameters::read_params;

struct Scorer {
    worker: String,
    schema: SchemaRef,
    model: Arc<Model>,
    predictor: Predictor,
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
) -> JObject<'local> {
    guard(env, |env| {
        let scorer = handles::get::<Scorer>(predictor)?;
        let batch = read_batch(env, &scorer.schema, &batch, &scorer.worker, Phase::Prediction)?;
        let mut scores = scorer.predictor.margins(&batch).map_err(Failure::on(&scorer.worker))?;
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

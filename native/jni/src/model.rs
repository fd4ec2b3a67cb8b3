//! `emberwood.core.Model`.

use emberwood::{Classes, Error, Features, Importance, Model, rounded_marker};
use jni::objects::{JByteArray, JClass, JDoubleArray, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};

use crate::convert::{JStrings, construct, new_doubles, new_ints, new_series, new_strings};
use crate::guard::guard;
use crate::handles;
use crate::parameters::choose;

#[jni_mangle("emberwood.core.Native")]
pub fn model_open<'local>(env: EnvUnowned<'local>, _: JClass<'local>, bytes: JByteArray<'local>) -> jlong {
    guard(env, |env| {
        let model = Model::from_bytes(&env.convert_byte_array(bytes)?).map_err(Error::from)?;
        Ok(handles::open(model))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_bytes<'local>(env: EnvUnowned<'local>, _: JClass<'local>, model: jlong) -> JByteArray<'local> {
    guard(env, |env| Ok(env.byte_array_from_slice(&handles::get::<Model>(model)?.to_bytes())?))
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_header<'local>(env: EnvUnowned<'local>, _: JClass<'local>, model: jlong) -> JObject<'local> {
    guard(env, |env| {
        let model = handles::get::<Model>(model)?;
        let header = model.header();
        let (numbers, texts, booleans): (&[f64], &[String], bool) = match &header.classes {
            None => (&[], &[], false),
            Some(Classes::Numbers(numbers)) => (numbers, &[], false),
            Some(Classes::Texts(texts)) => (&[], texts, false),
            Some(Classes::Booleans) => (&[], &[], true),
        };
        let objective = env.new_string(header.objective.name())?;
        let (described, slots): (Vec<_>, _) = match &header.features {
            Features::Named(features) => (features.iter().map(|one| (&one.name, one.kind)).collect(), 0),
            Features::Slots { column, kind, count } => (vec![(column, *kind)], *count as jint),
        };
        let names = new_strings(env, described.iter().map(|(name, _)| name))?;
        let kinds = new_strings(env, described.iter().map(|(_, kind)| kind.name()))?;
        let numbers = new_doubles(env, numbers)?;
        let texts = new_strings(env, texts.iter())?;
        let used: Vec<jint> = model.used_features().into_iter().map(|feature| feature as jint).collect();
        let used = new_ints(env, &used)?;
        Ok(construct(
            env,
            jni_str!("emberwood/core/ModelHeader"),
            jni_sig!((JString, JString[], JString[], jint, jdouble[], JString[], jboolean, jint, jint, jint[], jint, jboolean, jboolean) -> void),
            &[
                JValue::from(&objective),
                JValue::from(&names),
                JValue::from(&kinds),
                JValue::Int(slots),
                JValue::from(&numbers),
                JValue::from(&texts),
                JValue::Bool(booleans),
                JValue::Int(model.outputs() as jint),
                JValue::Int(model.trees().len() as jint),
                JValue::from(&used),
                JValue::Int(model.history().best_rounds.map_or(-1, |rounds| rounds as jint)),
                JValue::Bool(header.needs_row_margins),
                JValue::Bool(header.absent_is_missing),
            ],
        )?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_history<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
) -> JObjectArray<'local> {
    guard(env, |env| Ok(new_series(env, &handles::get::<Model>(model)?.history().series)?))
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_importance<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
    kind: JString<'local>,
) -> JDoubleArray<'local> {
    guard(env, |env| {
        let kind =
            choose("kind", &kind.try_to_string(env)?, &Importance::ALL.map(|kind| (kind.name(), kind)))?;
        let scores = handles::get::<Model>(model)?.importance(kind).into_iter().map(|(_, score)| score);
        Ok(new_doubles(env, &scores.collect::<Vec<_>>())?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_categories<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
    feature: jint,
) -> JStrings<'local> {
    guard(env, |env| {
        let model = handles::get::<Model>(model)?;
        let texts = model.header().dictionaries.get(&(feature as u32)).map_or(&[][..], Vec::as_slice);
        Ok(new_strings(env, texts.iter())?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_markers<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
) -> JDoubleArray<'local> {
    guard(env, |env| {
        let marker = handles::get::<Model>(model)?.header().missing.unwrap_or(f64::NAN);
        Ok(new_doubles(env, &[marker, rounded_marker(marker, false), rounded_marker(marker, true)])?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_summary<'local>(env: EnvUnowned<'local>, _: JClass<'local>, model: jlong) -> JString<'local> {
    guard(env, |env| Ok(env.new_string(handles::get::<Model>(model)?.summary())?))
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_tree<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
    index: jint,
    as_json: jboolean,
) -> JString<'local> {
    guard(env, |env| {
        let model = handles::get::<Model>(model)?;
        let dump = if as_json { model.tree_json(index as usize) } else { model.tree_text(index as usize) };
        let trees = model.trees().len();
        let refusal =
            || Error::Parameter(format!("there is no tree {index}; the model has {trees}, numbered from 0"));
        Ok(env.new_string(dump.ok_or_else(refusal)?)?)
    })
}

//! Java values to Rust and back.

use emberwood::{Placement, Scratch, Series, Task};
use jni::errors::Result;
use jni::objects::{JDoubleArray, JIntArray, JLongArray, JObject, JObjectArray, JString};
use jni::signature::MethodSignature;
use jni::strings::JNIStr;
use jni::{Env, JValue, jni_sig, jni_str};

pub type JStrings<'local> = JObjectArray<'local, JString<'local>>;
pub type JDoubleRows<'local> = JObjectArray<'local, JDoubleArray<'local>>;

/// Finds the class through the loader of this library. Given a name, `jni` would try the thread's
/// context loader first, which may hold another copy of Emberwood.
pub fn construct<'local>(
    env: &mut Env<'local>,
    class: &JNIStr,
    signature: MethodSignature,
    arguments: &[JValue],
) -> Result<JObject<'local>> {
    let class = env.find_class(class)?;
    env.new_object(&class, signature, arguments)
}

pub fn read_strings(env: &mut Env, array: &JStrings) -> Result<Vec<String>> {
    // A frame for each element, since the JVM promises room for only a few local references.
    (0..array.len(env)?)
        .map(|index| env.with_local_frame(1, |env| array.get_element(env, index)?.try_to_string(env)))
        .collect()
}

pub fn new_strings<'local>(
    env: &mut Env<'local>,
    strings: impl ExactSizeIterator<Item = impl AsRef<str>>,
) -> Result<JStrings<'local>> {
    let array = JStrings::new(env, strings.len(), JString::null())?;
    for (index, string) in strings.enumerate() {
        env.with_local_frame(1, |env| {
            let string = env.new_string(string)?;
            array.set_element(env, index, string)
        })?;
    }
    Ok(array)
}

pub fn read_indices(env: &Env, array: &JIntArray) -> Result<Vec<usize>> {
    let mut indices = vec![0; array.len(env)?];
    array.get_region(env, 0, &mut indices)?;
    Ok(indices.into_iter().map(|index| index as usize).collect())
}

pub fn read_doubles(env: &Env, array: &JDoubleArray) -> Result<Vec<f64>> {
    let mut values = vec![0.0; array.len(env)?];
    array.get_region(env, 0, &mut values).map(|()| values)
}

pub fn read_double_rows(env: &mut Env, rows: &JDoubleRows) -> Result<Vec<Vec<f64>>> {
    let read = |env: &mut Env, index| {
        let row = rows.get_element(env, index)?;
        read_doubles(env, &row)
    };
    (0..rows.len(env)?).map(|index| env.with_local_frame(1, |env| read(env, index))).collect()
}

pub fn new_ints<'local>(env: &mut Env<'local>, values: &[i32]) -> Result<JIntArray<'local>> {
    let array = JIntArray::new(env, values.len())?;
    array.set_region(env, 0, values)?;
    Ok(array)
}

pub fn new_longs<'local>(
    env: &mut Env<'local>,
    values: impl Iterator<Item = u64>,
) -> Result<JLongArray<'local>> {
    let values: Vec<i64> = values.map(|value| value as i64).collect();
    let array = JLongArray::new(env, values.len())?;
    array.set_region(env, 0, &values)?;
    Ok(array)
}

/// Takes the ordinal of an `emberwood.core.Task`.
pub fn read_task(ordinal: i32) -> Task {
    [Task::Regression, Task::Classification, Task::Ranking][ordinal as usize]
}

/// An `emberwood.core.Series[]`.
pub fn new_series<'local>(env: &mut Env<'local>, all: &[Series]) -> Result<JObjectArray<'local>> {
    const CLASS: &JNIStr = jni_str!("emberwood/core/Series");
    let class = env.find_class(CLASS)?;
    let array = env.new_object_array(all.len() as i32, &class, JObject::null())?;
    for (index, series) in all.iter().enumerate() {
        env.with_local_frame(8, |env| {
            let (rows, metric) = (env.new_string(&series.rows)?, env.new_string(&series.metric)?);
            let (earlier, values) = (series.earlier_rounds as i32, new_doubles(env, &series.values)?);
            let series = construct(
                env,
                CLASS,
                jni_sig!((JString, JString, jint, jdouble[]) -> void),
                &[JValue::from(&rows), JValue::from(&metric), JValue::Int(earlier), JValue::from(&values)],
            )?;
            array.set_element(env, index, series)
        })?;
    }
    Ok(array)
}

pub fn new_doubles<'local>(env: &mut Env<'local>, values: &[f64]) -> Result<JDoubleArray<'local>> {
    let array = JDoubleArray::new(env, values.len())?;
    array.set_region(env, 0, values)?;
    Ok(array)
}

/// Reads an `emberwood.core.Placement`, giving the worker's name too.
pub fn read_placement(env: &mut Env, placement: &JObject) -> Result<(String, Placement)> {
    let mut text = |name| {
        let field = env.get_field(placement, name, jni_sig!(JString))?.l()?;
        env.cast_local::<JString>(field)?.try_to_string(env)
    };
    let (worker, folder) = (text(jni_str!("worker"))?, text(jni_str!("spillFolder"))?.into());
    let cores = env.get_field(placement, jni_str!("cores"), jni_sig!(jint))?.i()? as usize;
    let gpu = env.get_field(placement, jni_str!("gpu"), jni_sig!(jint))?.i()?.try_into().ok();
    let memory = env.get_field(placement, jni_str!("memory"), jni_sig!(jlong))?.j()?.try_into().ok();
    let encrypt = env.get_field(placement, jni_str!("encryptsSpills"), jni_sig!(jboolean))?.z()?;
    Ok((worker, Placement { cores, gpu, memory, scratch: Scratch { folder, encrypt } }))
}

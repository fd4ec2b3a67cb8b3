//! `emberwood.core.MemoryPlan`.

use emberwood::{Residence, TableSize};
use jni::objects::{JClass, JObject};
use jni::sys::{jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};

use crate::convert::{JStrings, construct, new_longs, new_strings, read_placement, read_task};
use crate::failure::{Failure, Result};
use crate::guard::guard;
use crate::parameters::read_params;

/// Reads an `emberwood.core.TableSize`.
fn read_table(env: &mut Env, table: &JObject) -> Result<TableSize> {
    let mut count = |name| Result::Ok(env.get_field(table, name, jni_sig!(jlong))?.j()? as usize);
    Ok(TableSize {
        rows: count(jni_str!("rows"))?,
        validation_rows: count(jni_str!("validationRows"))?,
        features: count(jni_str!("features"))?,
        classes: count(jni_str!("classes"))?,
        label_columns: count(jni_str!("labelColumns"))?,
        task: read_task(env.get_field(table, jni_str!("task"), jni_sig!(jint))?.i()?),
        is_weighted: env.get_field(table, jni_str!("isWeighted"), jni_sig!(jboolean))?.z()?,
        has_base_margins: env.get_field(table, jni_str!("hasBaseMargins"), jni_sig!(jboolean))?.z()?,
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn memory_plan<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    parameters: JStrings<'local>,
    placement: JObject<'local>,
    table: JObject<'local>,
) -> JObject<'local> {
    guard(env, |env| {
        let (params, table) = (read_params(env, &parameters)?, read_table(env, &table)?);
        let (worker, placement) = read_placement(env, &placement)?;
        let plan = emberwood::estimate(&params, table, &placement).map_err(Failure::on(&worker))?;
        let held = [("labels, weights and cuts", plan.loading.held as usize)];
        let host = [&held[..], &plan.footprint.host.0].concat();
        let needs = [&host[..], &plan.footprint.gpu.0].concat();
        let purposes = new_strings(env, needs.iter().map(|(purpose, _)| purpose))?;
        let bytes = new_longs(env, needs.iter().map(|&(_, bytes)| bytes as u64))?;
        let text = env.new_string(plan.to_string())?;
        let residence = env.new_string(match plan.choices.residence {
            Residence::Resident => "resident",
            Residence::Host => "host",
            Residence::Disk => "disk",
        })?;
        Ok(construct(
            env,
            jni_str!("emberwood/core/MemoryPlan"),
            jni_sig!((JString, JString, JString[], jlong[], jint, jlong, jlong) -> void),
            &[
                JValue::from(&text),
                JValue::from(&residence),
                JValue::from(&purposes),
                JValue::from(&bytes),
                JValue::Int(host.len() as jint),
                JValue::Long(plan.peak_host_bytes() as jlong),
                JValue::Long(plan.disk_bytes() as jlong),
            ],
        )?)
    })
}

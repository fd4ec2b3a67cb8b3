//! `emberwood.core.Columns`.

use emberwood::{Columns, Quantised};
use jni::errors::Result;
use jni::objects::{JIntArray, JObject};
use jni::strings::JNIStr;
use jni::{Env, jni_sig, jni_str};

use crate::convert::{JDoubleRows, JStrings, read_double_rows, read_indices, read_strings};

pub fn read_columns(env: &mut Env, columns: &JObject) -> Result<Columns> {
    let names = env.get_field(columns, jni_str!("slotNames"), jni_sig!(JString[]))?.l()?;
    let names = env.cast_local::<JStrings>(names)?;
    let cuts = env.get_field(columns, jni_str!("cuts"), jni_sig!(jdouble[][]))?.l()?;
    let cuts = env.cast_local::<JDoubleRows>(cuts)?;
    let cuts = (!cuts.is_null()).then(|| read_double_rows(env, &cuts)).transpose()?;
    let is_quantised = env.get_field(columns, jni_str!("isQuantised"), jni_sig!(jboolean))?.z()?;
    let slot_names = read_strings(env, &names)?;
    let indices = |name: &JNIStr| {
        env.with_local_frame(2, |env| {
            let field = env.get_field(columns, name, jni_sig!(jint[]))?.l()?;
            let field = env.cast_local::<JIntArray>(field)?;
            read_indices(env, &field)
        })
    };
    Ok(Columns {
        features: indices(jni_str!("features"))?,
        label: indices(jni_str!("label"))?[0],
        more_labels: indices(jni_str!("moreLabels"))?,
        weight: indices(jni_str!("weight"))?.pop(),
        group: indices(jni_str!("group"))?.pop(),
        base_margins: indices(jni_str!("baseMargins"))?,
        validation: indices(jni_str!("validation"))?.pop(),
        nominal: indices(jni_str!("nominal"))?,
        slot_names,
        quantised: is_quantised.then_some(Quantised { cuts }),
    })
}

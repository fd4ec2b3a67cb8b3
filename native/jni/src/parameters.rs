//! `emberwood.core.Parameters`.

use emberwood::{Error, Params, params};
use jni::objects::{JClass, JString};
use jni::{Env, EnvUnowned, jni_mangle};

use crate::convert::{JStrings, read_strings};
use crate::failure::Result;
use crate::guard::guard;

/// Parses names alternating with values.
pub fn read_params(env: &mut Env, flat: &JStrings) -> Result<Params> {
    let flat = read_strings(env, flat)?;
    Ok(Params::parse(flat.as_chunks().0.iter().map(|[name, value]| (name, value)))?)
}

/// What `value` stands for among the `choices` of the setting `name`.
pub fn choose<T: Copy>(name: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(spelling, _)| *spelling == value).map(|&(_, meaning)| meaning);
    found.ok_or_else(|| {
        let spellings: Vec<&str> = choices.iter().map(|&(spelling, _)| spelling).collect();
        Error::Parameter(format!("'{name}' is '{value}'; it must be one of {}", spellings.join(", "))).into()
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn resolve_parameter<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    name: JString<'local>,
) -> JString<'local> {
    guard(env, |env| {
        let spec = params::resolve(&name.try_to_string(env)?)?;
        Ok(env.new_string(spec.name)?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn check_parameters<'local>(env: EnvUnowned<'local>, _: JClass<'local>, parameters: JStrings<'local>) {
    guard(env, |env| read_params(env, &parameters).map(drop))
}

//! The methods of `emberwood.core.Model` that write and read other libraries' formats.

use emberwood::{Error, Model};
use emberwood_exchange::{Encoding, ExportOptions, ImportOptions, Rounds, export_xgboost, import};
use jni::objects::{JByteArray, JClass};
use jni::sys::jlong;
use jni::{EnvUnowned, jni_mangle};

use crate::convert::{JStrings, read_strings};
use crate::guard::guard;
use crate::handles;
use crate::parameters::choose;

const BOOLEANS: &[(&str, bool)] = &[("true", true), ("false", false)];

fn number(name: &str, value: &str) -> Result<Option<f64>, Error> {
    let refusal = |_| Error::Parameter(format!("'{name}' is '{value}'; give it as a number"));
    Ok(Some(value.parse::<f64>().map_err(refusal)?).filter(|number| !number.is_nan()))
}

fn unknown(name: &str, known: &str) -> Error {
    Error::Parameter(format!("there is no option '{name}'; the options are {known}"))
}

fn refused(error: emberwood_exchange::Error) -> Error {
    Error::Model(error.to_string())
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_export<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    model: jlong,
    options: JStrings<'local>,
) -> JByteArray<'local> {
    guard(env, |env| {
        let mut chosen = ExportOptions::default();
        for [name, value] in read_strings(env, &options)?.as_chunks().0 {
            match name.as_str() {
                "format" => {
                    chosen.encoding =
                        choose(name, value, &[("json", Encoding::Json), ("ubj", Encoding::Ubjson)])?
                }
                "missing" => chosen.missing = number(name, value)?,
                "floatInputs" => chosen.float_inputs = choose(name, value, BOOLEANS)?,
                _ => return Err(unknown(name, "format, missing and floatInputs").into()),
            }
        }
        let bytes = export_xgboost(&*handles::get::<Model>(model)?, chosen).map_err(refused)?;
        Ok(env.byte_array_from_slice(&bytes)?)
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn model_import<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    bytes: JByteArray<'local>,
    options: JStrings<'local>,
) -> jlong {
    guard(env, |env| {
        let mut chosen = ImportOptions::default();
        for [name, value] in read_strings(env, &options)?.as_chunks().0 {
            match name.as_str() {
                "rounds" => {
                    chosen.rounds =
                        Some(choose(name, value, &[("best", Rounds::Best), ("all", Rounds::All)])?)
                }
                "missing" => chosen.missing = number(name, value)?,
                "absentIsMissing" => chosen.absent_is_missing = Some(choose(name, value, BOOLEANS)?),
                "categoryCodes" => chosen.category_codes = choose(name, value, BOOLEANS)?,
                _ => return Err(unknown(name, "rounds, missing, absentIsMissing and categoryCodes").into()),
            }
        }
        Ok(handles::open(import(&env.convert_byte_array(bytes)?, chosen).map_err(refused)?))
    })
}

//! `emberwood.core.CustomObjective` and `CustomMetric`.

use emberwood::{Custom, Error, Result, Scored};
use jni::objects::{JDoubleArray, JFloatArray, JObject};
use jni::{Env, JValue, jni_sig, jni_str};

use crate::convert::new_doubles;

/// Either function may be null. What one throws stays pending, so the guard lets it out as it is.
pub struct JavaFunctions<'call, 'local> {
    pub env: &'call mut Env<'local>,
    pub objective: JObject<'local>,
    pub metric: JObject<'local>,
}

/// Gives the engine's own refusals.
struct Absent;

impl Custom for Absent {}

fn failed(error: jni::errors::Error) -> Error {
    Error::Parameter(format!("a custom function could not be called: {error}"))
}

impl Custom for JavaFunctions<'_, '_> {
    fn derivatives(&mut self, rows: &Scored, gradients: &mut [f32], hessians: &mut [f32]) -> Result<()> {
        if self.objective.is_null() {
            return Absent.derivatives(rows, gradients, hessians);
        }
        let called = self.env.with_local_frame(8, |env| {
            let (margins, labels) = (new_doubles(env, rows.margins)?, new_doubles(env, rows.labels)?);
            let (first, second) =
                (JFloatArray::new(env, gradients.len())?, JFloatArray::new(env, hessians.len())?);
            env.call_method(
                &self.objective,
                jni_str!("derivatives"),
                jni_sig!((jdouble[], jdouble[], jfloat[], jfloat[]) -> void),
                &[JValue::from(&margins), JValue::from(&labels), JValue::from(&first), JValue::from(&second)],
            )?;
            first.get_region(env, 0, gradients)?;
            second.get_region(env, 0, hessians)
        });
        called.map_err(failed)
    }

    fn metric(&mut self, rows: &Scored, values: &mut [f64]) -> Result<()> {
        if self.metric.is_null() {
            return Absent.metric(rows, values);
        }
        let called = self.env.with_local_frame(8, |env| {
            let (margins, labels) = (new_doubles(env, rows.margins)?, new_doubles(env, rows.labels)?);
            let results = JDoubleArray::new(env, values.len())?;
            env.call_method(
                &self.metric,
                jni_str!("evaluate"),
                jni_sig!((jdouble[], jdouble[], jdouble[]) -> void),
                &[JValue::from(&margins), JValue::from(&labels), JValue::from(&results)],
            )?;
            results.get_region(env, 0, values)
        });
        called.map_err(failed)
    }
}

//! The one place where errors and panics become Java exceptions.

use std::any::Any;

use jni::errors::ErrorPolicy;
use jni::objects::{JClass, JString};
use jni::{Env, EnvUnowned, jni_mangle};

use crate::failure::{Failure, Result};

#[cfg(not(panic = "unwind"))]
compile_error!("a panic must unwind to the guard, or it would end the JVM");

/// Runs an entry point. If it fails, an exception is pending and Java ignores the value returned.
pub fn guard<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    env.with_env(body).resolve::<Throw>()
}

struct Throw;

impl<T: Default> ErrorPolicy<T, Failure> for Throw {
    type Captures<'local: 'call, 'call> = ();

    fn on_error<'local: 'call, 'call>(
        env: &mut Env<'local>,
        _: &mut (),
        failure: Failure,
    ) -> jni::errors::Result<T> {
        // An exception that is already pending is the first cause.
        if !env.exception_check() {
            let thrown = failure.into_exception(env).and_then(|exception| env.throw(exception));
            // Building an exception takes heap. Without one, Java would take the default for a result.
            if let (Err(error), false) = (thrown, env.exception_check()) {
                let _ = env.throw(format!("Emberwood could not report an error: {error}"));
            }
        }
        Ok(T::default())
    }

    fn on_panic<'local: 'call, 'call>(
        env: &mut Env<'local>,
        captures: &mut (),
        payload: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::on_error(env, captures, Failure::Panic(message.to_owned()))
    }
}

#[jni_mangle("emberwood.core.Native")]
pub fn panic<'local>(env: EnvUnowned<'local>, _: JClass<'local>, message: JString<'local>) {
    guard(env, |env| panic!("{}", message.try_to_string(env)?))
}

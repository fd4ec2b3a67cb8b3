//! What an entry point can fail with, and the Java exception for each case.

use emberwood::{Error, OutOfMemory};
use jni::objects::{JObject, JThrowable};
use jni::strings::JNIStr;
use jni::{Env, JValue, jni_sig, jni_str};

use crate::convert::construct;

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    /// `worker` is empty for calls that have no placement. They allocate nothing from a budget.
    Engine {
        error: Error,
        worker: String,
    },
    /// A closed handle, or a call out of order.
    State(&'static str),
    Jni(jni::errors::Error),
    Panic(String),
}

impl Failure {
    /// For `map_err`: names the worker that an error of the engine happened on.
    pub fn on(worker: &str) -> impl Fn(Error) -> Failure {
        move |error| Failure::Engine { error, worker: worker.to_owned() }
    }

    pub fn into_exception<'local>(self, env: &mut Env<'local>) -> jni::errors::Result<JThrowable<'local>> {
        let exception = match self {
            Failure::Engine { error, worker } => {
                let message = error.to_string();
                match error {
                    Error::Parameter(_) => {
                        plain(env, jni_str!("emberwood/core/ParameterException"), &message)
                    }
                    Error::Data(_) => plain(env, jni_str!("emberwood/core/DataException"), &message),
                    Error::Model(_) => plain(env, jni_str!("emberwood/core/ModelException"), &message),
                    Error::Device(_) => plain(env, jni_str!("emberwood/core/DeviceException"), &message),
                    Error::Disk(_) => plain(env, jni_str!("emberwood/core/DiskException"), &message),
                    Error::Peer(_) => plain(env, jni_str!("emberwood/core/PeerException"), &message),
                    Error::OutOfMemory(details) => out_of_memory(env, &message, &worker, &details),
                }
            }
            Failure::State(message) => plain(env, jni_str!("java/lang/IllegalStateException"), message),
            Failure::Jni(jni::errors::Error::NullPtr(what)) => {
                plain(env, jni_str!("java/lang/NullPointerException"), what)
            }
            Failure::Jni(error) => internal(env, &format!("A JNI call failed: {error}")),
            Failure::Panic(message) => {
                internal(env, &format!("Emberwood's native library panicked: {message}"))
            }
        }?;
        env.cast_local::<JThrowable>(exception)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Engine { error, worker: String::new() }
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Failure {
        Failure::Jni(error)
    }
}

fn internal<'local>(env: &mut Env<'local>, message: &str) -> jni::errors::Result<JObject<'local>> {
    plain(env, jni_str!("emberwood/core/InternalException"), message)
}

fn plain<'local>(
    env: &mut Env<'local>,
    class: &JNIStr,
    message: &str,
) -> jni::errors::Result<JObject<'local>> {
    let message = env.new_string(message)?;
    construct(env, class, jni_sig!((JString) -> void), &[JValue::from(&message)])
}

fn out_of_memory<'local>(
    env: &mut Env<'local>,
    message: &str,
    worker: &str,
    details: &OutOfMemory,
) -> jni::errors::Result<JObject<'local>> {
    let bytes = |count: u64| JValue::Long(i64::try_from(count).unwrap_or(i64::MAX));
    let message = env.new_string(format!("{worker}: {message}"))?;
    let worker = env.new_string(worker)?;
    let device = env.new_string(&details.device)?;
    let phase = env.new_string(details.phase.to_string())?;
    let purpose = env.new_string(details.purpose)?;
    construct(
        env,
        jni_str!("emberwood/core/OutOfMemoryException"),
        jni_sig!((JString, JString, JString, JString, JString, jlong, jlong, jlong) -> void),
        &[
            JValue::from(&message),
            JValue::from(&worker),
            JValue::from(&device),
            JValue::from(&phase),
            JValue::from(&purpose),
            bytes(details.free),
            bytes(details.requested),
            bytes(details.total),
        ],
    )
}

//! Sends the `log` crate's records to `emberwood.core.NativeLog`.

use jni::objects::{Global, JClass};
use jni::{Env, EnvUnowned, JValue, JavaVM, jni_mangle, jni_sig, jni_str};
use log::{LevelFilter, Log, Metadata, Record};

use crate::guard::guard;

struct Bridge {
    vm: JavaVM,
    /// Native threads cannot find the class by name. Holding it also keeps the JVM from unloading
    /// this library under them.
    receiver: Global<JClass<'static>>,
}

impl Bridge {
    fn write(&self, env: &mut Env, record: &Record) -> jni::errors::Result<()> {
        let level = env.new_string(record.level().as_str())?;
        let message = env.new_string(record.args().to_string())?;
        let arguments = [JValue::from(&level), JValue::from(&message)];
        env.call_static_method(
            &self.receiver,
            jni_str!("write"),
            jni_sig!((JString, JString) -> void),
            &arguments,
        )?
        .v()
    }
}

impl Log for Bridge {
    /// The `jni` crate logs as it attaches a thread, which would recurse.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("emberwood")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        // Only for this call, since a native thread that stayed attached would keep the JVM from exiting.
        let _ = self.vm.attach_current_thread_for_scope(|env| {
            let written = self.write(env, record);
            // A failing sink must not fail a fit, and there is nowhere left to report it.
            env.exception_clear();
            written
        });
    }

    fn flush(&self) {}
}

#[jni_mangle("emberwood.core.Native")]
pub fn start_logging<'local>(env: EnvUnowned<'local>, _: JClass<'local>, receiver: JClass<'local>) {
    guard(env, |env| {
        let bridge = Bridge { vm: env.get_java_vm()?, receiver: env.new_global_ref(receiver)? };
        log::set_logger(Box::leak(Box::new(bridge))).expect("each copy of the library is loaded once");
        log::set_max_level(LevelFilter::Debug);
        Ok(())
    })
}

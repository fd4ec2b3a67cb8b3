//! The native objects that Java refers to by id.
//!
//! Ids are never reused, so a stale one finds nothing. A call keeps its object alive, so closing
//! from another thread frees the object when that call returns.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jni::objects::JClass;
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, jni_mangle};
use parking_lot::RwLock;

use crate::failure::{Failure, Result};
use crate::guard::guard;

static NEXT_ID: AtomicI64 = AtomicI64::new(1);
static OPEN: RwLock<BTreeMap<jlong, Arc<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());

pub fn open<T: Any + Send + Sync>(object: T) -> jlong {
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    OPEN.write().insert(id, Arc::new(object));
    id
}

pub fn get<T: Any + Send + Sync>(id: jlong) -> Result<Arc<T>> {
    let object = OPEN.read().get(&id).cloned();
    object.and_then(|object| object.downcast().ok()).ok_or(Failure::State("This object has been closed"))
}

#[jni_mangle("emberwood.core.Native")]
pub fn close<'local>(env: EnvUnowned<'local>, _: JClass<'local>, id: jlong) {
    guard(env, |_| {
        // Freeing can be slow, so it waits until the lock is released.
        let object = OPEN.write().remove(&id);
        drop(object);
        Ok(())
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn open_handles<'local>(env: EnvUnowned<'local>, _: JClass<'local>) -> jint {
    guard(env, |_| Ok(OPEN.read().len() as jint))
}

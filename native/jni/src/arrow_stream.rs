//! `emberwood.core.ArrowStream`.

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use emberwood::Error;
use jni::objects::JClass;
use jni::sys::jlong;
use jni::{EnvUnowned, jni_mangle};
use parking_lot::Mutex;

use crate::convert::{JStrings, new_strings};
use crate::failure::{Failure, Result};
use crate::guard::guard;
use crate::handles;

pub struct ArrowStream {
    schema: SchemaRef,
    unread: Mutex<Option<RecordBatchStreamReader>>,
}

impl ArrowStream {
    /// Shows `visit` each batch, and releases the stream however that ends.
    pub fn drain(&self, mut visit: impl FnMut(&RecordBatch) -> Result<()>) -> Result<()> {
        let reader = self.unread.lock().take().ok_or(Failure::State("This stream has been read already"))?;
        for batch in reader {
            let batch = batch.map_err(unreadable)?;
            // The import trusts offsets, dictionary keys and UTF-8.
            batch
                .columns()
                .iter()
                .try_for_each(|column| column.to_data().validate_full())
                .map_err(unreadable)?;
            visit(&batch)?;
        }
        Ok(())
    }
}

fn unreadable(error: ArrowError) -> Failure {
    Error::Data(format!("the Arrow stream cannot be read: {error}")).into()
}

#[jni_mangle("emberwood.core.Native")]
pub fn stream_open<'local>(env: EnvUnowned<'local>, _: JClass<'local>, address: jlong) -> jlong {
    guard(env, |_| {
        let stream = address as *mut FFI_ArrowArrayStream;
        if stream.is_null() || !stream.is_aligned() {
            return Err(Error::Data(format!("{address} is not the address of an ArrowArrayStream")).into());
        }
        // SAFETY: `ArrowStream.from` requires the address of such a struct, which is left marked as released.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream) }.map_err(unreadable)?;
        Ok(handles::open(ArrowStream { schema: reader.schema(), unread: Mutex::new(Some(reader)) }))
    })
}

#[jni_mangle("emberwood.core.Native")]
pub fn stream_columns<'local>(env: EnvUnowned<'local>, _: JClass<'local>, stream: jlong) -> JStrings<'local> {
    guard(env, |env| {
        let stream = handles::get::<ArrowStream>(stream)?;
        Ok(new_strings(env, stream.schema.fields().iter().map(|field| field.name()))?)
    })
}

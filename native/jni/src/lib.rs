//! The JNI entry points.

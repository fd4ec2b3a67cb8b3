//! Drives the native engine without a JVM.

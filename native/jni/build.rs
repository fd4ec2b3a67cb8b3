//! Links the shared library with the glibc in `EMBERWOOD_SYSROOT`, so that it loads on systems as old as that.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=EMBERWOOD_SYSROOT");
    let sysroot = env::var("EMBERWOOD_SYSROOT").unwrap_or_default();
    if !sysroot.is_empty() {
        // Without -L, Debian's gcc finds the system's glibc first.
        for argument in [
            format!("--sysroot={sysroot}"),
            format!("-L{sysroot}/usr/lib64"),
            "-Wl,--no-undefined".to_owned(),
        ] {
            println!("cargo::rustc-link-arg-cdylib={argument}");
        }
    }
}

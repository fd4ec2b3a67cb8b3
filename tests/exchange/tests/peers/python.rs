//! Runs the scripts that drive XGBoost and LightGBM.

use std::path::Path;
use std::process::Command;

use serde::de::DeserializeOwned;

/// Gives the script a folder, and reads the JSON that it prints.
pub fn run<T: DeserializeOwned>(script: &str, folder: &Path) -> T {
    let python = std::env::var_os("EMBERWOOD_PEERS_PYTHON")
        .expect("EMBERWOOD_PEERS_PYTHON must name a Python with XGBoost, LightGBM and pandas; `make exchange-test` sets one up");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("python").join(script);
    let output =
        Command::new(&python).arg("-B").arg(&script).arg(folder).env("OMP_NUM_THREADS", "1").output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {}: {error}", python.display()));
    assert!(
        output.status.success(),
        "{} failed:\n{}",
        script.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

//! Runs the program as the benchmarks do.

use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const PARAMS: &str = "objective=binary:logistic numRounds=3 maxDepth=4 device=cpu";

fn run(folder: &TempDir, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_emberwood-bench"));
    command.args(arguments.split_whitespace()).current_dir(folder).output().unwrap()
}

fn succeed(folder: &TempDir, arguments: &str) -> Vec<u8> {
    let output = run(folder, arguments);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn table(options: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    succeed(&folder, &format!("generate --rows=3001 --features=40 --seed=0 --out=table {options}"));
    folder
}

fn fit(folder: &TempDir, options: &str) -> Value {
    serde_json::from_slice(&succeed(folder, &format!("fit {options} {PARAMS}"))).unwrap()
}

#[test]
fn every_way_to_feed_a_table_gives_one_model_and_the_same_predictions() {
    for kind in ["", "--entries=5"] {
        let folder = table(kind);
        succeed(&folder, &format!("save --train=table.parquet --out=saved {PARAMS}"));
        let outcome = |options: &str| {
            let report = fit(&folder, &format!("{options} --test=table.parquet --predictions=out"));
            (report["model_sha256"].to_string(), std::fs::read(folder.path().join("out")).unwrap())
        };
        let expected = outcome("--train=table.parquet");
        assert_eq!(expected.1.len(), 3001 * size_of::<f32>());
        for options in [
            "--train=table.parquet --stream --ranks=3 --latency-ms=0.1",
            "--train=table.parquet --ranks=2 --tcp",
            "--train=saved --ranks=2",
        ] {
            assert!(outcome(options) == expected, "{kind} {options}");
        }
    }
}

#[test]
fn traffic_is_the_same_in_memory_as_over_tcp() {
    let folder = table("");
    let traffic = |options| fit(&folder, &format!("--train=table.parquet {options}"))["train_traffic"].take();
    assert_eq!(traffic("--ranks=1")["bytes"], 0);
    assert_ne!(traffic("--ranks=3")["bytes"], 0);
    assert_eq!(traffic("--ranks=3"), traffic("--ranks=3 --tcp"));
}

#[test]
fn a_team_reports_the_failure_itself() {
    let output =
        run(&table(""), &format!("fit --train=table.parquet --ranks=3 --tcp memoryBudget=1k {PARAMS}"));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && message.starts_with("emberwood-bench: out of memory"), "{message}");
}

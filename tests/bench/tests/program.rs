//! Runs the program as the benchmarks do.

use std::fs::File;
use std::process::{Command, Output};
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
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

fn numbers(value: fn(u32) -> u32) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values((0..400).map(|row| value(row).into())))
}

/// Trains on four towns, each labelled with its number unless `more` has a label, and scores each town.
fn town_predictions(more: Vec<(&str, ArrayRef)>, params: &str) -> Vec<f32> {
    let towns = StringArray::from_iter_values(["Ayr", "Ely", "Bath", "Deal"].into_iter().cycle().take(400));
    let label = more.iter().all(|(name, _)| *name != "label").then(|| ("label", numbers(|row| row % 4)));
    let columns = [("town", Arc::new(towns) as ArrayRef)].into_iter().chain(label).chain(more);
    let (batch, folder) = (RecordBatch::try_from_iter(columns).unwrap(), tempfile::tempdir().unwrap());
    let file = File::create(folder.path().join("towns")).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    succeed(&folder, &format!("fit --train=towns --test=towns --predictions=out device=cpu {params}"));
    let bytes = std::fs::read(folder.path().join("out")).unwrap();
    bytes[..bytes.len() / 100].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn columns_take_their_roles_from_their_names() {
    let rounded = |more, params| -> Vec<i32> {
        town_predictions(more, params).iter().map(|prediction| prediction.round() as i32).collect()
    };
    assert_eq!(rounded(vec![], "objective=custom"), [0, 1, 2, 3]);
    assert_eq!(rounded(vec![("label.2", numbers(|_| 7))], ""), [0, 7, 1, 7, 2, 7, 3, 7]);
    assert_eq!(rounded(vec![("base_margin", numbers(|_| 1))], ""), [-1, 0, 1, 2]);

    let wrong_at_the_end = || ("label", numbers(|row| if row < 200 { row % 4 } else { 50 }));
    let held_out = Arc::new((0..400).map(|row| Some(row >= 200)).collect::<BooleanArray>());
    assert_eq!(rounded(vec![wrong_at_the_end(), ("validation", held_out)], ""), [0, 1, 2, 3]);
    assert_eq!(
        rounded(vec![wrong_at_the_end(), ("weight", numbers(|row| (row < 200).into()))], ""),
        [0, 1, 2, 3]
    );

    let scores = town_predictions(vec![("qid", numbers(|row| row / 8))], "objective=rank:ndcg");
    assert!(scores.is_sorted_by(|one, other| one < other), "{scores:?}");
}

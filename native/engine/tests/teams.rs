//! What a team of workers does besides giving the one model, which the parity tests cover.

mod support;

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{RecordBatch, StringArray};
use emberwood::{Classes, Error, Fit, Result, Resume, Sharing, Solo, Task, Task::*, Training};
use emberwood_net::InProcess;
use support::*;

fn sample(rows: usize, features: usize, seed: u64) -> RecordBatch {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let names = (0..features).map(|feature| format!("f{feature}")).chain(["label".to_owned()]);
    RecordBatch::try_from_iter(names.map(|name| (name, doubles((0..rows).map(|_| rng.f64()))))).unwrap()
}

/// Gives each worker one batch, and returns what `work` makes of its prepared fit, and the bytes that it sent.
fn on_team<T: Send>(
    task: Task,
    settings: &str,
    batches: &[RecordBatch],
    work: impl Fn(Training) -> T + Sync,
) -> Vec<(Result<T>, u64)> {
    let run = |link: InProcess, batch: &RecordBatch| {
        let (link, mut fit) =
            (Arc::new(link), Fit::new(params(settings), task, columns(batch), placement()).unwrap());
        fit.push(batch).unwrap();
        (fit.prepare_with(link.clone(), None).map(&work), link.traffic().bytes_sent)
    };
    std::thread::scope(|scope| {
        let workers = InProcess::team(batches.len(), Duration::ZERO).into_iter().zip(batches);
        let threads: Vec<_> = workers.map(|(link, batch)| scope.spawn(|| run(link, batch))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn shares(batch: &RecordBatch, workers: usize) -> Vec<RecordBatch> {
    let rows = batch.num_rows() / workers;
    (0..workers).map(|rank| batch.slice(rank * rows, rows)).collect()
}

fn resumed(settings: &str, batch: &RecordBatch, resume: Resume) -> Result<Training> {
    let mut fit = Fit::new(params(settings), Regression, columns(batch), placement())?;
    fit.push(batch)?;
    fit.prepare_with(Arc::new(Solo), Some(resume))
}

#[test]
fn tall_data_is_sharded_by_rows_and_wide_data_by_features() {
    let sharing = |rows, features| {
        on_team(Regression, "maxDepth=4", &shares(&sample(rows, features, 1), 2), |training| {
            training.sharing()
        })
        .remove(0)
        .0
        .unwrap()
    };
    assert!(matches!(sharing(100_000, 8), Sharing::ByRows { .. }));
    assert_eq!(sharing(2000, 200), Sharing::ByFeatures);
}

#[test]
fn what_a_worker_sends_hardly_grows_with_the_team() {
    let batch = sample(32_000, 16, 1);
    let sent = |workers| {
        let outcomes = on_team(Regression, "numRounds=20 sharding=rows", &shares(&batch, workers), finish);
        outcomes.into_iter().map(|(_, bytes)| bytes).max().unwrap()
    };
    let (pair, eight) = (sent(2), sent(8));
    assert!(eight < 2 * pair, "{pair} and {eight}");
}

#[test]
fn workers_that_see_different_classes_agree_on_all_of_them() {
    let share = |labels: [&str; 2]| {
        table([
            ("x", doubles((0..60).map(|row| (row % 2) as f64))),
            ("label", shared(StringArray::from_iter_values((0..60).map(|row| labels[row % 2])))),
        ])
    };
    let batches = [share(["pear", "fig"]), share(["apple", "pear"]).slice(0, 0), share(["apple", "pear"])];
    let expected = finish(prepare(Classification, "numRounds=2", &batches).unwrap());
    assert_eq!(
        expected.header().classes,
        Some(Classes::Texts(["apple", "fig", "pear"].map(String::from).to_vec()))
    );
    for (model, _) in on_team(Classification, "numRounds=2", &batches, finish) {
        assert_eq!(model.unwrap().to_bytes(), expected.to_bytes());
    }
}

#[test]
fn every_worker_names_a_fault_that_only_the_team_can_see() {
    let with_width =
        |width| table([("x", vectors(vec![(None, vec![1.0; width])])), ("label", doubles([1.0]))]);
    for (batches, expected) in [
        ([with_width(2), with_width(3)], "rows with 2 features and rows with 3 differ"),
        ([with_width(2).slice(0, 0), with_width(2).slice(0, 0)], "there are no rows"),
    ] {
        for (outcome, _) in on_team(Regression, "", &batches, drop) {
            assert!(matches!(outcome, Err(Error::Data(message)) if message.starts_with(expected)));
        }
    }
}

#[test]
fn the_workers_losses_add_up_to_the_models() {
    let batch = sample(900, 6, 1);
    let model = fit(Regression, "numRounds=1", &batch);
    let labels: &[f64] =
        batch["label"].as_any().downcast_ref::<arrow_array::Float64Array>().unwrap().values();
    let expected: f64 =
        predict(&model, &batch).iter().zip(labels).map(|(found, label)| (found - label).powi(2)).sum();
    for sharding in ["sharding=rows", "sharding=features"] {
        let losses = on_team(Regression, sharding, &shares(&batch, 3), |mut training| {
            training.boost_round().and_then(|()| training.loss()).unwrap()
        });
        let losses = losses.into_iter().map(|(loss, _)| loss.unwrap()).inspect(|loss| assert!(loss.is_root));
        let (total, weight) = losses.fold((0.0, 0.0), |sum, loss| (sum.0 + loss.total, sum.1 + loss.weight));
        assert!(weight == 900.0 && (total / expected - 1.0).abs() < 1e-5, "{total} against {expected}");
    }
}

#[test]
fn a_checkpoint_of_other_rows_or_parameters_is_never_continued() {
    let (batch, other) = (sample(500, 3, 1), sample(500, 3, 2));
    let mut training = prepare(Regression, "eta=0.50", std::slice::from_ref(&batch)).unwrap();
    (0..3).for_each(|_| training.boost_round().unwrap());
    let checkpoint = training.checkpoint();
    let saved = |settings, batch| resumed(settings, batch, Resume::Saved(checkpoint.clone()));
    let refusal = |settings, batch| saved(settings, batch).err().unwrap().to_string();

    assert_eq!(
        saved("learningRate=0.5 maxDepth=6 numRounds=9 numThreads=1", &batch).unwrap().rounds_done(),
        3
    );
    assert_eq!(saved("eta=0.5 numRounds=2", &batch).unwrap().rounds_done(), 2);
    assert!(refusal("", &batch).starts_with("the checkpoint was made with another value of learningRate"));
    // Swapping two values of one feature leaves its cuts, and every sum over it, as they were.
    let mut swapped = batch.columns().to_vec();
    let values: &[f64] = swapped[1].as_any().downcast_ref::<arrow_array::Float64Array>().unwrap().values();
    swapped[1] = doubles([values[1], values[0]].into_iter().chain(values[2..].iter().copied()));
    let swapped = RecordBatch::try_new(batch.schema(), swapped).unwrap();
    for changed in [&other, &swapped] {
        assert!(refusal("eta=0.5", changed).starts_with("the checkpoint was made from other rows"));
        assert_eq!(
            resumed("eta=0.5", changed, Resume::Recovery(checkpoint.clone())).unwrap().rounds_done(),
            0
        );
    }
    let truncated = resumed("eta=0.5", &batch, Resume::Saved(checkpoint[..100].to_vec())).err().unwrap();
    assert!(truncated.to_string().starts_with("the checkpoint is truncated or altered"));
}

#[test]
fn about_half_of_each_group_of_duplicates_is_sampled() {
    let bit = |place: usize| doubles((0..100_000).map(|row| (row >> place & 1) as f64));
    let batch = table([
        ("a", bit(0)),
        ("b", bit(1)),
        ("c", bit(2)),
        ("label", doubles((0..100_000).map(|row| (row % 8) as f64))),
    ]);
    let model = fit(Regression, "numRounds=2 subsample=0.5", &batch);
    for tree in model.trees() {
        let covers: Vec<f32> =
            tree.nodes.iter().filter(|node| node.branch.is_none()).map(|node| node.cover).collect();
        assert!(covers.len() == 8 && covers.iter().all(|cover| (cover - 6250.0).abs() < 250.0), "{covers:?}");
    }
    assert_ne!(model.trees()[0].nodes[0].cover, model.trees()[1].nodes[0].cover);
}

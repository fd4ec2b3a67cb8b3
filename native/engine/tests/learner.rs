//! What the learner's options promise, beyond the one model that the parity tests hold them to.

mod support;

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use emberwood::{Custom, Fit, Manifest, Model, Predictor, Result, Scored, Solo, Source, Task, Task::*};
use support::*;

const ROWS: usize = 1500;

/// Three numbers with gaps and a text. The label is a count that depends on all of them.
fn sample(seed: u64) -> RecordBatch {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let rows: Vec<[f64; 4]> =
        (0..ROWS).map(|_| [rng.f64(), rng.f64(), rng.f64(), rng.u32(..9).into()]).collect();
    let number = |feature: usize| {
        doubles(
            rows.iter()
                .enumerate()
                .map(|(index, row)| if index % 31 == feature { f64::NAN } else { row[feature] }),
        )
    };
    let label = |row: &[f64; 4]| {
        ((9.0 * row[0]).sin().abs() * 3.0 + 4.0 * row[1] * row[2] + row[3] % 3.0 + 2.0 * rng.f64()).floor()
    };
    let town = shared(StringArray::from_iter_values(
        rows.iter().map(|row| format!("town {}", row[3] + seed as f64)),
    ));
    table([
        ("a", number(0)),
        ("b", number(1)),
        ("c", number(2)),
        ("town", town),
        ("label", doubles(rows.iter().map(label))),
    ])
}

fn with_column(batch: &RecordBatch, name: &str, column: ArrayRef) -> RecordBatch {
    let schema = batch.schema();
    let others =
        schema.fields().iter().map(|field| field.name().as_str()).zip(batch.columns().iter().cloned());
    let mut columns: Vec<_> =
        others.map(|(own, values)| (own, if own == name { column.clone() } else { values })).collect();
    columns.extend(schema.index_of(name).is_err().then_some((name, column)));
    RecordBatch::try_from_iter(columns).unwrap()
}

fn validated(batch: &RecordBatch) -> RecordBatch {
    with_column(batch, "validates", doubles((0..ROWS).map(|row| (row >= 1000).into())))
}

fn labels(batch: &RecordBatch) -> &[f64] {
    batch["label"].as_primitive::<Float64Type>().values()
}

fn squared_error(predicted: &[f64], labels: &[f64]) -> f64 {
    predicted.iter().zip(labels).map(|(found, label)| (found - label).powi(2)).sum::<f64>()
        / labels.len() as f64
}

fn go_on(task: Task, settings: &str, start: &Model, batch: &RecordBatch) -> Result<Model> {
    let mut fit = Fit::open(
        params(settings),
        task,
        Source::Batches(columns(batch)),
        placement(),
        Some(Arc::new(start.clone())),
    )?;
    fit.push(batch)?;
    fit.prepare().map(finish)
}

#[test]
fn five_rounds_plus_five_equal_ten() {
    let (batch, groups) = (validated(&sample(1)), doubles((0..ROWS).map(|row| (row % 70) as f64)));
    let far = with_column(&batch, "label", doubles(labels(&batch).iter().map(|label| label / 3.0 + 1.7e12)));
    for (task, settings, batch) in [
        (Regression, "subsample=0.6 subsampleFreq=2 colsampleBynode=0.6", &far),
        (
            Regression,
            "objective=count:poisson numLeaves=9",
            &with_column(&batch, "margin", doubles((0..ROWS).map(|row| row as f64 / 3e3))),
        ),
        (
            Regression,
            "objective=reg:quantileerror quantileAlpha=0.2,0.9 numParallelTree=2 subsample=0.5",
            &batch,
        ),
        (Classification, "maxDepth=2 classWeight=balanced", &batch),
        (Ranking, "subsample=0.7", &with_column(&batch, "qid", groups)),
    ] {
        let (five, ten) = (format!("numRounds=5 {settings}"), format!("numRounds=10 {settings}"));
        let added = go_on(task, &five, &fit(task, &five, batch), batch).unwrap();
        assert!(added.to_bytes() == fit(task, &ten, batch).to_bytes(), "{settings}");
    }
}

#[test]
fn a_model_goes_on_with_new_rows_and_categories_but_not_with_another_objective() {
    let (old, new) = (sample(1), sample(4));
    let start = fit(Regression, "numRounds=4 objective=count:poisson maxBin=7", &old);
    let added = go_on(Regression, "numRounds=4 evalMetric=rmse", &start, &new).unwrap();
    assert_eq!(added.trees()[..4], *start.trees());
    let (known, all) = (&start.header().dictionaries[&3], &added.header().dictionaries[&3]);
    assert!(all.starts_with(known) && all.len() == 12);
    let (before, after) = (
        squared_error(&predict(&start, &new), labels(&new)),
        squared_error(&predict(&added, &new), labels(&new)),
    );
    let recorded = added.history().series[0].values[3];
    assert!(
        after < 0.8 * before && (recorded / after.sqrt() - 1.0).abs() < 1e-5,
        "{before}, {after} and {recorded}"
    );
    let refusal = go_on(Regression, "objective=reg:gamma", &start, &new).unwrap_err().to_string();
    assert!(refusal.starts_with(
        "parameter 'objective' is reg:gamma, but the starting model was trained with count:poisson"
    ));
}

#[test]
fn a_saved_data_set_goes_on_only_from_a_model_with_its_cuts() {
    let (batch, mut parts) = (sample(1), Vec::new());
    let mut saving = Fit::new(params(""), Regression, columns(&batch), placement()).unwrap();
    saving.push(&batch).unwrap();
    let mut writer = saving.into_dataset(Arc::new(Solo)).unwrap();
    parts.extend(std::iter::from_fn(|| writer.next_part().unwrap()));
    let manifest = Arc::new(Manifest::from_bytes(&writer.finish().unwrap()).unwrap());
    let from = |start: Model| {
        let mut fit = Fit::open(
            params("numRounds=2"),
            Regression,
            Source::Parts(manifest.clone()),
            placement(),
            Some(Arc::new(start)),
        )?;
        fit.push_part(0, &parts[0].1)?;
        fit.prepare().map(finish)
    };
    assert_eq!(
        from(fit(Regression, "numRounds=2", &batch)).unwrap().to_bytes(),
        fit(Regression, "numRounds=4", &batch).to_bytes()
    );
    let refusal = from(fit(Regression, "numRounds=2 maxBin=100", &batch)).unwrap_err().to_string();
    assert!(refusal.starts_with("the starting model splits feature"), "{refusal}");
}

#[test]
fn validation_rows_change_no_tree_and_early_stopping_keeps_the_best_round() {
    let (batch, settings) = (sample(1), "eta=0.6 subsample=0.8 evalMetric=mae,rmse");
    let model = fit(Regression, &format!("{settings} earlyStoppingRounds=3"), &validated(&batch));
    let (history, best) = (model.history(), model.trees().len());
    assert_eq!(
        history.series.iter().map(|series| format!("{} {}", series.rows, series.metric)).collect::<Vec<_>>(),
        ["train mae", "train rmse", "validation mae", "validation rmse"]
    );
    let values = &history.series[3].values;
    assert!(
        history.best_rounds == Some(best as u32)
            && values.len() == best + 3
            && values.iter().all(|&value| value >= values[best - 1])
    );
    let held_out = batch.slice(1000, 500);
    assert!(
        (squared_error(&predict(&model, &held_out), labels(&held_out)).sqrt() / values[best - 1] - 1.0).abs()
            < 1e-5
    );
    assert_eq!(
        model.trees(),
        fit(Regression, &format!("{settings} numRounds={best}"), &batch.slice(0, 1000)).trees()
    );
    assert!(
        refusal(Regression, "earlyStoppingRounds=3", &batch)
            .starts_with("earlyStoppingRounds needs validation rows")
    );
}

#[test]
fn constraints_hold_on_random_problems() {
    for seed in 0..12 {
        let (batch, growth) = (
            sample(seed),
            ["maxDepth=7", "numLeaves=40 regAlpha=1", "booster=dart subsample=0.5"][seed as usize % 3],
        );
        let model = fit(
            Regression,
            &format!(
                r#"numRounds=8 {growth} monotoneConstraints={{"a":1,"c":-1}} interactionConstraints=[[0,1],["b","c"]]"#
            ),
            &batch,
        );
        for (name, sign) in [("a", 1.0), ("c", -1.0)] {
            let at = |step: u32| {
                predict(&model, &with_column(&batch, name, doubles([f64::from(step) / 20.0; ROWS])))
            };
            let steps: Vec<Vec<f64>> = (0..=20).map(at).collect();
            assert!(
                steps
                    .windows(2)
                    .all(|pair| pair[0].iter().zip(&pair[1]).all(|(low, high)| sign * (high - low) >= 0.0)),
                "{seed}"
            );
        }
        for tree in model.trees() {
            let mut paths = vec![BTreeSet::new(); tree.nodes.len()];
            for (node, branch) in
                tree.nodes.iter().enumerate().filter_map(|(node, found)| Some((node, found.branch?)))
            {
                let path = &paths[node] | &BTreeSet::from([branch.feature]);
                assert!(
                    [&[0, 1][..], &[1, 2], &[3]]
                        .iter()
                        .any(|group| path.iter().all(|feature| group.contains(feature))),
                    "{path:?}"
                );
                paths[branch.left as usize..][..2].fill(path);
            }
        }
    }
}

#[test]
fn contributions_sum_to_the_margin_and_leaves_give_it() {
    let batch = sample(2);
    let model = Arc::new(fit(Classification, "numRounds=2 maxDepth=4", &batch));
    let (predictor, features) = (
        Predictor::new(model.clone(), &params(""), placement()).unwrap(),
        batch.project(&[0, 1, 2, 3]).unwrap(),
    );
    let (margins, contributions) =
        (predictor.margins(&features).unwrap(), predictor.contributions(&features).unwrap());
    assert!(
        contributions.chunks(predictor.used_features().len() + 1).zip(&margins).all(|(parts, margin)| (parts
            .iter()
            .sum::<f64>()
            - margin)
            .abs()
            < 1e-5)
    );
    for (leaves, margins) in
        predictor.leaves(&features).unwrap().chunks(model.trees().len()).zip(margins.chunks(model.outputs()))
    {
        let first_output = model.trees().iter().zip(leaves).filter(|(tree, _)| tree.output == 0);
        let sum: f64 = first_output.map(|(tree, &leaf)| f64::from(tree.nodes[leaf as usize].value)).sum();
        assert_eq!(sum + model.header().base_margins[0], margins[0]);
    }
}

#[test]
fn a_custom_objective_and_metric_give_what_the_built_in_ones_do() {
    struct Squared(f32);
    impl Custom for Squared {
        fn derivatives(&mut self, rows: &Scored, gradients: &mut [f32], hessians: &mut [f32]) -> Result<()> {
            gradients
                .iter_mut()
                .enumerate()
                .for_each(|(row, gradient)| *gradient = rows.margins[row] as f32 - rows.labels[row] as f32);
            hessians.fill(self.0);
            Ok(())
        }

        fn metric(&mut self, rows: &Scored, values: &mut [f64]) -> Result<()> {
            values
                .iter_mut()
                .enumerate()
                .for_each(|(row, value)| *value = (rows.margins[row] - rows.labels[row]).abs());
            Ok(())
        }
    }
    // Base margins of zero take the place of the built-in objective's intercept.
    let batch = with_column(&validated(&sample(1)), "margin", doubles([0.0; ROWS]));
    let start = || {
        prepare(
            Regression,
            "objective=custom evalMetric=custom:min earlyStoppingRounds=2",
            std::slice::from_ref(&batch),
        )
        .unwrap()
    };
    let mut training = start();
    while !training.is_done() {
        training.boost_round_with(&mut Squared(1.0)).unwrap();
    }
    let (model, expected) =
        (training.into_model(), fit(Regression, "evalMetric=mae earlyStoppingRounds=2", &batch));
    assert_eq!(model.trees(), expected.trees());
    assert!(
        model.history().series[1]
            .values
            .iter()
            .zip(&expected.history().series[1].values)
            .all(|(one, other)| (one - other).abs() < 1e-6)
    );
    assert!(
        start().boost_round_with(&mut Squared(-1.0)).unwrap_err().to_string().contains("the hessian -1.0")
    );
    assert!(start().boost_round().unwrap_err().to_string().starts_with("objective is custom"));
}

#[test]
fn each_quantile_has_its_share_of_the_labels_below_it() {
    let batch = with_column(
        &sample(1),
        "label",
        doubles((0..ROWS).map(|row| 1e4 * (row as f64 * 0.618).fract().powi(2))),
    );
    let predicted = predict(
        &fit(
            Regression,
            "objective=reg:quantileerror quantileAlpha=0.1,0.5,0.9 maxDepth=2 numRounds=20",
            &batch,
        ),
        &batch,
    );
    for (output, share) in [0.1, 0.5, 0.9].into_iter().enumerate() {
        let below =
            predicted.chunks(3).zip(labels(&batch)).filter(|(found, label)| **label < found[output]).count();
        assert!((below as f64 / ROWS as f64 - share).abs() < 0.05, "{share}: {below}");
    }
}

#[test]
fn options_that_do_not_suit_the_data_are_refused_by_name() {
    let (batch, negative) = (sample(1), with_column(&sample(1), "label", doubles([-1.5; ROWS])));
    let ranked = with_column(&negative, "qid", doubles([1.0; ROWS]));
    for (task, settings, batch, expected) in [
        (
            Regression,
            "objective=count:poisson",
            &negative,
            "label column 'label' holds -1.5; a label must be a number from 0.0",
        ),
        (Ranking, "", &ranked, "label column 'label' holds -1.5, but for rank:ndcg"),
        (Ranking, "", &batch, "a ranker needs a group column"),
        (Regression, "objective=rank:map", &batch, "objective 'rank:map' belongs to the ranker"),
        (Regression, "evalMetric=merror", &batch, "the metric 'merror' does not suit"),
        (
            Regression,
            "monotoneConstraints=(0,0,0,1)",
            &batch,
            "parameter 'monotoneConstraints' gives feature 'town' a direction",
        ),
        (
            Regression,
            r#"interactionConstraints=[["a","z"]]"#,
            &batch,
            r#"parameter 'interactionConstraints' names "z""#,
        ),
        (Classification, "scalePosWeight=2", &batch, "parameter 'scalePosWeight' is for 2 classes"),
        (
            Classification,
            "",
            &with_column(&batch, "margin", doubles([0.0; ROWS])),
            "each row has 1 base margins",
        ),
        (
            Regression,
            "",
            &with_column(&batch, "validates", doubles([1.0; ROWS])),
            "validation indicator column 'validates' is true in every row",
        ),
    ] {
        let message = refusal(task, settings, batch);
        assert!(message.starts_with(expected), "{message}");
    }
}

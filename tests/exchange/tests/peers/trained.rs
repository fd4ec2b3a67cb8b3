//! Models that Emberwood trained, on double columns with categories and missing values.

use emberwood::{Columns, Fit, Params, Placement, Task};
use emberwood_exchange::{ExportOptions, export_xgboost};
use emberwood_model::{Classes, Header, Model, Objective};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::exports::{Export, assert_xgboost_agrees};
use crate::rows::{self, Rows};

const TEXT: usize = 3;
const NOMINAL: usize = 4;
const FEATURES: usize = 5;

/// The columns that follow the features.
const POSITIVE: usize = 5;
const GREATER: usize = 6;
const SHARE: usize = 7;
const BINARY: usize = 8;
const GRADE: usize = 9;
const QUERY: usize = 10;

fn random_row(rng: &mut Rng, towns: u32) -> Vec<Value> {
    let numbers =
        [rng.f64() - 0.5, rng.f64() * 1e6, 1.0, rng.u32(..towns).into(), (3 * rng.u32(..20)).into()];
    let numbers = numbers.map(|number| (rng.u8(..8) != 0).then_some(number));
    // Every value matters, and so does its absence.
    let effect = |(number, scale): (&Option<f64>, f64)| number.map_or(-0.7, |number| (number * scale).sin());
    let signal = numbers.iter().zip([4.0, 4e-6, 1.0, 2.0, 2.0]).map(effect).sum::<f64>() / 2.0;
    let mut row: Vec<Value> = numbers.map(|number| json!(number)).into();
    row[TEXT] = json!(
        numbers[TEXT].map(|town| format!("{} {town}", ["Zürich", "東京", "\"Oslo\""][town as usize % 3]))
    );
    let grade = (signal + 0.8).clamp(0.0, 2.0).floor();
    let labels =
        [signal.exp(), signal.exp() + rng.f64(), 1.0 / (1.0 + signal.exp()), (signal > 0.0).into(), grade];
    row.extend(labels.into_iter().chain([rng.u8(..30).into()]).map(Value::from));
    row
}

fn fit(task: Task, settings: &str, labels: &[usize], rows: &Rows) -> Model {
    let pairs = settings.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let params = Params::parse(pairs.chain([("device", "cpu"), ("numRounds", "4")])).unwrap();
    let columns = Columns {
        features: (0..FEATURES).collect(),
        nominal: vec![NOMINAL],
        label: labels[0],
        more_labels: labels[1..].to_vec(),
        group: (task == Task::Ranking).then_some(QUERY),
        ..Columns::default()
    };
    let mut fit = Fit::new(params, task, columns, Placement::with_cores(1)).unwrap();
    fit.push(&rows::batch(rows, |column| column == TEXT)).unwrap();
    let mut training = fit.prepare().unwrap();
    while !training.is_done() {
        training.boost_round().unwrap();
    }
    training.into_model()
}

fn training_rows() -> Rows {
    let rng = &mut Rng::with_seed(1);
    (0..800).map(|_| random_row(rng, 40)).collect()
}

/// Fresh rows, with unseen categories and with doubles on and just below the first tree's thresholds.
fn export(name: String, model: Model) -> Export {
    let rng = &mut Rng::with_seed(2);
    let mut rows: Rows = (0..100).map(|_| random_row(rng, 45)[..FEATURES].to_vec()).collect();
    let branches = model.trees().iter().take(1).flat_map(|tree| &tree.nodes).filter_map(|node| node.branch);
    let numeric = branches.filter(|branch| branch.categories.is_none() && branch.threshold.is_finite());
    for (pair, branch) in rows.chunks_exact_mut(2).zip(numeric) {
        pair[0][branch.feature as usize] = branch.threshold.into();
        pair[1][branch.feature as usize] = branch.threshold.next_down().into();
    }
    Export { name, model, rows, float_inputs: false }
}

#[test]
fn xgboost_agrees_with_models_of_every_objective_and_shape() {
    use Task::*;
    let cases: &[(Task, &str, &[usize])] = &[
        (Regression, "objective=reg:squarederror", &[POSITIVE]),
        (Regression, "objective=reg:squaredlogerror", &[POSITIVE]),
        (Regression, "objective=reg:absoluteerror", &[POSITIVE]),
        (Regression, "objective=reg:pseudohubererror huberSlope=2.5", &[POSITIVE]),
        (Regression, "objective=reg:quantileerror quantileAlpha=0.45,0.5,0.9", &[POSITIVE]),
        (Regression, "objective=reg:logistic", &[SHARE]),
        (Regression, "objective=count:poisson", &[GRADE]),
        (Regression, "objective=reg:gamma", &[POSITIVE]),
        (Regression, "objective=reg:tweedie tweedieVariancePower=1.2", &[POSITIVE]),
        (Regression, "objective=survival:cox", &[POSITIVE]),
        (Regression, "objective=survival:aft aftLossDistribution=extreme", &[POSITIVE, GREATER]),
        (Classification, "objective=binary:logistic", &[BINARY]),
        (Classification, "objective=multi:softprob", &[GRADE]),
        (Ranking, "objective=rank:ndcg", &[GRADE]),
        (Ranking, "objective=rank:map", &[BINARY]),
        (Ranking, "objective=rank:pairwise", &[GRADE]),
        (Regression, "", &[POSITIVE, QUERY]),
        (Regression, "numLeaves=70", &[POSITIVE]),
        (Regression, "booster=dart rateDrop=0.6", &[POSITIVE]),
        (Regression, "missing=42", &[POSITIVE]),
        (Classification, "numParallelTree=2 subsample=0.7", &[GRADE]),
    ];
    let rows = training_rows();
    let mut models: Vec<Model> =
        cases.iter().map(|&(task, settings, labels)| fit(task, settings, labels, &rows)).collect();
    for model in &models {
        assert!(
            model.trees().iter().any(|tree| !tree.category_sets.is_empty()),
            "{:?}",
            model.header().objective
        );
    }

    let mut branches =
        models.iter().flat_map(Model::trees).flat_map(|tree| &tree.nodes).filter_map(|node| node.branch);
    assert!(branches.any(|branch| branch.categories.is_none() && branch.threshold.is_infinite()));

    let first = |objective| models.iter().find(|model| model.header().objective == objective).unwrap();
    let changed = |objective, change: fn(&mut Header), trees: usize| {
        let mut header = first(objective).header().clone();
        change(&mut header);
        Model::new(header, first(objective).trees().iter().take(trees).cloned().collect()).unwrap()
    };
    let variants = [
        changed(Objective::SquaredError, |header| header.objective = Objective::Custom, 4),
        changed(Objective::Logistic, |header| header.objective = Objective::Custom, 4),
        changed(Objective::Softprob, |header| header.objective = Objective::Custom, 12),
        changed(Objective::Softprob, |_| {}, 0),
        // No float is a probability this close to 1, and XGBoost refuses one this close to 0.
        changed(Objective::Logistic, |header| header.base_margins = vec![18.0], 4),
        changed(Objective::Logistic, |header| header.base_margins = vec![-15.0], 4),
        changed(
            Objective::Logistic,
            |header| header.classes = Some(Classes::Texts(vec!["\u{1}\\u".into(), "é".into()])),
            4,
        ),
    ];
    models.extend(variants);
    assert!(
        Objective::ALL
            .iter()
            .all(|&objective| models.iter().any(|model| model.header().objective == objective))
    );
    let exports =
        models.into_iter().enumerate().map(|(index, model)| export(format!("model-{index}"), model));
    assert_xgboost_agrees(&exports.collect::<Vec<_>>());
}

#[test]
fn a_split_between_close_seconds_is_refused_by_its_feature() {
    let mut rows = training_rows();
    for (row, second) in rows.iter_mut().zip(0..) {
        row[1] = (1.7e9 + f64::from(second)).into();
        row[BINARY] = f64::from(second > 300).into();
    }
    let model = fit(Task::Classification, "", &[BINARY], &rows);
    let message = export_xgboost(&model, ExportOptions::default()).unwrap_err().to_string();
    assert!(message.starts_with("feature 'colonne n°1' is split at 17000"), "{message}");
}

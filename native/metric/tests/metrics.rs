//! Metrics against their plain definitions, and under any order and split of the rows.

use emberwood_metric::{Metric, Scored, Tally};
use emberwood_model::{Classes, Features, Header, Objective};
use fastrand::Rng;

const QUERY_ROWS: usize = 5;

#[derive(Clone)]
struct Row {
    margins: Vec<f64>,
    labels: Vec<f64>,
    weight: f32,
}

fn header(objective: Objective, outputs: usize) -> Header {
    let numbers = Classes::Numbers((0..outputs.max(2)).map(|class| class as f64).collect());
    let classes = objective.is_classification().then_some(numbers);
    let mut header = Header::new(objective, Features::Named(Vec::new()), classes, vec![0.1; outputs]);
    if objective == Objective::Quantile {
        header.settings.quantiles = vec![0.2, 0.9];
    }
    header
}

/// Ranking scores are coarse, so that many are tied.
fn rows(header: &Header, count: usize) -> Vec<Row> {
    let (mut random, outputs) = (Rng::with_seed(7), header.base_margins.len());
    let row = |_| {
        let round = |margin: f64| if header.objective.is_ranking() { margin.round() } else { margin };
        let margins: Vec<_> = (0..outputs).map(|_| round(random.f64() * 3.0 - 0.9)).collect();
        let time = f64::from(random.u8(1..9));
        let labels = match header.objective {
            Objective::Logistic => vec![f64::from(random.f64() * 3.0 - 0.9 < margins[0])],
            Objective::Softprob | Objective::RankNdcg => vec![f64::from(random.u8(0..4).saturating_sub(1))],
            Objective::Quantile => vec![random.f64()],
            Objective::Cox => vec![if random.bool() { time } else { -time }],
            Objective::Aft => [[time, time], [0.0, time], [time, time + 2.0], [time, f64::INFINITY]]
                [random.usize(..4)]
            .into(),
            _ => (0..outputs).map(|_| f64::from(random.u8(1..9))).collect(),
        };
        Row { margins, labels, weight: 0.1 + random.f32() }
    };
    (0..count).map(row).collect()
}

fn tally(metric: &Metric, header: &Header, rows: &[Row], query_rows: usize) -> Tally {
    let columns = |values: fn(&Row) -> &Vec<f64>| -> Vec<f64> {
        let count = rows.first().map_or(0, |row| values(row).len());
        (0..count).flat_map(|column| rows.iter().map(move |row| values(row)[column])).collect()
    };
    let weights: Vec<_> = rows.iter().map(|row| row.weight).collect();
    let scored = Scored {
        margins: &columns(|row| &row.margins),
        labels: &columns(|row| &row.labels),
        weights: weights.iter().any(|&weight| weight != 1.0).then_some(&weights),
        queries: &(0..=rows.len()).step_by(query_rows).collect::<Vec<_>>(),
    };
    metric.tally(header, &scored)
}

#[track_caller]
fn assert_value(name: &str, header: &Header, rows: &[Row], expected: f64, tolerance: f64) {
    let metric = Metric::parse(name).unwrap();
    metric.check(header).unwrap();
    let ours = metric.value(&tally(&metric, header, rows, QUERY_ROWS));
    assert!((ours - expected).abs() < tolerance, "{name}: {ours} against {expected}");
}

fn mean(rows: &[Row], loss: impl Fn(&Row) -> f64) -> f64 {
    let total =
        |value: &dyn Fn(&Row) -> f64| rows.iter().map(|row| value(row) * f64::from(row.weight)).sum::<f64>();
    total(&loss) / total(&|_| 1.0)
}

#[test]
fn regression_metrics_follow_their_definitions() {
    for (objective, link) in
        [(Objective::Poisson, f64::exp as fn(f64) -> f64), (Objective::PseudoHuber, |margin| margin)]
    {
        let mut header = header(objective, 2);
        header.settings.huber_slope = Some(2.0);
        let mut rows = rows(&header, 600);
        rows.iter_mut().flat_map(|row| &mut row.margins).for_each(|margin| *margin += 1.0);
        let over = |loss: fn(f64, f64) -> f64| {
            mean(&rows, |row| {
                row.margins.iter().zip(&row.labels).map(|(&m, &y)| loss(link(m), y) / 2.0).sum()
            })
        };
        for (name, expected) in [
            ("mse", over(|p, y| (p - y).powi(2))),
            ("rmse", over(|p, y| (p - y).powi(2)).sqrt()),
            ("rmsle", over(|p, y| (p.ln_1p() - y.ln_1p()).powi(2)).sqrt()),
            ("mae", over(|p, y| (p - y).abs())),
            ("mape", over(|p, y| (p / y - 1.0).abs())),
            ("mphe", over(|p, y| 4.0 * (((p - y) / 2.0).hypot(1.0) - 1.0))),
            (
                "poisson-nloglik",
                over(|p, y| p - y * p.ln() + (1..=y as u8).map(|k| f64::from(k).ln()).sum::<f64>()),
            ),
            ("gamma-nloglik", over(|p, y| y / p + p.ln())),
            (
                "gamma-deviance",
                over(|p, y| 2.0 * (((p + 1e-6) / (y + 1e-6)).ln() + (y + 1e-6) / (p + 1e-6) - 1.0)),
            ),
            ("tweedie-nloglik@1.2", over(|p, y| y * p.powf(-0.2) / 0.2 + p.powf(0.8) / 0.8)),
            ("tweedie-nloglik@1", over(|p, y| p - y * p.ln())),
        ] {
            assert_value(name, &header, &rows, expected, 1e-9);
        }
    }
}

#[test]
fn quantiles_are_sorted_before_they_are_judged() {
    let row = Row { margins: vec![5.0, 1.0], labels: vec![2.0], weight: 1.0 };
    assert_value("quantile", &header(Objective::Quantile, 2), &[row], (0.2 * 1.0 + 0.1 * 3.0) / 2.0, 1e-12);
}

/// The chance that a row of the class outscores one of the rest.
fn pairwise_auc(rows: &[Row], class: usize, score: impl Fn(&Row) -> f64) -> f64 {
    let (inside, rest): (Vec<_>, Vec<_>) =
        rows.iter().cloned().partition(|row| row.labels[0] == class as f64);
    mean(&inside, |a| mean(&rest, |b| f64::from(score(a) > score(b)) + 0.5 * f64::from(score(a) == score(b))))
}

#[test]
fn binary_metrics_follow_their_definitions() {
    let header = header(Objective::Logistic, 1);
    let mut rows = rows(&header, 1000);
    let chance = |row: &Row| 1.0 / (1.0 + (-row.margins[0]).exp());
    let log_loss = mean(&rows, |row| -(1.0 - row.labels[0] - chance(row)).abs().ln());
    assert_value("logloss", &header, &rows, log_loss, 1e-12);
    for (name, threshold) in [("error", 0.5), ("error@0.7", 0.7)] {
        assert_value(
            name,
            &header,
            &rows,
            mean(&rows, |row| f64::from(f64::from(chance(row) > threshold) != row.labels[0])),
            1e-12,
        );
    }
    assert_value("auc", &header, &rows, pairwise_auc(&rows, 1, chance), 3e-5);
    // Early rounds move the scores very little.
    rows.iter_mut().for_each(|row| row.margins[0] = 0.1 + (row.margins[0] * 4.0).round() * 1e-5);
    assert_value("auc", &header, &rows, pairwise_auc(&rows, 1, chance), 1e-12);
}

#[test]
fn the_precision_recall_curve_is_integrated() {
    let rows = [(3.0, 1.0), (2.0, 0.0), (1.0, 1.0)].map(|(margin, label)| Row {
        margins: vec![margin],
        labels: vec![label],
        weight: 1.0,
    });
    // While the last row is admitted, precision is (1 + t) / (2 + t).
    assert_value("aucpr", &header(Objective::Logistic, 1), &rows, (2.0 - 1.5f64.ln()) / 2.0, 1e-12);
}

#[test]
fn class_metrics_follow_their_definitions() {
    let header = header(Objective::Softprob, 3);
    let rows = rows(&header, 400);
    let chance =
        |row: &Row, class: usize| row.margins[class].exp() / row.margins.iter().map(|m| m.exp()).sum::<f64>();
    assert_value(
        "mlogloss",
        &header,
        &rows,
        mean(&rows, |row| -chance(row, row.labels[0] as usize).ln()),
        1e-12,
    );
    let is_wrong = |row: &Row| row.margins.iter().any(|&margin| margin > row.margins[row.labels[0] as usize]);
    assert_value("merror", &header, &rows, mean(&rows, |row| is_wrong(row).into()), 1e-12);
    let areas = [0, 1, 2].map(|class| pairwise_auc(&rows, class, |row| chance(row, class)));
    assert_value("auc", &header, &rows, mean(&rows, |row| areas[row.labels[0] as usize]), 1e-4);
}

#[test]
fn cox_follows_its_definition() {
    let header = header(Objective::Cox, 1);
    let rows = rows(&header, 300);
    let events: Vec<_> = rows.iter().filter(|row| row.labels[0] > 0.0).cloned().collect();
    let expected = mean(&events, |event| {
        let at_risk = rows.iter().filter(|row| row.labels[0].abs() >= event.labels[0]);
        at_risk.map(|row| f64::from(row.weight) * row.margins[0].exp()).sum::<f64>().ln() - event.margins[0]
    });
    assert_value("cox-nloglik", &header, &rows, expected, 1e-12);
}

#[test]
fn aft_metrics_follow_their_definitions() {
    let mut header = header(Objective::Aft, 1);
    let rows = rows(&header, 40);
    let densities: [fn(f64) -> f64; 3] = [
        |z| (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt(),
        |z| 0.25 / (z / 2.0).cosh().powi(2),
        |z| (z - z.exp()).exp(),
    ];
    for (name, density) in ["normal", "logistic", "extreme"].into_iter().zip(densities) {
        (header.settings.aft_distribution, header.settings.aft_scale) = (Some(name.into()), Some(1.5));
        let expected = mean(&rows, |row| {
            let [low, high] =
                [0, 1].map(|bound| ((row.labels[bound].ln() - row.margins[0]) / 1.5).clamp(-20.0, 20.0));
            let step = (high - low) / 20_000.0;
            let chance: f64 =
                (0..20_000).map(|point| step * density(low + step * (f64::from(point) + 0.5))).sum();
            -if low == high { density(low) / (1.5 * row.labels[0]) } else { chance }.ln()
        });
        assert_value("aft-nloglik", &header, &rows, expected, 1e-6);
    }
    let inside = mean(&rows, |row| (row.labels[0]..=row.labels[1]).contains(&row.margins[0].exp()).into());
    assert_value("interval-regression-accuracy", &header, &rows, inside, 1e-12);
}

/// The labels in every order that the scores allow.
fn rankings(query: &[Row]) -> Vec<Vec<f64>> {
    let is_best = |&row: &usize| query.iter().all(|other| other.margins[0] <= query[row].margins[0]);
    let starting_with = |first: usize| {
        let rest = rankings(&[&query[..first], &query[first + 1..]].concat());
        rest.into_iter().map(move |rest| [&query[first].labels[..], &rest].concat())
    };
    if query.is_empty() {
        vec![vec![]]
    } else {
        (0..query.len()).filter(is_best).flat_map(starting_with).collect()
    }
}

#[test]
fn ranking_metrics_are_the_mean_over_all_orders_of_tied_rows() {
    fn hits(labels: &[f64], top: usize) -> f64 {
        labels.iter().take(top).filter(|&&label| label > 0.0).count() as f64
    }
    fn ndcg(labels: &[f64]) -> f64 {
        let gain = |labels: &[f64]| {
            (0..3).map(|rank| (labels[rank].exp2() - 1.0) / (rank as f64 + 2.0).log2()).sum::<f64>()
        };
        let mut ideal = labels.to_vec();
        ideal.sort_by(|a, b| b.total_cmp(a));
        gain(labels) / gain(&ideal)
    }
    fn map(labels: &[f64]) -> f64 {
        let precisions =
            (1..=3).filter(|top| labels[top - 1] > 0.0).map(|top| hits(labels, top) / top as f64);
        precisions.sum::<f64>() / hits(labels, QUERY_ROWS).min(3.0)
    }
    let header = header(Objective::RankNdcg, 1);
    let rows = rows(&header, 1000);
    assert!(rows.chunks(QUERY_ROWS).any(|query| query.iter().all(|row| row.labels[0] == 0.0)));
    for (name, score, if_irrelevant) in [
        ("ndcg@3", ndcg as fn(&[f64]) -> f64, 1.0),
        ("ndcg@3-", ndcg, 0.0),
        ("map@3", map, 1.0),
        ("pre@3", |labels| hits(labels, 3) / 3.0, 0.0),
        ("pre", |labels| hits(labels, 5) / 5.0, 0.0),
    ] {
        let as_row = |query: &[Row]| {
            let orders = rankings(query);
            let score = orders.iter().map(|labels| score(labels)).sum::<f64>() / orders.len() as f64;
            let weight = query.iter().map(|row| row.weight).fold(0.0, f32::max);
            Row { margins: vec![if score.is_nan() { if_irrelevant } else { score }], labels: vec![], weight }
        };
        let queries: Vec<_> = rows.chunks(QUERY_ROWS).map(as_row).collect();
        assert_value(name, &header, &rows, mean(&queries, |query| query.margins[0]), 1e-12);
    }
}

#[test]
fn order_blocks_and_weightless_rows_change_nothing() {
    use Objective::*;
    for (objective, outputs, names) in [
        (Poisson, 2, "rmse rmsle mae mape mphe poisson gamma gamma-deviance tweedie"),
        (Quantile, 2, "quantile"),
        (Logistic, 1, "logloss error auc aucpr"),
        (Softprob, 3, "mlogloss merror auc aucpr"),
        (Cox, 1, "cox-nloglik"),
        (Aft, 1, "aft-nloglik interval-regression-accuracy"),
        (RankNdcg, 1, "ndcg@3 map pre@2"),
    ] {
        let (header, mut random) = (header(objective, outputs), Rng::with_seed(3));
        for spread in [0, 30] {
            let mut rows = rows(&header, 1000);
            rows.iter_mut().for_each(|row| row.weight = 1.7f32.powi(random.i32(-spread..=spread)));
            let nothing = |values: &[f64]| vec![f64::NAN; values.len()];
            let weightless =
                Row { margins: nothing(&rows[0].margins), labels: nothing(&rows[0].labels), weight: 0.0 };
            let mut queries: Vec<_> = rows
                .chunks(QUERY_ROWS)
                .map(|query| [query, std::slice::from_ref(&weightless)].concat())
                .collect();
            queries.push(vec![weightless; QUERY_ROWS + 1]);
            queries.iter_mut().for_each(|query| random.shuffle(query));
            random.shuffle(&mut queries);
            for metric in names.split(' ').map(|name| Metric::parse(name).unwrap()) {
                let (whole, mut merged) =
                    (tally(&metric, &header, &rows, QUERY_ROWS), tally(&metric, &header, &[], 1));
                assert!(
                    metric.value(&merged).is_nan() && metric.value(&whole).is_finite(),
                    "{}",
                    metric.name()
                );
                for block in queries.chunks(37) {
                    let sent = postcard::to_stdvec(&tally(&metric, &header, &block.concat(), QUERY_ROWS + 1))
                        .unwrap();
                    merged.merge(&postcard::from_bytes(&sent).unwrap());
                }
                assert!(merged == whole, "{}", metric.name());
            }
        }
    }
}

#[test]
fn names_are_read_or_refused_with_advice() {
    for (text, name, is_higher_better) in
        [("L1", "mae", false), (" lambdarank@5- ", "ndcg@5-", true), ("auc", "auc", true)]
    {
        let metric = Metric::parse(text).unwrap();
        assert_eq!((metric.name(), metric.is_higher_better()), (name, is_higher_better));
    }
    for (text, advice) in [
        ("rmes", "use one of rmse, "),
        ("ndcg@0", "as in ndcg@10"),
        ("error@nan", "as in error@0.7"),
        ("tweedie@2", "below 2"),
        ("auc@3", "nothing after '@'"),
        ("auc-", "no final '-'"),
    ] {
        assert!(Metric::parse(text).unwrap_err().contains(advice), "{text}");
    }
}

#[test]
fn metrics_are_checked_against_the_model_and_the_labels() {
    for &objective in Objective::ALL {
        let header = header(
            objective,
            if matches!(objective, Objective::Softprob | Objective::Quantile) { 2 } else { 1 },
        );
        Metric::default_for(&header).check(&header).unwrap();
    }
    let refusal = Metric::parse("logloss").unwrap().check(&header(Objective::Softprob, 3)).unwrap_err();
    assert!(refusal.ends_with("use one of auc, aucpr, merror, mlogloss"), "{refusal}");
    let (auc, ndcg) = (Metric::parse("auc").unwrap(), Metric::parse("ndcg").unwrap());
    assert_eq!(auc.check_label(&header(Objective::SquaredError, 1), 2.0), Err("from 0 to 1"));
    assert_eq!(auc.check_label(&header(Objective::Softprob, 3), 2.0), Ok(()));
    let ranker = header(Objective::RankPairwise, 1);
    assert!(ndcg.check_label(&ranker, 32.0).is_err());
    assert_eq!(ndcg.with_exponential_gain(false).check_label(&ranker, 32.0), Ok(()));
}

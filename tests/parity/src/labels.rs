//! An objective for each case, and labels that suit it.

use emberwood_data::Task;
use fastrand::Rng;

type Label = fn(f64, &mut Rng) -> f64;

/// A task, its parameters, and how each label column follows from a row's signal.
pub type Goal = (Task, &'static str, &'static [Label]);

fn time(signal: f64, rng: &mut Rng) -> f64 {
    ((signal + rng.f64()).clamp(-3.0, 6.0).exp() * 4.0).ceil() * if rng.u32(..3) == 0 { -1.0 } else { 1.0 }
}

const SIGNAL: Label = |signal, _| signal;
const SIGN: Label = |signal, _| (signal > 0.0).into();
const GRADE: Label = |signal, _| (signal + 1.5).clamp(0.0, 3.0).floor();
const COUNT: Label = |signal, rng| (signal.min(4.0).exp() * 2.0 * rng.f64()).floor();
const POSITIVE: Label = |signal, _| signal.clamp(-3.0, 3.0).exp();
const UPPER: Label = |signal, rng| POSITIVE(signal, rng) * [1.0, 2.5, f64::INFINITY][rng.usize(..3)];

/// The first few are drawn more often than the rest.
pub const COMMON_GOALS: usize = 6;
pub const GOALS: &[Goal] = &[
    (Task::Regression, "", &[SIGNAL]),
    (Task::Regression, "", &[|signal, rng| if rng.u32(..1500) == 0 { 1e9 } else { signal }]),
    (Task::Regression, "", &[|signal, rng| 1.7e9 + signal / (rng.f64() + 1e-6)]),
    (Task::Classification, "", &[SIGN]),
    (Task::Classification, "", &[|signal, rng| (signal > 0.0 && rng.u32(..100) == 0).into()]),
    (Task::Classification, "objective=multi:softprob", &[GRADE]),
    (Task::Classification, "scalePosWeight=3 evalMetric=auc,error", &[SIGN]),
    (Task::Classification, "classWeight=balanced evalMetric=merror objective=multi:softprob", &[GRADE]),
    (Task::Regression, "evalMetric=mae,rmse", &[SIGNAL, |signal, _| 1e7 - signal * signal]),
    (Task::Regression, "objective=reg:squaredlogerror", &[POSITIVE]),
    (Task::Regression, "objective=reg:absoluteerror", &[SIGNAL, COUNT]),
    (Task::Regression, "objective=reg:pseudohubererror huberSlope=2", &[SIGNAL]),
    (Task::Regression, "objective=reg:quantileerror quantileAlpha=0.1,0.5,0.8", &[SIGNAL]),
    (Task::Regression, "objective=reg:logistic", &[|signal, _| (signal / 4.0 + 0.5).clamp(0.0, 1.0)]),
    (Task::Regression, "objective=count:poisson", &[COUNT]),
    (Task::Regression, "objective=reg:gamma", &[POSITIVE]),
    (Task::Regression, "objective=reg:tweedie tweedieVariancePower=1.3", &[COUNT]),
    (Task::Regression, "objective=survival:cox", &[time]),
    (Task::Regression, "objective=survival:aft", &[time]),
    (Task::Regression, "objective=survival:aft aftLossDistribution=logistic", &[POSITIVE, UPPER]),
    (
        Task::Regression,
        "objective=survival:aft aftLossDistribution=extreme aftLossDistributionScale=2",
        &[POSITIVE, UPPER],
    ),
    (Task::Ranking, "evalMetric=ndcg@5,map", &[GRADE]),
    (Task::Ranking, "objective=rank:map lambdarankNumPairPerSample=3", &[SIGN]),
    (Task::Ranking, "objective=rank:pairwise", &[GRADE]),
];

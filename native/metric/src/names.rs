//! The names of the metrics: XGBoost's, and LightGBM's as aliases.

use crate::metric::Kind;
use crate::ranking::{DEFAULT_TOP, RankMeasure, Ranking};

const fn ranking(measure: RankMeasure) -> Kind {
    Kind::Ranking(Ranking { measure, top: DEFAULT_TOP, is_strict: false, exponential_gain: true })
}

/// Each metric with its default setting, its name and its aliases.
const NAMES: &[(Kind, &str, &[&str])] = &[
    (Kind::Rmse, "rmse", &["l2_root", "root_mean_squared_error"]),
    (Kind::Mse, "mse", &["l2", "mean_squared_error", "regression", "regression_l2"]),
    (Kind::Rmsle, "rmsle", &[]),
    (Kind::Mae, "mae", &["l1", "mean_absolute_error", "regression_l1"]),
    (Kind::Mape, "mape", &["mean_absolute_percentage_error"]),
    (Kind::PseudoHuber, "mphe", &[]),
    (Kind::Quantile, "quantile", &[]),
    (Kind::LogLoss, "logloss", &["binary", "binary_logloss", "cross_entropy", "xentropy"]),
    (Kind::Error { threshold: 0.5 }, "error", &["binary_error"]),
    (Kind::Auc, "auc", &[]),
    (Kind::AucPr, "aucpr", &["average_precision"]),
    (Kind::ClassError, "merror", &["multi_error"]),
    (Kind::ClassLogLoss, "mlogloss", &["multi_logloss", "multiclass", "softmax"]),
    (Kind::Poisson, "poisson-nloglik", &["poisson"]),
    (Kind::Gamma, "gamma-nloglik", &["gamma"]),
    (Kind::GammaDeviance, "gamma-deviance", &["gamma_deviance"]),
    (Kind::Tweedie { power: None }, "tweedie-nloglik", &["tweedie"]),
    (Kind::Cox, "cox-nloglik", &[]),
    (Kind::Aft, "aft-nloglik", &[]),
    (Kind::IntervalAccuracy, "interval-regression-accuracy", &[]),
    (ranking(RankMeasure::Ndcg), "ndcg", &["lambdarank"]),
    (ranking(RankMeasure::Map), "map", &["mean_average_precision"]),
    (ranking(RankMeasure::Precision), "pre", &[]),
];

/// The names of the metrics that `keep` accepts, for a message.
pub(crate) fn list(keep: impl Fn(Kind) -> bool) -> String {
    NAMES.iter().filter(|named| keep(named.0)).map(|named| named.1).collect::<Vec<_>>().join(", ")
}

/// The metric, and its name with any alias replaced.
pub(crate) fn parse(text: &str) -> Result<(Kind, String), String> {
    let lower = text.trim().to_lowercase();
    let (body, is_strict) = lower.strip_suffix('-').map_or((lower.as_str(), false), |body| (body, true));
    let (stem, setting) = body.split_once('@').map_or((body, None), |(stem, setting)| (stem, Some(setting)));
    let Some(&(mut kind, name, _)) = NAMES.iter().find(|named| named.1 == stem || named.2.contains(&stem))
    else {
        return Err(format!("there is no metric '{text}'; use one of {}", list(|_| true)));
    };
    let refuse = |advice: &str| format!("the metric '{text}' is not valid: {name} takes {advice}");
    match &mut kind {
        Kind::Ranking(ranking) => ranking.is_strict = is_strict,
        _ if is_strict => return Err(refuse("no final '-'")),
        _ => {}
    }
    if let Some(setting) = setting {
        let number = setting.parse::<f64>().ok().filter(|number| number.is_finite());
        match &mut kind {
            Kind::Error { threshold } => {
                *threshold = number.ok_or_else(|| refuse("a threshold, as in error@0.7"))?
            }
            Kind::Tweedie { power } => {
                let valid = number.filter(|power| (1.0..2.0).contains(power));
                *power = Some(
                    valid.ok_or_else(|| refuse("a power from 1 to below 2, as in tweedie-nloglik@1.5"))?,
                );
            }
            Kind::Ranking(ranking) => {
                let valid = setting.parse().ok().filter(|&top| top > 0);
                ranking.top =
                    valid.ok_or_else(|| refuse(&format!("a whole cut-off from 1 up, as in {name}@10")))?;
            }
            _ => return Err(refuse("nothing after '@'")),
        }
    }
    Ok((kind, format!("{name}{}", &lower[stem.len()..])))
}

//! Reads the parameters whose values are lists. Each error completes "the parameter is this, but ...".

use emberwood_metric::Metric;
use serde_json::Value;

use super::TextFormat;

#[derive(Clone, Debug, PartialEq)]
pub enum ClassWeight {
    Balanced,
    /// Empty if every class weighs one.
    Listed(Vec<f64>),
}

impl TextFormat {
    pub(super) fn check(self, text: &str) -> Result<(), String> {
        match self {
            TextFormat::Json => json(text).map(drop),
            TextFormat::Quantiles => quantiles(text).map(drop),
            TextFormat::ClassWeights => class_weight(text).map(drop),
            TextFormat::Metrics => metrics(text).map(drop),
        }
    }
}

/// Takes JSON, or a list in round brackets or in none, as XGBoost and LightGBM write theirs.
pub fn json(text: &str) -> Result<Value, String> {
    let bare =
        text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text).trim_end_matches(',');
    let whole = serde_json::from_str(text).ok().filter(|value: &Value| value.is_array() || value.is_object());
    whole
        .or_else(|| serde_json::from_str(&format!("[{bare}]")).ok())
        .ok_or_else(|| format!("must be {}", TextFormat::Json))
}

fn numbers(text: &str, is_valid: impl Fn(&[f64]) -> bool, format: TextFormat) -> Result<Vec<f64>, String> {
    let numbers = json(text).ok().and_then(|list| serde_json::from_value::<Vec<f64>>(list).ok());
    numbers.filter(|numbers| is_valid(numbers)).ok_or_else(|| format!("must be {format}"))
}

pub fn quantiles(text: &str) -> Result<Vec<f64>, String> {
    let ascend = |shares: &[f64]| {
        !shares.is_empty() && [&[0.0], shares, &[1.0]].concat().is_sorted_by(|one, other| one < other)
    };
    numbers(text, ascend, TextFormat::Quantiles)
}

pub fn class_weight(text: &str) -> Result<ClassWeight, String> {
    if text == "balanced" {
        return Ok(ClassWeight::Balanced);
    }
    numbers(
        text,
        |weights| weights.iter().all(|weight| (1e-9..=1e9).contains(weight)),
        TextFormat::ClassWeights,
    )
    .map(ClassWeight::Listed)
}

/// The metrics that are built in, and whether a custom one is better when higher.
pub fn metrics(text: &str) -> Result<(Vec<Metric>, Option<bool>), String> {
    let (mut metrics, mut custom) = (Vec::new(), None);
    for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        match name {
            _ if custom.is_some() => return Err("a custom metric must come last".to_owned()),
            "custom:min" | "custom:max" => custom = Some(name == "custom:max"),
            _ => metrics.push(Metric::parse(name)?),
        }
    }
    Ok((metrics, custom))
}

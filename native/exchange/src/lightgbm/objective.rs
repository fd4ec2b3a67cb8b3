//! LightGBM's objectives in our terms.

use emberwood_model::{Features, Header, Objective};

use super::section::Sections;
use crate::assemble::numbered_classes;
use crate::error::{Result, damaged, quoted, refused};

/// A header with base margins of zero, and the factor that LightGBM applies to margins before its link.
pub fn read(sections: &Sections, features: Features, outputs: usize) -> Result<(Header, f64)> {
    let line = sections.head.find("objective").unwrap_or("custom");
    let mut words = line.split(' ');
    let objective = match words.next().unwrap_or_default() {
        _ if words.clone().any(|word| word == "sqrt") => None,
        "regression" => Some(Objective::SquaredError),
        "regression_l1" => Some(Objective::AbsoluteError),
        // Without its parameters, a file does not say which quantile it is.
        "quantile" if sections.parameters.find("alpha").is_some() => Some(Objective::Quantile),
        "poisson" => Some(Objective::Poisson),
        "gamma" => Some(Objective::Gamma),
        "tweedie" => Some(Objective::Tweedie),
        "binary" => Some(Objective::Logistic),
        "multiclass" => Some(Objective::Softprob),
        "cross_entropy" | "multiclassova" => Some(Objective::Proportion),
        "lambdarank" | "rank_xendcg" => Some(Objective::RankNdcg),
        // These predict their margins, which is all that a custom objective says.
        "huber" | "fair" | "mape" | "quantile" | "custom" => Some(Objective::Custom),
        _ => None,
    };
    let objective = objective.ok_or_else(|| {
        refused!(
            "LightGBM's objective {} cannot be imported: no objective here predicts as it does",
            quoted(line)
        )
    })?;
    let classes = if objective.is_classification() { numbered_classes(outputs.max(2)) } else { None };
    let mut header = Header::new(objective, features, classes, vec![0.0; outputs]);
    match objective {
        Objective::Quantile => header.settings.quantiles = vec![sections.parameters.number("alpha")?],
        Objective::Tweedie => {
            header.settings.tweedie_power = sections.parameters.number("tweedie_variance_power").ok()
        }
        _ => {}
    }
    let steepness = words.find_map(|word| word.strip_prefix("sigmoid:")).map_or(Ok(1.0), str::parse);
    Ok((header, steepness.map_err(|_| damaged!("'sigmoid' is not a number"))?))
}

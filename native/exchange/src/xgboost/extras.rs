//! What a model knows that XGBoost has no place for. It travels as JSON in an attribute.

use emberwood_model::{Classes, FeatureKind, Features, Header, Objective};
use serde::{Deserialize, Serialize};

use crate::document::{Field, Value};
use crate::error::{Result, damaged};

const ATTRIBUTE: &str = "emberwood";

#[derive(Serialize, Deserialize)]
struct Extras {
    features: Features,
    classes: Option<Classes>,
    /// As text, since it may be infinite.
    missing: Option<String>,
    absent_is_missing: bool,
    custom_objective: bool,
    #[serde(default)]
    needs_row_margins: bool,
}

pub fn attributes(header: &Header) -> Value {
    let extras = Extras {
        features: header.features.clone(),
        classes: header.classes.clone(),
        missing: header.missing.map(|marker| format!("{marker:?}")),
        absent_is_missing: header.absent_is_missing,
        custom_objective: header.objective == Objective::Custom,
        needs_row_margins: header.needs_row_margins,
    };
    Value::map([(ATTRIBUTE, Value::Text(serde_json::to_string(&extras).expect("every key is text")))])
}

/// Gives a model that was exported from here its own header back.
pub fn restore(attributes: Field, category_codes: bool, header: &mut Header) -> Result<()> {
    let Some(attribute) = attributes.find(ATTRIBUTE) else { return Ok(()) };
    let unfit = || damaged!("its '{ATTRIBUTE}' attribute does not describe it");
    let extras: Extras = serde_json::from_str(attribute.text()?).map_err(|_| unfit())?;
    if extras.features.count() != header.features.count() {
        return Err(unfit());
    }
    header.features = extras.features;
    if let Features::Named(features) = &mut header.features {
        let texts = features.iter_mut().zip(0..).filter(|(feature, _)| feature.kind == FeatureKind::Text);
        for (feature, index) in texts {
            if category_codes {
                feature.kind = FeatureKind::Nominal;
            } else {
                // XGBoost cannot tell an empty dictionary from none.
                header.dictionaries.entry(index).or_default();
            }
        }
    }
    // XGBoost may have trained on with another objective.
    if extras.classes.as_ref().map(Classes::count) == header.classes.as_ref().map(Classes::count) {
        header.classes = extras.classes;
    }
    if extras.custom_objective
        && matches!(header.objective, Objective::SquaredError | Objective::Logistic | Objective::Softprob)
    {
        header.objective = Objective::Custom;
    }
    header.missing = extras.missing.map(|marker| marker.parse().map_err(|_| unfit())).transpose()?;
    header.absent_is_missing = extras.absent_is_missing;
    header.needs_row_margins = extras.needs_row_margins;
    Ok(())
}

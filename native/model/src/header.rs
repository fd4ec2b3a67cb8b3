//! Everything in a model but its trees.
//!
//! These types are stored as they stand, so their serialised names are part of the file format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub objective: Objective,
    pub features: Features,
    /// A feature value that counts as missing, as null and NaN always do.
    pub missing: Option<f64>,
    /// The label that each class stands for. Regression has none.
    pub classes: Option<Classes>,
    /// Each output's margin before the first tree.
    pub base_margins: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Objective {
    #[serde(rename = "reg:squarederror")]
    SquaredError,
    #[serde(rename = "binary:logistic")]
    Logistic,
    #[serde(rename = "multi:softprob")]
    Softprob,
}

impl Objective {
    pub const ALL: [Objective; 3] = [Objective::SquaredError, Objective::Logistic, Objective::Softprob];

    pub const fn name(self) -> &'static str {
        match self {
            Objective::SquaredError => "reg:squarederror",
            Objective::Logistic => "binary:logistic",
            Objective::Softprob => "multi:softprob",
        }
    }

    pub fn is_classification(self) -> bool {
        self != Objective::SquaredError
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Features {
    Named(Vec<Feature>),
    /// The unnamed slots of an array or vector column. There may be millions.
    Slots {
        column: String,
        kind: FeatureKind,
        count: u32,
    },
}

impl Features {
    pub fn count(&self) -> usize {
        match self {
            Features::Named(features) => features.len(),
            Features::Slots { count, .. } => *count as usize,
        }
    }

    pub fn name(&self, index: usize) -> String {
        match self {
            Features::Named(features) => features[index].name.clone(),
            Features::Slots { column, .. } => format!("{column}[{index}]"),
        }
    }

    pub fn kind(&self, index: usize) -> FeatureKind {
        match self {
            Features::Named(features) => features[index].kind,
            Features::Slots { kind, .. } => *kind,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    pub kind: FeatureKind,
}

/// What a feature's values, and so its thresholds, mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FeatureKind {
    Number,
    /// Days since 1970.
    Date,
    /// Microseconds since 1970.
    Timestamp,
}

impl FeatureKind {
    pub fn name(self) -> &'static str {
        match self {
            FeatureKind::Number => "number",
            FeatureKind::Date => "date",
            FeatureKind::Timestamp => "timestamp",
        }
    }
}

/// Class labels in ascending order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Classes {
    Numbers(Vec<f64>),
    /// False, then true.
    Booleans,
    Texts(Vec<String>),
}

impl Classes {
    pub fn count(&self) -> usize {
        match self {
            Classes::Numbers(numbers) => numbers.len(),
            Classes::Booleans => 2,
            Classes::Texts(texts) => texts.len(),
        }
    }
}

impl Header {
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let (outputs, classes) = (self.base_margins.len(), self.classes.as_ref().map(Classes::count));
        let consistent = match self.objective {
            Objective::SquaredError => outputs == 1 && classes.is_none(),
            Objective::Logistic => outputs == 1 && classes == Some(2),
            Objective::Softprob => outputs >= 1 && classes == Some(outputs),
        };
        if !consistent {
            return Err("its objective, classes and outputs disagree");
        }
        if !self.base_margins.iter().all(|margin| margin.is_finite()) {
            return Err("a base margin is not finite");
        }
        Ok(())
    }
}

//! Everything in a model but its trees.
//!
//! These types are stored as they stand, so their serialised names are part of the file format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::objective::{Link, Objective, ObjectiveSettings};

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
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: ObjectiveSettings,
    /// For each text feature, the category that each code stands for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dictionaries: BTreeMap<u32, Vec<String>>,
    /// Whether an entry that a sparse vector leaves out is missing rather than zero. Only imports say so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent_is_missing: bool,
    /// The trees that a round adds to each output, beyond the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extra_parallel_trees: u32,
    /// Whether the trees add to margins that came with each row, so that they mean little without those.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs_row_margins: bool,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
    /// The same on a clock without a time zone.
    LocalTimestamp,
    /// Text, which its dictionary turns into a code. Text that is not there has no code.
    Text,
    /// A whole number that is a category's code.
    Nominal,
}

impl FeatureKind {
    pub fn name(self) -> &'static str {
        match self {
            FeatureKind::Number => "number",
            FeatureKind::Date => "date",
            FeatureKind::Timestamp => "timestamp",
            FeatureKind::LocalTimestamp => "local_timestamp",
            FeatureKind::Text => "text",
            FeatureKind::Nominal => "nominal",
        }
    }

    pub fn is_categorical(self) -> bool {
        matches!(self, FeatureKind::Text | FeatureKind::Nominal)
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
    /// A header with nothing but what every model has.
    pub fn new(
        objective: Objective,
        features: Features,
        classes: Option<Classes>,
        base_margins: Vec<f64>,
    ) -> Header {
        Header {
            objective,
            features,
            missing: None,
            classes,
            base_margins,
            settings: ObjectiveSettings::default(),
            dictionaries: BTreeMap::new(),
            absent_is_missing: false,
            extra_parallel_trees: 0,
            needs_row_margins: false,
        }
    }

    pub fn trees_per_round(&self) -> usize {
        self.base_margins.len() * (1 + self.extra_parallel_trees as usize)
    }

    pub fn link(&self) -> Link {
        use Objective::*;
        match self.objective {
            Quantile => Link::Sorted,
            Poisson | Gamma | Tweedie | Cox | Aft => Link::Exponential,
            Proportion | Logistic => Link::Logistic,
            Softprob => Link::Softmax,
            Custom if self.classes.is_some() => {
                if self.base_margins.len() == 1 {
                    Link::Logistic
                } else {
                    Link::Softmax
                }
            }
            SquaredError | SquaredLogError | AbsoluteError | PseudoHuber | RankNdcg | RankMap
            | RankPairwise | Custom => Link::Identity,
        }
    }

    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let (outputs, classes) = (self.base_margins.len(), self.classes.as_ref().map(Classes::count));
        let consistent = outputs >= 1
            && match (self.objective, classes) {
                (Objective::Logistic | Objective::Custom, Some(2)) if outputs == 1 => true,
                (Objective::Softprob | Objective::Custom, Some(classes)) => classes == outputs,
                (Objective::Quantile, None) => self.settings.quantiles.len() == outputs,
                (objective, classes) => !objective.is_classification() && classes.is_none(),
            };
        let is_text = |&feature: &u32| {
            (feature as usize) < self.features.count()
                && self.features.kind(feature as usize) == FeatureKind::Text
        };
        if !self.dictionaries.keys().all(is_text) {
            return Err("a dictionary belongs to no text feature");
        }
        if !consistent {
            return Err("its objective, classes and outputs disagree");
        }
        if !self.base_margins.iter().all(|margin| margin.is_finite()) {
            return Err("a base margin is not finite");
        }
        Ok(())
    }
}

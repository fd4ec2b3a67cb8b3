//! What a model's margins mean.

use serde::{Deserialize, Serialize};

macro_rules! objectives {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Its name is stored in the model file.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Objective {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Objective {
            pub const ALL: &[Objective] = &[$(Objective::$variant),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Objective::$variant => $name,)*
                }
            }
        }
    };
}

objectives! {
    SquaredError = "reg:squarederror",
    SquaredLogError = "reg:squaredlogerror",
    AbsoluteError = "reg:absoluteerror",
    PseudoHuber = "reg:pseudohubererror",
    Quantile = "reg:quantileerror",
    /// Regression on labels from 0 to 1.
    Proportion = "reg:logistic",
    Logistic = "binary:logistic",
    Softprob = "multi:softprob",
    Poisson = "count:poisson",
    Gamma = "reg:gamma",
    Tweedie = "reg:tweedie",
    Cox = "survival:cox",
    Aft = "survival:aft",
    RankNdcg = "rank:ndcg",
    RankMap = "rank:map",
    RankPairwise = "rank:pairwise",
    /// The user's own derivatives. A classifier's margins are read as those of logistic or softmax.
    Custom = "custom",
}

/// How margins become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Identity,
    /// Each row's quantiles are put in ascending order.
    Sorted,
    Exponential,
    Logistic,
    Softmax,
}

impl Objective {
    pub fn is_classification(self) -> bool {
        matches!(self, Objective::Logistic | Objective::Softprob)
    }

    pub fn is_ranking(self) -> bool {
        matches!(self, Objective::RankNdcg | Objective::RankMap | Objective::RankPairwise)
    }
}

/// The settings of an objective. Only those that it uses are present.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ObjectiveSettings {
    /// One for each output, ascending.
    pub quantiles: Vec<f64>,
    pub huber_slope: Option<f64>,
    pub tweedie_power: Option<f64>,
    /// `normal`, `logistic` or `extreme`.
    pub aft_distribution: Option<String>,
    pub aft_scale: Option<f64>,
}

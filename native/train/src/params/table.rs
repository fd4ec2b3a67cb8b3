//! The one list of parameters. Bindings and the reference page are generated from it.

use std::fmt;

use emberwood_model::Objective;

pub struct Spec {
    pub name: &'static str,
    /// XGBoost's and LightGBM's spellings.
    pub aliases: &'static [&'static str],
    pub kind: Kind,
    pub default: &'static str,
    pub description: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Integer {
        min: i64,
        max: i64,
    },
    Real {
        min: f64,
        max: f64,
    },
    /// Any number, NaN included.
    AnyReal,
    Choice(&'static [&'static str]),
    /// `auto`, or a size such as `512m`.
    Bytes,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Kind::Integer { min: i64::MIN, max: i64::MAX } => write!(formatter, "any integer"),
            Kind::Integer { min, max } => write!(formatter, "an integer from {min} to {max}"),
            Kind::Real { min, max } => write!(formatter, "a number from {min:?} to {max:?}"),
            Kind::AnyReal => write!(formatter, "any number"),
            Kind::Choice(choices) => write!(formatter, "one of {}", choices.join(", ")),
            Kind::Bytes => write!(formatter, "auto or a size such as 512m or 8g"),
        }
    }
}

const PENALTY: Kind = Kind::Real { min: 0.0, max: 1e30 };
const SHARE: Kind = Kind::Real { min: 1e-6, max: 1.0 };

pub static TABLE: &[Spec] = &[
    Spec {
        name: "objective",
        aliases: &[],
        kind: Kind::Choice(&[
            "auto",
            Objective::SquaredError.name(),
            Objective::Logistic.name(),
            Objective::Softprob.name(),
        ]),
        default: "auto",
        description: "The loss to minimise. auto is reg:squarederror for regression, binary:logistic for two \
                      classes and multi:softprob otherwise.",
    },
    Spec {
        name: "numRounds",
        aliases: &["num_round", "numRound", "num_boost_round", "n_estimators", "num_iterations"],
        kind: Kind::Integer { min: 0, max: 1_000_000 },
        default: "100",
        description: "Boosting rounds. Each adds one tree, or one for each class with multi:softprob.",
    },
    Spec {
        name: "learningRate",
        aliases: &["eta", "learning_rate"],
        kind: Kind::Real { min: 0.0, max: 1.0 },
        default: "0.3",
        description: "The factor that each new tree's leaves are shrunk by.",
    },
    Spec {
        name: "maxDepth",
        aliases: &["max_depth"],
        kind: Kind::Integer { min: 0, max: 1024 },
        default: "6",
        description: "The most splits from a tree's root to a leaf. 0 means no limit.",
    },
    Spec {
        name: "maxBin",
        aliases: &["max_bin"],
        kind: Kind::Integer { min: 3, max: 65_536 },
        default: "256",
        description: "The most bins for a feature, counting the one for missing values. A code takes 4 bits \
                      up to 16 bins, 8 bits up to 256 and 16 bits beyond.",
    },
    Spec {
        name: "minChildWeight",
        aliases: &["min_child_weight", "min_sum_hessian_in_leaf"],
        kind: PENALTY,
        default: "1.0",
        description: "The least sum of hessians in each child of a split.",
    },
    Spec {
        name: "regLambda",
        aliases: &["lambda", "reg_lambda", "lambda_l2"],
        kind: PENALTY,
        default: "1.0",
        description: "The L2 penalty on leaf values.",
    },
    Spec {
        name: "regAlpha",
        aliases: &["alpha", "reg_alpha", "lambda_l1"],
        kind: PENALTY,
        default: "0.0",
        description: "The L1 penalty on leaf values.",
    },
    Spec {
        name: "subsample",
        aliases: &["bagging_fraction"],
        kind: SHARE,
        default: "1.0",
        description: "The chance that a tree learns from a row. Identical rows are drawn independently.",
    },
    Spec {
        name: "colsampleBytree",
        aliases: &["colsample_bytree", "feature_fraction"],
        kind: SHARE,
        default: "1.0",
        description: "The share of the features that each tree may split on.",
    },
    Spec {
        name: "colsampleBylevel",
        aliases: &["colsample_bylevel"],
        kind: SHARE,
        default: "1.0",
        description: "The share of its tree's features that each level may split on.",
    },
    Spec {
        name: "colsampleBynode",
        aliases: &["colsample_bynode", "feature_fraction_bynode"],
        kind: SHARE,
        default: "1.0",
        description: "The share of its level's features that each node may split on.",
    },
    Spec {
        name: "missing",
        aliases: &[],
        kind: Kind::AnyReal,
        default: "NaN",
        description: "A feature value that counts as missing, as null and NaN always do. The model keeps it \
                      for scoring.",
    },
    Spec {
        name: "seed",
        aliases: &["random_state"],
        kind: Kind::Integer { min: i64::MIN, max: i64::MAX },
        default: "0",
        description: "The seed for sampling, and for rounding gradients to integers.",
    },
    Spec {
        name: "device",
        aliases: &[],
        kind: Kind::Choice(&["auto", "cuda", "cpu"]),
        default: "auto",
        description: "Where to run. auto uses a working GPU and otherwise the CPU. The model is the same.",
    },
    Spec {
        name: "numWorkers",
        aliases: &["num_workers"],
        kind: Kind::Integer { min: 0, max: 1024 },
        default: "0",
        description: "The most workers for a fit on Spark. 0 follows the size of the data and the cluster. \
                      The model is the same.",
    },
    Spec {
        name: "sharding",
        aliases: &[],
        kind: Kind::Choice(&["auto", "rows", "features"]),
        default: "auto",
        description: "What each worker holds a share of. auto takes features for wide data or deep trees, \
                      and otherwise rows. The model is the same.",
    },
    Spec {
        name: "numThreads",
        aliases: &["nthread", "n_jobs", "num_threads"],
        kind: Kind::Integer { min: 0, max: 1024 },
        default: "0",
        description: "CPU threads for each worker. 0 uses all the cores that the worker was given.",
    },
    Spec {
        name: "memoryBudget",
        aliases: &[],
        kind: Kind::Bytes,
        default: "auto",
        description: "The most native host memory for each worker. What does not fit goes to disk. \
                      auto follows Spark's memory settings and what the machine and its container have free.",
    },
    Spec {
        name: "deviceMemoryBudget",
        aliases: &[],
        kind: Kind::Bytes,
        default: "auto",
        description: "The most GPU memory for each worker. Bins that do not fit are paged from the host. \
                      auto is what the GPU has free.",
    },
];

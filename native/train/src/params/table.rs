//! The one list of parameters. Bindings and the reference page are generated from it.

use std::fmt;

use emberwood_model::Objective;

use crate::device::MAX_LISTED;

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
    Text(TextFormat),
}

#[derive(Clone, Copy, Debug)]
pub enum TextFormat {
    Json,
    Quantiles,
    ClassWeights,
    Metrics,
}

impl fmt::Display for TextFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            TextFormat::Json => "a list or a map in JSON",
            TextFormat::Quantiles => "ascending numbers between 0 and 1, with commas between them",
            TextFormat::ClassWeights => "balanced or positive numbers with commas between them",
            TextFormat::Metrics => "names with commas between them",
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Kind::Integer { min: i64::MIN, max: i64::MAX } => write!(formatter, "any integer"),
            Kind::Integer { min, max } => write!(formatter, "an integer from {min} to {max}"),
            Kind::Real { min, max } => write!(formatter, "a number from {min:?} to {max:?}"),
            Kind::AnyReal => write!(formatter, "any number"),
            Kind::Choice(choices) => write!(formatter, "one of {}", choices.join(", ")),
            Kind::Text(format) => format.fmt(formatter),
            Kind::Bytes => write!(formatter, "auto or a size such as 512m or 8g"),
        }
    }
}

/// Other libraries' spellings of values: the parameter, the spelling and what it means.
pub(super) const SYNONYMS: &[(&str, &str, &str)] = &[
    ("objective", "regression", Objective::SquaredError.name()),
    ("objective", "regression_l1", Objective::AbsoluteError.name()),
    ("objective", "binary", Objective::Logistic.name()),
    ("objective", "multiclass", Objective::Softprob.name()),
    ("objective", "multi:softmax", Objective::Softprob.name()),
    ("objective", "poisson", Objective::Poisson.name()),
    ("objective", "gamma", Objective::Gamma.name()),
    ("objective", "tweedie", Objective::Tweedie.name()),
    ("objective", "lambdarank", Objective::RankNdcg.name()),
    ("booster", "gbdt", "gbtree"),
];

static OBJECTIVES: [&str; 1 + Objective::ALL.len()] = {
    let (mut names, mut place) = (["auto"; 1 + Objective::ALL.len()], 0);
    while place < Objective::ALL.len() {
        names[place + 1] = Objective::ALL[place].name();
        place += 1;
    }
    names
};

const PENALTY: Kind = Kind::Real { min: 0.0, max: 1e30 };
const SHARE: Kind = Kind::Real { min: 1e-6, max: 1.0 };

pub static TABLE: &[Spec] = &[
    Spec {
        name: "objective",
        aliases: &[],
        kind: Kind::Choice(&OBJECTIVES),
        default: "auto",
        description: "The loss to minimise. auto is reg:squarederror for regression, rank:ndcg for ranking, \
                      binary:logistic for two classes and multi:softprob for more.",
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
        kind: Kind::Integer { min: -1, max: 1024 },
        default: "6",
        description: "The most splits from a tree's root to a leaf. 0 and -1 mean no limit.",
    },
    Spec {
        name: "maxLeaves",
        aliases: &["max_leaves"],
        kind: Kind::Integer { min: 0, max: 131_072 },
        default: "0",
        description: "The most leaves in a tree. 0 means no limit.",
    },
    Spec {
        name: "growPolicy",
        aliases: &["grow_policy"],
        kind: Kind::Choice(&["depthwise", "lossguide"]),
        default: "depthwise",
        description: "Which node is split next: the shallowest, or the one that gains most.",
    },
    Spec {
        name: "numLeaves",
        aliases: &["num_leaves"],
        kind: Kind::Integer { min: 0, max: 131_072 },
        default: "0",
        description: "As in LightGBM: lossguide growth up to this many leaves, with no limit on depth unless \
                      maxDepth is set. It also brings LightGBM's softmax steps and smoothing of categories. \
                      0 leaves it to maxLeaves and growPolicy.",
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
        name: "maxCategories",
        aliases: &[],
        kind: Kind::Integer { min: 1, max: 65_533 },
        default: "4096",
        description: "The most frequent categories of a feature that are told apart. The rest count as one.",
    },
    Spec {
        name: "maxCatThreshold",
        aliases: &["max_cat_threshold"],
        kind: Kind::Integer { min: 1, max: MAX_LISTED as i64 },
        default: "64",
        description: "The most categories that one split sets apart from the others.",
    },
    Spec {
        name: "catSmooth",
        aliases: &["cat_smooth"],
        kind: PENALTY,
        default: "0.0",
        description: "A category with fewer rows in a node is not set apart, and this is added to regLambda \
                      when categories are ordered. Unless it is set, numLeaves makes it 10.",
    },
    Spec {
        name: "catL2",
        aliases: &["cat_l2"],
        kind: PENALTY,
        default: "0.0",
        description: "Added to regLambda when a split on categories is scored. Unless it is set, numLeaves \
                      makes it 10.",
    },
    Spec {
        name: "minDataPerGroup",
        aliases: &["min_data_per_group"],
        kind: Kind::Integer { min: 0, max: 1_000_000_000 },
        default: "0",
        description: "The fewest rows in each child of a split on categories. Unless it is set, numLeaves \
                      makes it 100.",
    },
    Spec {
        name: "minChildWeight",
        aliases: &["min_child_weight", "min_sum_hessian_in_leaf"],
        kind: PENALTY,
        default: "1.0",
        description: "The least sum of hessians in each child of a split.",
    },
    Spec {
        name: "minChildSamples",
        aliases: &["min_child_samples", "min_data_in_leaf"],
        kind: Kind::Integer { min: 0, max: 1_000_000_000 },
        default: "0",
        description: "The fewest rows in each child of a split, estimated from its share of the tree's \
                      hessian.",
    },
    Spec {
        name: "minSplitLoss",
        aliases: &["gamma", "min_split_loss", "min_split_gain", "min_gain_to_split"],
        kind: PENALTY,
        default: "0.0",
        description: "The least gain for which a node is split.",
    },
    Spec {
        name: "maxDeltaStep",
        aliases: &["max_delta_step"],
        kind: PENALTY,
        default: "0.0",
        description: "The largest leaf value before the learning rate. 0 means no limit. Unless it is set, \
                      count:poisson takes 0.7.",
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
        name: "monotoneConstraints",
        aliases: &["monotone_constraints"],
        kind: Kind::Text(TextFormat::Json),
        default: "",
        description: "For each feature, 1 if the prediction may only rise with it, -1 if it may only fall, \
                      and otherwise 0: a list such as (1,0,-1), or a map from names.",
    },
    Spec {
        name: "interactionConstraints",
        aliases: &["interaction_constraints"],
        kind: Kind::Text(TextFormat::Json),
        default: "",
        description: "Groups of features, by number or name, such as [[0,1],[2,3,4]]. The features on a path \
                      through a tree all come from one group. A feature in no group stands alone.",
    },
    Spec {
        name: "subsample",
        aliases: &["bagging_fraction"],
        kind: SHARE,
        default: "1.0",
        description: "The chance that a tree learns from a row. Identical rows are drawn independently.",
    },
    Spec {
        name: "subsampleFreq",
        aliases: &["subsample_freq", "bagging_freq"],
        kind: Kind::Integer { min: 0, max: 1_000_000 },
        default: "1",
        description: "The rounds for which a sample of rows is kept. 0 turns row sampling off, as in \
                      LightGBM.",
    },
    Spec {
        name: "samplingMethod",
        aliases: &["sampling_method"],
        kind: Kind::Choice(&["uniform", "gradient_based"]),
        default: "uniform",
        description: "gradient_based prefers rows with large gradients, and weights up the others, which \
                      suits a low subsample.",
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
        name: "numParallelTree",
        aliases: &["num_parallel_tree"],
        kind: Kind::Integer { min: 1, max: 10_000 },
        default: "1",
        description: "The trees that each round averages for each output. With sampling, one round of many \
                      is a random forest.",
    },
    Spec {
        name: "booster",
        aliases: &["boosting", "boosting_type"],
        kind: Kind::Choice(&["gbtree", "dart"]),
        default: "gbtree",
        description: "With dart, each round leaves out some earlier rounds and then shares their weight.",
    },
    Spec {
        name: "rateDrop",
        aliases: &["rate_drop", "drop_rate"],
        kind: Kind::Real { min: 0.0, max: 1.0 },
        default: "0.1",
        description: "With dart, the chance that an earlier round is left out.",
    },
    Spec {
        name: "skipDrop",
        aliases: &["skip_drop"],
        kind: Kind::Real { min: 0.0, max: 1.0 },
        default: "0.0",
        description: "With dart, the chance that a round leaves nothing out.",
    },
    Spec {
        name: "classWeight",
        aliases: &["class_weight"],
        kind: Kind::Text(TextFormat::ClassWeights),
        default: "",
        description: "Factors for the weights of each class's rows, in the order of the classes. balanced \
                      gives every class the same total. Metrics ignore it.",
    },
    Spec {
        name: "scalePosWeight",
        aliases: &["scale_pos_weight"],
        kind: Kind::Real { min: 1e-9, max: 1e9 },
        default: "1.0",
        description: "A factor for the weights of the second of two classes.",
    },
    Spec {
        name: "quantileAlpha",
        aliases: &["quantile_alpha"],
        kind: Kind::Text(TextFormat::Quantiles),
        default: "0.5",
        description: "The quantiles that reg:quantileerror predicts, one for each output.",
    },
    Spec {
        name: "huberSlope",
        aliases: &["huber_slope"],
        kind: Kind::Real { min: 1e-30, max: 1e30 },
        default: "1.0",
        description: "The error at which reg:pseudohubererror turns from squared to absolute.",
    },
    Spec {
        name: "tweedieVariancePower",
        aliases: &["tweedie_variance_power"],
        kind: Kind::Real { min: 1.0, max: 1.999_999 },
        default: "1.5",
        description: "The power of reg:tweedie: near 1 it is like Poisson, and near 2 like gamma.",
    },
    Spec {
        name: "aftLossDistribution",
        aliases: &["aft_loss_distribution"],
        kind: Kind::Choice(&["normal", "logistic", "extreme"]),
        default: "normal",
        description: "The noise in survival:aft's log time.",
    },
    Spec {
        name: "aftLossDistributionScale",
        aliases: &["aft_loss_distribution_scale"],
        kind: Kind::Real { min: 1e-6, max: 1e6 },
        default: "1.0",
        description: "The scale of that noise.",
    },
    Spec {
        name: "lambdarankNumPairPerSample",
        aliases: &["lambdarank_num_pair_per_sample", "lambdarank_truncation_level"],
        kind: Kind::Integer { min: 1, max: 1_000_000 },
        default: "32",
        description: "In ranking, how many of a query's best-scored rows are paired with the rows below \
                      them.",
    },
    Spec {
        name: "ndcgExpGain",
        aliases: &["ndcg_exp_gain"],
        kind: Kind::Choice(&["true", "false"]),
        default: "true",
        description: "Whether NDCG's gain is 2^label - 1, rather than the label.",
    },
    Spec {
        name: "evalMetric",
        aliases: &["eval_metric", "metric"],
        kind: Kind::Text(TextFormat::Metrics),
        default: "",
        description: "The metrics to record after each round. With validation rows, none means the \
                      objective's own.",
    },
    Spec {
        name: "earlyStoppingRounds",
        aliases: &["early_stopping_rounds", "early_stopping_round", "numEarlyStoppingRounds"],
        kind: Kind::Integer { min: 0, max: 1_000_000 },
        default: "0",
        description: "Stop once the last metric has not improved on the validation rows for this many \
                      rounds, and keep the model of the best round. 0 never stops early.",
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

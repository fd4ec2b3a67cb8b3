//! Parses and checks parameters against the table.

mod table;
mod text;

use std::collections::BTreeMap;

use emberwood_data::{Error, Manifest, Result, Sharding};
use emberwood_metric::{Metric, RankSettings};
use emberwood_model::{Header, Objective};
use serde_json::Value;

pub use self::table::{Kind, Spec, TABLE, TextFormat};
pub use self::text::ClassWeight;

const CHECKED: &str = "the value passed its check";
/// Poisson's steps are long where its predictions are low, so they are limited unless the user says otherwise.
const WITH_POISSON: &[(&str, &str)] = &[("maxDeltaStep", "0.7")];
/// LightGBM's defaults, where they define how it grows a tree.
const WITH_NUM_LEAVES: &[(&str, &str)] = &[
    ("growPolicy", "lossguide"),
    ("maxDepth", "0"),
    ("catSmooth", "10"),
    ("catL2", "10"),
    ("minDataPerGroup", "100"),
];

/// A fit may resume with other values of these. The objective is compared once `auto` has been settled.
const FREE_TO_CHANGE: &[&str] = &[
    "objective",
    "numRounds",
    "earlyStoppingRounds",
    "device",
    "numWorkers",
    "sharding",
    "numThreads",
    "memoryBudget",
    "deviceMemoryBudget",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cuda,
    Cpu,
}

/// Checked parameters. The table describes each; None stands for automatic or absent.
#[derive(Clone, Debug)]
pub struct Params {
    pub objective: Option<Objective>,
    pub num_rounds: u32,
    pub learning_rate: f64,
    pub max_depth: u32,
    pub max_leaves: Option<usize>,
    pub is_leafwise: bool,
    /// Whether `numLeaves` is set, which marks a configuration as LightGBM's.
    pub follows_lightgbm: bool,
    pub max_bin: usize,
    pub max_categories: usize,
    pub max_cat_threshold: usize,
    pub cat_smooth: f64,
    pub cat_l2: f64,
    pub min_data_per_group: u32,
    pub min_child_samples: u32,
    pub min_split_loss: f64,
    pub max_delta_step: Option<f64>,
    pub monotone_constraints: Value,
    pub interaction_constraints: Value,
    pub min_child_weight: f64,
    pub reg_lambda: f64,
    pub reg_alpha: f64,
    pub subsample: f64,
    pub subsample_freq: usize,
    pub samples_by_gradient: bool,
    /// By tree, by level and by node.
    pub colsample: [f64; 3],
    pub num_parallel_tree: u32,
    /// Zero without DART.
    pub rate_drop: f64,
    pub skip_drop: f64,
    pub class_weight: ClassWeight,
    pub scale_pos_weight: f64,
    pub quantiles: Vec<f64>,
    pub huber_slope: f64,
    pub tweedie_power: f64,
    pub aft_distribution: String,
    pub aft_scale: f64,
    pub rank_settings: RankSettings,
    pub metrics: Vec<Metric>,
    /// Whether a custom metric is better when higher.
    pub custom_metric: Option<bool>,
    pub early_stopping_rounds: Option<usize>,
    pub missing: Option<f64>,
    pub seed: i64,
    pub device: DeviceChoice,
    pub num_workers: Option<usize>,
    pub sharding: Option<Sharding>,
    pub num_threads: Option<usize>,
    pub memory_budget: Option<u64>,
    pub device_memory_budget: Option<u64>,
    given: Given,
}

impl Params {
    /// Takes names or aliases with their values. Anything not named has its default.
    pub fn parse(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Params> {
        let mut given = Given::default();
        pairs.into_iter().try_for_each(|(name, value)| given.insert(name.as_ref(), value.as_ref().trim()))?;
        let objective =
            Objective::ALL.iter().copied().find(|objective| objective.name() == given.text("objective"));
        let num_leaves = Some(given.number::<i64>("numLeaves")).filter(|&count| count > 0);
        if num_leaves.is_some() {
            given.imply(WITH_NUM_LEAVES);
        }
        if objective == Some(Objective::Poisson) {
            given.imply(WITH_POISSON);
        }
        let positive = |name: &str| Some(given.number::<i64>(name)).filter(|&count| count > 0);
        let exponential_gain = given.text("ndcgExpGain") == "true";
        let (metrics, custom_metric) = text::metrics(given.text("evalMetric")).expect(CHECKED);
        Ok(Params {
            objective,
            num_rounds: given.number("numRounds"),
            learning_rate: given.number("learningRate"),
            max_depth: positive("maxDepth").map_or(u32::MAX, |depth| depth as u32),
            max_leaves: num_leaves
                .into_iter()
                .chain(positive("maxLeaves"))
                .min()
                .map(|leaves| leaves as usize),
            is_leafwise: given.text("growPolicy") == "lossguide",
            follows_lightgbm: num_leaves.is_some(),
            cat_smooth: given.number("catSmooth"),
            cat_l2: given.number("catL2"),
            min_data_per_group: given.number("minDataPerGroup"),
            max_categories: given.number("maxCategories"),
            max_cat_threshold: given.number("maxCatThreshold"),
            min_child_samples: given.number("minChildSamples"),
            min_split_loss: given.number("minSplitLoss"),
            max_delta_step: Some(given.number("maxDeltaStep")).filter(|&step| step > 0.0),
            monotone_constraints: text::json(given.text("monotoneConstraints")).expect(CHECKED),
            interaction_constraints: text::json(given.text("interactionConstraints")).expect(CHECKED),
            max_bin: given.number("maxBin"),
            min_child_weight: given.number("minChildWeight"),
            reg_lambda: given.number("regLambda"),
            reg_alpha: given.number("regAlpha"),
            subsample: if given.number::<usize>("subsampleFreq") == 0 {
                1.0
            } else {
                given.number("subsample")
            },
            subsample_freq: given.number::<usize>("subsampleFreq").max(1),
            samples_by_gradient: given.text("samplingMethod") == "gradient_based",
            num_parallel_tree: given.number("numParallelTree"),
            rate_drop: if given.text("booster") == "dart" { given.number("rateDrop") } else { 0.0 },
            skip_drop: given.number("skipDrop"),
            class_weight: text::class_weight(given.text("classWeight")).expect(CHECKED),
            scale_pos_weight: given.number("scalePosWeight"),
            quantiles: text::quantiles(given.text("quantileAlpha")).expect(CHECKED),
            huber_slope: given.number("huberSlope"),
            tweedie_power: given.number("tweedieVariancePower"),
            aft_distribution: given.text("aftLossDistribution").to_owned(),
            aft_scale: given.number("aftLossDistributionScale"),
            rank_settings: RankSettings {
                truncation: given.number("lambdarankNumPairPerSample"),
                exponential_gain,
            },
            metrics: metrics
                .into_iter()
                .map(|metric| metric.with_exponential_gain(exponential_gain))
                .collect(),
            custom_metric,
            early_stopping_rounds: Some(given.number("earlyStoppingRounds")).filter(|&rounds| rounds > 0),
            colsample: ["colsampleBytree", "colsampleBylevel", "colsampleBynode"]
                .map(|name| given.number(name)),
            missing: Some(given.number("missing")).filter(|marker: &f64| !marker.is_nan()),
            seed: given.number("seed"),
            device: match given.text("device") {
                "cuda" => DeviceChoice::Cuda,
                "cpu" => DeviceChoice::Cpu,
                _ => DeviceChoice::Auto,
            },
            num_workers: Some(given.number("numWorkers")).filter(|&workers| workers > 0),
            sharding: match given.text("sharding") {
                "rows" => Some(Sharding::Rows),
                "features" => Some(Sharding::Features),
                _ => None,
            },
            num_threads: Some(given.number("numThreads")).filter(|&threads| threads > 0),
            memory_budget: parse_bytes(given.text("memoryBudget")),
            device_memory_budget: parse_bytes(given.text("deviceMemoryBudget")),
            given,
        })
    }

    /// Takes on what a saved data set has frozen, and refuses another value of it.
    pub fn for_dataset(&self, manifest: &Manifest) -> Result<Params> {
        let frozen = manifest.frozen();
        let values = [
            ("maxBin", frozen.max_bin as f64),
            ("maxCategories", frozen.max_categories as f64),
            ("missing", frozen.missing.unwrap_or(f64::NAN)),
        ];
        self.with_fixed(
            values.map(|(name, value)| (name, value.to_string())),
            "the data set was saved",
            "save the data set again",
        )
    }

    /// The same for a model that the fit goes on from.
    pub fn for_start(&self, header: &Header) -> Result<Params> {
        let settings = &header.settings;
        let numbers = [
            ("missing", Some(header.missing.unwrap_or(f64::NAN))),
            ("numParallelTree", Some(f64::from(header.extra_parallel_trees + 1))),
            ("huberSlope", settings.huber_slope),
            ("tweedieVariancePower", settings.tweedie_power),
            ("aftLossDistributionScale", settings.aft_scale),
        ];
        let values = (numbers.into_iter().filter_map(|(name, value)| Some((name, value?.to_string()))))
            .chain([("objective", header.objective.name().to_owned())])
            .chain(
                settings.aft_distribution.clone().map(|distribution| ("aftLossDistribution", distribution)),
            )
            .chain(
                (!settings.quantiles.is_empty())
                    .then(|| ("quantileAlpha", format!("{:?}", settings.quantiles))),
            );
        self.with_fixed(values, "the starting model was trained", "train a new model")
    }

    fn with_fixed(
        &self,
        values: impl IntoIterator<Item = (&'static str, String)>,
        source: &str,
        advice: &str,
    ) -> Result<Params> {
        let mut fixed = Given::default();
        values.into_iter().try_for_each(|(name, value)| fixed.insert(name, &value))?;
        let is_set = |name: &str| self.given.0.get(name).is_some_and(|value| value != "auto");
        if let Some((name, value)) = fixed
            .0
            .iter()
            .find(|(name, _)| is_set(name) && self.given.canonical(name) != fixed.canonical(name))
        {
            return Err(Error::Parameter(format!(
                "parameter '{name}' is {}, but {source} with {value}; leave it unset, or {advice}",
                self.given.text(name)
            )));
        }
        Params::parse(self.given.0.clone().into_iter().chain(fixed.0).collect::<BTreeMap<_, _>>())
    }

    /// The parameters that shape a round's trees, apart from those at their defaults.
    pub(crate) fn identity(&self) -> Vec<(String, String)> {
        let names = self.given.0.keys().filter(|name| !FREE_TO_CHANGE.contains(name));
        let values = names.map(|&name| (name.to_owned(), self.given.canonical(name)));
        values.filter(|(name, value)| *value != Given::default().canonical(name)).collect()
    }
}

/// Finds a parameter by its name or an alias.
pub fn resolve(name: &str) -> Result<&'static Spec> {
    let spellings = || {
        TABLE.iter().flat_map(|spec| spec.aliases.iter().chain([&spec.name]).map(move |&text| (text, spec)))
    };
    if let Some((_, spec)) = spellings().find(|&(spelling, _)| spelling == name) {
        return Ok(spec);
    }
    let distance =
        |spelling: &str| strsim::damerau_levenshtein(&spelling.to_lowercase(), &name.to_lowercase());
    let (_, nearest) =
        spellings().min_by_key(|&(spelling, _)| distance(spelling)).expect("the table has entries");
    Err(Error::Parameter(format!("unknown parameter '{name}'; the nearest is '{}'", nearest.name)))
}

/// Values that passed their checks, by parameter name.
#[derive(Clone, Debug, Default)]
struct Given(BTreeMap<&'static str, String>);

impl Given {
    fn insert(&mut self, name: &str, value: &str) -> Result<()> {
        let spec = resolve(name)?;
        let synonym = table::SYNONYMS
            .iter()
            .find(|&&(parameter, synonym, _)| (parameter, synonym) == (spec.name, value));
        let value = synonym.map_or(value, |&(.., meaning)| meaning);
        if let Kind::Text(format) = spec.kind {
            format.check(value).map_err(|problem| {
                Error::Parameter(format!("parameter '{name}' is '{value}', but {problem}"))
            })?;
        } else if !accepts(spec.kind, value) {
            return Err(Error::Parameter(format!(
                "parameter '{name}' is '{value}', but must be {}",
                spec.kind
            )));
        }
        match self.0.insert(spec.name, value.to_owned()) {
            Some(earlier) if earlier != value => Err(Error::Parameter(format!(
                "parameter '{}' is set twice, to '{earlier}' and as '{name}' to '{value}'; keep one",
                spec.name
            ))),
            _ => Ok(()),
        }
    }

    /// Fills in those that are not set, so that a checkpoint records the values in effect.
    fn imply(&mut self, values: &[(&'static str, &str)]) {
        for &(name, value) in values {
            self.0.entry(name).or_insert_with(|| value.to_owned());
        }
    }

    fn text(&self, name: &str) -> &str {
        self.0
            .get(name)
            .map_or_else(|| resolve(name).expect("the name is in the table").default, String::as_str)
    }

    /// One spelling for each value.
    fn canonical(&self, name: &str) -> String {
        match resolve(name).expect("the name is in the table").kind {
            Kind::Integer { .. } => self.number::<i64>(name).to_string(),
            Kind::Real { .. } | Kind::AnyReal => (self.number::<f64>(name) + 0.0).to_string(),
            Kind::Text(TextFormat::Quantiles) => {
                format!("{:?}", text::quantiles(self.text(name)).expect(CHECKED))
            }
            Kind::Choice(_) | Kind::Text(_) | Kind::Bytes => self.text(name).to_owned(),
        }
    }

    fn number<T: std::str::FromStr<Err: std::fmt::Debug>>(&self, name: &str) -> T {
        self.text(name).parse().expect("the table's range fits the field")
    }
}

fn accepts(kind: Kind, value: &str) -> bool {
    match kind {
        // "-0" is in range, yet an unsigned field cannot parse it.
        Kind::Integer { min, max } => value
            .parse()
            .is_ok_and(|number| (min..=max).contains(&number) && (number < 0) == value.starts_with('-')),
        Kind::Real { min, max } => value.parse().is_ok_and(|number| (min..=max).contains(&number)),
        Kind::AnyReal => value.parse::<f64>().is_ok(),
        Kind::Choice(choices) => choices.contains(&value),
        Kind::Text(format) => format.check(value).is_ok(),
        Kind::Bytes => value == "auto" || parse_bytes(value).is_some(),
    }
}

/// Units are powers of 1,024, as in Spark's settings.
fn parse_bytes(text: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(pairs: &[(&str, &str)]) -> String {
        Params::parse(pairs.iter().copied()).unwrap_err().to_string()
    }

    #[test]
    fn every_default_is_valid_and_every_spelling_unique() {
        for spec in TABLE {
            assert!(accepts(spec.kind, spec.default), "{}", spec.name);
            for spelling in spec.aliases.iter().chain([&spec.name]) {
                assert_eq!(resolve(spelling).unwrap().name, spec.name);
            }
        }
    }

    #[test]
    fn aliases_sizes_and_defaults_are_read() {
        let params = Params::parse([("eta", "0.05"), ("memoryBudget", "512m"), ("missing", "-999")]).unwrap();
        assert_eq!(
            (params.learning_rate, params.memory_budget, params.missing),
            (0.05, Some(512 << 20), Some(-999.0))
        );
        assert_eq!((params.num_rounds, params.max_depth, params.device_memory_budget), (100, 6, None));
    }

    #[test]
    fn a_default_that_overrides_an_implied_value_is_another_fit() {
        let identity = |pairs: &[(&str, &str)]| Params::parse(pairs.iter().copied()).unwrap().identity();
        let leafwise = identity(&[("numLeaves", "31")]);
        assert_ne!(identity(&[("numLeaves", "31"), ("maxDepth", "6")]), leafwise);
        assert_eq!(identity(&[("numLeaves", "31"), ("cat_l2", "10.0")]), leafwise);
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(refusal(&[("max_dept", "8")]), "unknown parameter 'max_dept'; the nearest is 'maxDepth'");
        assert_eq!(
            refusal(&[("eta", "NaN")]),
            "parameter 'eta' is 'NaN', but must be a number from 0.0 to 1.0"
        );
        assert!(refusal(&[("numRounds", "-0")]).contains("must be an integer"));
        assert!(refusal(&[("maxDepth", "3"), ("max_depth", "4")]).contains("'maxDepth' is set twice"));
    }
}

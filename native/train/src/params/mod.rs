//! Parses and checks parameters against the table.

mod table;

use std::collections::BTreeMap;

use emberwood_data::{Error, Manifest, Result, Sharding};
use emberwood_model::Objective;

pub use self::table::{Kind, Spec, TABLE};

/// A fit may resume with other values of these. The objective is compared once `auto` has been settled.
const FREE_TO_CHANGE: &[&str] = &[
    "objective",
    "numRounds",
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
    pub max_bin: usize,
    pub min_child_weight: f64,
    pub reg_lambda: f64,
    pub reg_alpha: f64,
    pub subsample: f64,
    /// By tree, by level and by node.
    pub colsample: [f64; 3],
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
        Ok(Params {
            objective: Objective::ALL
                .iter()
                .copied()
                .find(|objective| objective.name() == given.text("objective")),
            num_rounds: given.number("numRounds"),
            learning_rate: given.number("learningRate"),
            max_depth: Some(given.number("maxDepth")).filter(|&depth| depth > 0).unwrap_or(u32::MAX),
            max_bin: given.number("maxBin"),
            min_child_weight: given.number("minChildWeight"),
            reg_lambda: given.number("regLambda"),
            reg_alpha: given.number("regAlpha"),
            subsample: given.number("subsample"),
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
        let mut values = self.given.0.clone();
        for (name, frozen) in
            [("maxBin", manifest.max_bin() as f64), ("missing", manifest.missing().unwrap_or(f64::NAN))]
        {
            let (frozen, is_set) = ((frozen + 0.0).to_string(), values.contains_key(name));
            if is_set && self.given.canonical(name) != frozen {
                return Err(Error::Parameter(format!(
                    "parameter '{name}' is {}, but the data set was saved with {frozen}; \
                     leave it unset, or save the data set again",
                    self.given.text(name)
                )));
            }
            values.insert(name, frozen);
        }
        Params::parse(values)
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
        if !accepts(spec.kind, value) {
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
            Kind::Choice(_) | Kind::Bytes => self.text(name).to_owned(),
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

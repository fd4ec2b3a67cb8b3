//! What a split may not do: break a monotone trend, combine features that may not interact, or step too far.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use emberwood_data::{Binning, Error, Result};
use emberwood_formula::{Penalties, bounded_leaf};
use emberwood_model::Features;
use serde_json::Value;

use crate::device::Sums;
use crate::params::Params;
use crate::sampling::FeatureFilter;

const GROUP_WORDS: usize = 8;
const MAX_GROUPS: usize = GROUP_WORDS * 32;
const ANY_FEATURE: u32 = u32::MAX;

/// How one column is scanned. All zeros is a number with no constraint.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ColumnRule {
    /// A bit for each group of interacting features that it is in.
    groups: [u32; GROUP_WORDS],
    /// 1 if the prediction may only rise with it, and -1 if it may only fall.
    pub direction: i32,
    /// The last bin code that stands for a category, or zero if it is a number.
    pub last_category: u32,
    /// With a direction: its last bin code, above which there is no threshold. Without one, a split there
    /// always loses to its mirror image, which sets the missing values apart on the left.
    pub last_bin: u32,
    padding: u32,
}

/// What a node's ancestors and the samplers leave open to it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct NodeLimits {
    pub sample: FeatureFilter,
    /// The least and the greatest leaf weight below it, in coarse steps.
    pub bounds: [f64; 2],
    /// The groups that hold every feature on its path.
    groups: [u32; GROUP_WORDS],
    last_feature: u32,
    padding: u32,
}

impl NodeLimits {
    pub fn of_root(sample: FeatureFilter, max_weight: f64) -> NodeLimits {
        NodeLimits {
            sample,
            bounds: [-max_weight, max_weight],
            groups: [u32::MAX; GROUP_WORDS],
            last_feature: ANY_FEATURE,
            padding: 0,
        }
    }

    #[inline(always)]
    pub fn allows(&self, feature: u32, rule: &ColumnRule) -> bool {
        let shares_group = || self.groups.iter().zip(rule.groups).any(|(path, own)| path & own != 0);
        (self.last_feature == ANY_FEATURE || self.last_feature == feature || shares_group())
            && self.sample.allows(feature)
    }
}

#[derive(Default)]
pub struct Constraints {
    rules: BTreeMap<u32, ColumnRule>,
    limits_interactions: bool,
}

impl Constraints {
    pub fn new(params: &Params, features: &Features) -> Result<Constraints> {
        let mut constraints = Constraints::default();
        let refuse = |name: &'static str| {
            move |problem: String| Error::Parameter(format!("parameter '{name}' {problem}"))
        };
        constraints
            .read_directions(&params.monotone_constraints, features)
            .map_err(refuse("monotoneConstraints"))?;
        constraints
            .read_groups(&params.interaction_constraints, features)
            .map_err(refuse("interactionConstraints"))?;
        Ok(constraints)
    }

    fn read_directions(&mut self, value: &Value, features: &Features) -> Result<(), String> {
        let directions: Vec<(u32, &Value)> = match value {
            Value::Object(named) => named
                .iter()
                .map(|(name, direction)| Ok((find(&name.as_str().into(), features)?, direction)))
                .collect::<Result<_, String>>()?,
            Value::Array(list) if list.len() <= features.count() => (0..).zip(list).collect(),
            _ => {
                return Err(format!(
                    "needs a direction for each of up to {} features, or a map from their names",
                    features.count()
                ));
            }
        };
        for (feature, direction) in directions.into_iter().filter(|&(_, direction)| *direction != 0) {
            let name = features.name(feature as usize);
            if *direction != 1 && *direction != -1 {
                return Err(format!("gives feature '{name}' the direction {direction}; use 1, 0 or -1"));
            }
            if features.kind(feature as usize).is_categorical() {
                return Err(format!(
                    "gives feature '{name}' a direction, but its categories have no order; use 0"
                ));
            }
            self.rules.entry(feature).or_default().direction = if *direction == 1 { 1 } else { -1 };
        }
        Ok(())
    }

    fn read_groups(&mut self, value: &Value, features: &Features) -> Result<(), String> {
        let shape =
            || "needs a list of lists of features, such as [[0, 1], [\"age\", \"income\"]]".to_owned();
        let (groups, mut count) = (value.as_array().ok_or_else(shape)?, 0);
        self.limits_interactions = !groups.is_empty();
        for group in groups {
            let members = group.as_array().ok_or_else(shape)?.iter().map(|member| find(member, features));
            // A feature that is in no group can only follow itself, as in a group of one.
            let members = Some(members.collect::<Result<Vec<_>, _>>()?).filter(|members| members.len() > 1);
            if members.is_some() && count == MAX_GROUPS {
                return Err(format!(
                    "has more than {MAX_GROUPS} groups of two or more features, which is the limit"
                ));
            }
            members.iter().flatten().for_each(|&feature| {
                self.rules.entry(feature).or_default().groups[count / 32] |= 1 << (count % 32)
            });
            count += usize::from(members.is_some());
        }
        Ok(())
    }

    pub fn is_monotone(&self) -> bool {
        self.rules.values().any(|rule| rule.direction != 0)
    }

    /// Each column's rule, or none at all if every column is a number with no constraint.
    pub fn column_rules(&self, binning: &Binning, features: &Features) -> Vec<ColumnRule> {
        let is_categorical = |feature: u32| features.kind(feature as usize).is_categorical();
        if self.rules.is_empty() && !binning.columns.iter().any(|column| is_categorical(column.feature)) {
            return Vec::new();
        }
        let rules = binning.columns.iter().map(|column| ColumnRule {
            last_category: if is_categorical(column.feature) { column.cuts.bins() as u32 - 2 } else { 0 },
            last_bin: column.cuts.bins() as u32 - 1,
            ..self.rule(column.feature)
        });
        rules.collect()
    }

    fn rule(&self, feature: u32) -> ColumnRule {
        self.rules.get(&feature).copied().unwrap_or_default()
    }

    /// The limits of both children of a split on `feature`, with their parent's sample.
    pub fn below(
        &self,
        parent: &NodeLimits,
        feature: u32,
        children: [Sums; 2],
        penalties: Penalties<f64>,
    ) -> [NodeLimits; 2] {
        let (rule, mut limits) = (self.rule(feature), *parent);
        if self.limits_interactions {
            limits.groups.iter_mut().zip(rule.groups).for_each(|(path, own)| *path &= own);
            limits.last_feature = feature;
        }
        let mut limits = [limits; 2];
        if rule.direction != 0 {
            let [left, right] = children.map(|sums| bounded_leaf(sums.to_f64(), penalties, parent.bounds)[0]);
            let lower = usize::from(rule.direction < 0);
            (limits[lower].bounds[1], limits[1 - lower].bounds[0]) =
                (left.midpoint(right), left.midpoint(right));
        }
        limits
    }
}

/// A feature by its number or its name.
fn find(feature: &Value, features: &Features) -> Result<u32, String> {
    let found = match (feature, features) {
        (Value::String(name), Features::Named(named)) => {
            named.iter().position(|feature| feature.name == *name)
        }
        _ => feature.as_u64().map(|number| number as usize).filter(|&number| number < features.count()),
    };
    found
        .map(|number| number as u32)
        .ok_or_else(|| format!("names {feature}, which is none of the {} features", features.count()))
}

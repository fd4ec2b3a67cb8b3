//! What an imported feature's values stand for.

use std::collections::BTreeMap;

use emberwood_model::{Feature, FeatureKind, Features, MAX_CATEGORY_CODE};

use crate::error::{Result, damaged};

pub enum Meaning {
    Number,
    /// The maker's own codes.
    Codes,
    /// The whole number that each of the maker's codes stands for. Splits are rewritten to test those.
    Wholes(Vec<u32>),
    Texts(Vec<String>),
}

impl Meaning {
    /// Categories that cannot serve as codes are matched as text.
    pub fn of_integers(categories: &[i64]) -> Meaning {
        let code = |&category: &i64| u32::try_from(category).ok().filter(|&code| code <= MAX_CATEGORY_CODE);
        match categories.iter().map(code).collect() {
            Some(codes) => Meaning::Wholes(codes),
            None => Meaning::Texts(categories.iter().map(i64::to_string).collect()),
        }
    }

    /// Turns a set of the maker's codes into an ascending set of ours.
    pub fn recode(&self, codes: &[i64]) -> Result<Vec<u32>> {
        let mut set = Vec::with_capacity(codes.len());
        for &code in codes {
            if !(0..=MAX_CATEGORY_CODE.into()).contains(&code) {
                return Err(damaged!("the category code {code} is not from 0 to {MAX_CATEGORY_CODE}"));
            }
            set.extend(match self {
                Meaning::Wholes(wholes) => wholes.get(code as usize).copied(),
                _ => Some(code as u32),
            });
        }
        set.sort_unstable();
        set.dedup();
        Ok(set)
    }

    fn kind(&self) -> FeatureKind {
        match self {
            Meaning::Number => FeatureKind::Number,
            Meaning::Codes | Meaning::Wholes(_) => FeatureKind::Nominal,
            Meaning::Texts(_) => FeatureKind::Text,
        }
    }
}

/// An imported model's features.
pub struct Schema {
    pub count: usize,
    /// Empty if they have none.
    pub names: Vec<String>,
    /// A feature that is not here is a number.
    pub meanings: BTreeMap<usize, Meaning>,
}

impl Schema {
    pub fn meaning(&self, feature: usize) -> &Meaning {
        self.meanings.get(&feature).unwrap_or(&Meaning::Number)
    }

    pub fn dictionaries(&self) -> BTreeMap<u32, Vec<String>> {
        let texts = |(&feature, meaning): (&usize, &Meaning)| match meaning {
            Meaning::Texts(texts) => Some((feature as u32, texts.clone())),
            _ => None,
        };
        self.meanings.iter().filter_map(texts).collect()
    }

    pub fn features(&self) -> Features {
        if self.names.is_empty() && !self.meanings.values().any(|meaning| meaning.kind() == FeatureKind::Text)
        {
            let column = "features".to_owned();
            return Features::Slots { column, kind: FeatureKind::Number, count: self.count as u32 };
        }
        let feature = |index: usize| Feature {
            name: self.names.get(index).cloned().unwrap_or_else(|| format!("f{index}")),
            kind: self.meaning(index).kind(),
        };
        Features::Named((0..self.count).map(feature).collect())
    }
}

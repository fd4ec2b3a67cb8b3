//! Categorical features. Their raw values are codes from 0, and any other value is a rare or unseen category.

mod counter;

use std::collections::BTreeMap;

use ahash::HashMap;
use arrow_array::RecordBatch;
use emberwood_model::{FeatureKind, Features};

pub(crate) use self::counter::TextCounter;
use crate::arrow::code_texts;
use crate::error::{Phase, Result};
use crate::memory::Budget;
use crate::raw::RawTable;
use crate::team::Team;

/// The raw value of a text that its dictionary lacks.
const UNKNOWN: f64 = -1.0;
/// The bin code of category 0. Code 1 is for values below it, and the last code for those beyond the last.
pub const FIRST_CATEGORY_CODE: u32 = 2;

pub type Dictionaries = BTreeMap<u32, Vec<String>>;

/// Looks texts up in a model's dictionaries.
pub struct TextCoder(HashMap<u32, HashMap<String, u32>>);

impl TextCoder {
    pub fn new(dictionaries: &Dictionaries) -> TextCoder {
        TextCoder(
            dictionaries
                .iter()
                .map(|(&feature, texts)| (feature, texts.iter().cloned().zip(0..).collect()))
                .collect(),
        )
    }

    /// Every column of the batch is a feature.
    pub fn code(&self, batch: &RecordBatch) -> RecordBatch {
        code_texts(batch, &(0..batch.num_columns()).collect::<Vec<_>>(), |feature, text| {
            self.0.get(&feature).and_then(|codes| codes.get(text)).map_or(UNKNOWN, |&code| code.into())
        })
    }
}

/// The categorical features, ascending.
pub fn categorical(features: &Features) -> Vec<u32> {
    match features {
        Features::Slots { kind, .. } if !kind.is_categorical() => Vec::new(),
        _ => (0..features.count() as u32)
            .filter(|&feature| features.kind(feature as usize).is_categorical())
            .collect(),
    }
}

/// How many categories of each categorical feature can be told apart. They must all be dense columns.
pub(crate) fn count_categories(
    features: &Features,
    dictionaries: &Dictionaries,
    (raw, weights): (&RawTable, Option<&[f32]>),
    most: usize,
    team: &Team,
    budget: &Budget,
) -> Result<BTreeMap<u32, u32>> {
    let nominal: Vec<u32> = categorical(features)
        .into_iter()
        .filter(|&feature| features.kind(feature as usize) == FeatureKind::Nominal)
        .collect();
    let columns: Vec<usize> = nominal.iter().filter_map(|&feature| raw.dense_column_of(feature)).collect();
    let mut counts = vec![0; nominal.len()];
    raw.scan(&columns, budget, Phase::Sketch, |slabs| {
        for slab in slabs {
            for (count, piece) in counts.iter_mut().zip(&slab.columns) {
                let trained = piece
                    .to_vec()
                    .into_iter()
                    .zip(slab.first_row..)
                    .filter(|&(_, row)| weights.is_none_or(|weights| weights[row] > 0.0));
                *count =
                    trained.map(|(code, _)| ((code + 1.0) as u32).min(most as u32)).fold(*count, u32::max);
            }
        }
        Ok(())
    })?;
    let texts = dictionaries.iter().map(|(&feature, texts)| (feature, texts.len() as u32));
    Ok(nominal.into_iter().zip(team.reduce_each(counts, u32::max)?).chain(texts).collect())
}

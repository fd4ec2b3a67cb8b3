//! Finds a classifier's classes in its label column.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::Array;
use arrow_schema::DataType;
use emberwood_model::Classes;
use serde::{Deserialize, Serialize};

use super::collector::read_numbers;
use crate::arrow::texts;
use crate::error::{Error, Result};
use crate::team::Team;

pub const MAX_CLASSES: usize = 10_000;
/// Whole numbers up to here are exact as doubles.
const MAX_NUMERIC_LABEL: f64 = ((1u64 << 53) - 1) as f64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum LabelType {
    Number,
    Boolean,
    Text,
}

#[derive(Default)]
pub struct ClassFinder {
    label_type: Option<LabelType>,
    /// Texts stand as numbers, in order of arrival, until all are known.
    text_ids: BTreeMap<String, i64>,
    /// The ids of a starting model's classes.
    known: BTreeSet<i64>,
}

pub struct Numbering {
    pub classes: Classes,
    /// What [`ClassFinder::read`] returned for each class, ascending, with the class's number.
    ids: Vec<(i64, usize)>,
}

impl Numbering {
    pub fn class_of(&self, id: f64) -> f32 {
        self.ids[self.ids.partition_point(|&(known, _)| known < id as i64)].1 as f32
    }
}

impl ClassFinder {
    pub fn new(known: Option<&Classes>) -> ClassFinder {
        let (label_type, text_ids, known) = match known {
            None => return ClassFinder::default(),
            Some(Classes::Booleans) => (LabelType::Boolean, BTreeMap::new(), BTreeSet::new()),
            Some(Classes::Numbers(labels)) => {
                (LabelType::Number, BTreeMap::new(), labels.iter().map(|&label| label as i64).collect())
            }
            Some(Classes::Texts(texts)) => {
                (LabelType::Text, texts.iter().cloned().zip(0..).collect(), (0..texts.len() as i64).collect())
            }
        };
        ClassFinder { label_type: Some(label_type), text_ids, known }
    }

    /// Returns a whole number that identifies each row's label.
    pub fn read(&mut self, name: &str, labels: &dyn Array) -> Result<Vec<f64>> {
        let (label_type, ids) = match texts(labels) {
            Some(texts) => (LabelType::Text, self.read_texts(name, texts)?),
            None => (
                if *labels.data_type() == DataType::Boolean { LabelType::Boolean } else { LabelType::Number },
                read_numbers("label", name, labels, -MAX_NUMERIC_LABEL, MAX_NUMERIC_LABEL)?,
            ),
        };
        if let Some(label) = ids.iter().find(|&&id| id as i64 as f64 != id) {
            return Err(Error::Data(format!(
                "label column '{name}' holds {label:?}, but class labels are whole numbers, booleans or text; \
                 use the regressor for a continuous label"
            )));
        }
        self.keep_type(name, label_type).map(|()| ids)
    }

    fn keep_type(&mut self, name: &str, label_type: LabelType) -> Result<()> {
        if *self.label_type.get_or_insert(label_type) == label_type {
            return Ok(());
        }
        Err(Error::Data(format!(
            "label column '{name}' changes its type, between batches or from the starting model's"
        )))
    }

    fn read_texts<'a>(
        &mut self,
        name: &str,
        texts: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Result<Vec<f64>> {
        let ids = texts.into_iter().map(|text| {
            let text = text.ok_or_else(|| {
                Error::Data(format!(
                    "label column '{name}' holds null; every row needs a label, so drop such rows"
                ))
            })?;
            if !self.text_ids.contains_key(text) {
                check_count(name, self.text_ids.len() + 1)?;
                self.text_ids.insert(text.to_owned(), self.text_ids.len() as i64);
            }
            Ok(self.text_ids[text] as f64)
        });
        ids.collect()
    }

    /// Numbers all workers' classes in ascending order of their labels, given the id of every row here.
    pub fn number(&mut self, name: &str, ids: impl Iterator<Item = f64>, team: &Team) -> Result<Numbering> {
        let mut seen = self.known.clone();
        for id in ids {
            if !seen.contains(&(id as i64)) {
                seen.insert(id as i64);
                check_count(name, seen.len())?;
            }
        }
        // A refused batch may have left texts that no row has.
        self.text_ids.retain(|_, id| seen.contains(id));
        let mut texts: BTreeSet<String> = self.text_ids.keys().cloned().collect();
        for (label_type, numbers, more_texts) in
            team.gather((self.label_type, seen.clone(), texts.clone()))?
        {
            label_type.into_iter().try_for_each(|label_type| self.keep_type(name, label_type))?;
            seen.extend(numbers);
            texts.extend(more_texts);
        }
        let (classes, mut ids): (Classes, Vec<(i64, usize)>) = match self.label_type {
            Some(LabelType::Boolean) => (Classes::Booleans, vec![(0, 0), (1, 1)]),
            Some(LabelType::Text) => {
                let ids = texts
                    .iter()
                    .zip(0..)
                    .filter_map(|(text, class)| Some((*self.text_ids.get(text)?, class)))
                    .collect();
                (Classes::Texts(texts.into_iter().collect()), ids)
            }
            Some(LabelType::Number) | None => {
                let labels = with_unseen_indices(seen);
                (
                    Classes::Numbers(labels.iter().map(|&label| label as f64).collect()),
                    labels.into_iter().zip(0..).collect(),
                )
            }
        };
        check_count(name, classes.count())?;
        ids.sort_unstable();
        Ok(Numbering { classes, ids })
    }
}

/// Evaluators index probabilities by label. So where labels look like 0 to k-1 with a few absent, as in
/// a fold that lacks a rare class, the absent ones keep their places.
fn with_unseen_indices(seen: BTreeSet<i64>) -> Vec<i64> {
    let (Some(&lowest), Some(&highest)) = (seen.first(), seen.last()) else { return Vec::new() };
    let zero_or_one = lowest >= 0 && highest <= 1;
    let mostly_present = lowest == 0 && seen.len() > 2 && highest < (2 * seen.len()).min(MAX_CLASSES) as i64;
    if zero_or_one || mostly_present { (0..=highest.max(1)).collect() } else { seen.into_iter().collect() }
}

fn check_count(name: &str, classes: usize) -> Result<()> {
    if classes <= MAX_CLASSES {
        return Ok(());
    }
    Err(Error::Data(format!(
        "label column '{name}' has more than {MAX_CLASSES} distinct values, the limit for classes; \
         use the regressor for a continuous label"
    )))
}

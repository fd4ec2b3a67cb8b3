//! Features that arrive as the user's own bin codes, so that nothing is sketched.

use emberwood_model::Features;
use rayon::prelude::*;
use serde::Serialize;

use crate::binning::{Binning, Coding};
use crate::categories::categorical;
use crate::cuts::{Cuts, MAX_BINS};
use crate::error::{Error, Phase, Result};
use crate::memory::Budget;
use crate::raw::RawTable;
use crate::team::Team;

/// One bin is for missing values, and codes count from zero.
const MAX_CODE: usize = MAX_BINS - 2;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Quantised {
    /// For each feature, the ascending values at which its code rises by one. With them the model scores raw
    /// values, and without them it scores codes.
    pub cuts: Option<Vec<Vec<f64>>>,
}

impl Quantised {
    pub(crate) fn check(&self, features: &Features) -> Result<()> {
        if let Some(&feature) = categorical(features).first() {
            return Err(Error::Data(format!(
                "feature '{}' is categorical, but bin codes are ordered; give it as plain numbers, or sketch the fit",
                features.name(feature as usize)
            )));
        }
        let Some(cuts) = &self.cuts else { return Ok(()) };
        if cuts.len() != features.count() {
            return Err(Error::Parameter(format!(
                "there are cuts for {} features, but the rows have {}; give one list for each feature",
                cuts.len(),
                features.count()
            )));
        }
        match cuts.iter().position(|cuts| !Cuts::from_boundaries(cuts).is_valid()) {
            None => Ok(()),
            Some(feature) => Err(Error::Parameter(format!(
                "the cuts of feature '{}' must be at most {MAX_CODE} numbers, each greater than the last",
                features.name(feature)
            ))),
        }
    }

    /// Checks every code, and finds each column's highest.
    pub fn binning(
        &self,
        raw: &RawTable,
        features: &Features,
        team: &Team,
        budget: &Budget,
    ) -> Result<Binning> {
        let given = |column: usize| self.cuts.as_ref().map(|cuts| &cuts[raw.features[column] as usize]);
        let raise = |column: usize, highest: &mut u32, value: f64| {
            let most = given(column).map_or(MAX_CODE, Vec::len) as u32;
            if !value.is_nan() && f64::from((value as u32).min(most)) != value {
                return Err(Error::Data(format!(
                    "feature '{}' holds {value:?}, but its bin codes must be whole numbers from 0 to {most}, \
                     or null where a value is missing",
                    features.name(raw.features[column] as usize)
                )));
            }
            *highest = (value as u32).max(*highest);
            Ok(())
        };
        let mut highest = vec![0; raw.columns()];
        raw.scan(&(0..raw.dense_columns).collect::<Vec<_>>(), budget, Phase::Sketch, |slabs| {
            highest[..raw.dense_columns].par_iter_mut().enumerate().try_for_each(|(column, highest)| {
                let mut values = slabs.iter().flat_map(|slab| slab.columns[column].to_vec());
                values.try_for_each(|value| raise(column, highest, value))
            })
        })?;
        raw.scan_entries(budget, Phase::Sketch, |entries| {
            entries.iter().try_for_each(|entry| {
                raise(entry.column as usize, &mut highest[entry.column as usize], entry.value)
            })
        })?;
        let cuts = team.reduce_each(highest, u32::max)?.into_iter().enumerate().map(|(column, highest)| {
            given(column).map_or_else(|| Cuts::between_codes(highest), |cuts| Cuts::from_boundaries(cuts))
        });
        Ok(Binning::new(raw, Coding::Codes { offset: 1 }, cuts.collect()))
    }
}

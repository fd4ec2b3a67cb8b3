//! Picks some features out of rows that are arrays or vectors.

use std::ops::Range;

use super::lists::{Lists, Row};
use crate::error::Result;

const FILTER_WORDS: usize = 1024;

pub(super) struct Wanted<'a> {
    /// Ascending.
    pub features: &'a [usize],
    width: usize,
    /// A bit for each feature, wrapping around. Most sparse entries are not wanted, and so need no search.
    filter: Vec<u64>,
}

impl<'a> Wanted<'a> {
    pub fn new(features: &'a [usize], width: usize) -> Self {
        let mut filter = vec![0; FILTER_WORDS.min(width.div_ceil(64))];
        features.iter().for_each(|feature| filter[feature / 64 % FILTER_WORDS] |= 1 << (feature % 64));
        Wanted { features, width, filter }
    }

    #[inline(always)]
    fn place_of(&self, feature: usize) -> Option<usize> {
        if self.filter[feature / 64 % FILTER_WORDS] >> (feature % 64) & 1 == 0 {
            return None;
        }
        self.features.binary_search(&feature).ok()
    }

    /// Writes what the rows store to a column for each feature, and leaves the rest as it is.
    pub fn transpose(
        &self,
        lists: &Lists,
        rows: Range<usize>,
        columns: &mut [f64],
        stride: usize,
    ) -> Result<()> {
        let mut scratch = Vec::new();
        for (offset, row) in rows.enumerate() {
            match lists.row(row, self.width, &mut scratch)? {
                Row::Null => columns.chunks_exact_mut(stride).for_each(|column| column[offset] = f64::NAN),
                Row::Dense(values) => {
                    for (column, &feature) in columns.chunks_exact_mut(stride).zip(self.features) {
                        column[offset] = values[feature];
                    }
                }
                Row::Sparse { indices, values } => {
                    for (&index, &value) in indices.iter().zip(values) {
                        if let Some(place) = self.place_of(index as usize) {
                            columns[place * stride + offset] = value;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

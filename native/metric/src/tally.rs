//! What a metric keeps of a block of rows.

use serde::{Deserialize, Serialize};

use crate::exact::ExactSum;
use crate::keyed::KeyedSums;

/// Exact sums for one metric. The default is the tally of no rows.
///
/// It takes about 200 bytes when serialised. AUC adds about 15 for each grid cell in use, and Cox about 20
/// to 40 for each distinct time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub(crate) total: ExactSum,
    pub(crate) weight: ExactSum,
    pub(crate) keyed: Vec<KeyedSums>,
}

impl Tally {
    pub fn merge(&mut self, other: &Tally) {
        self.total.merge(&other.total);
        self.weight.merge(&other.weight);
        self.keyed.resize_with(self.keyed.len().max(other.keyed.len()), KeyedSums::default);
        self.keyed.iter_mut().zip(&other.keyed).for_each(|(sums, other)| sums.merge(other));
    }

    pub(crate) fn mean(&self) -> f64 {
        self.total.value() / self.weight.value()
    }
}

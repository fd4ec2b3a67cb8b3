//! How much a model uses each feature.

use std::collections::BTreeMap;

use crate::model::Model;

/// What is measured over the splits on a feature. The names and meanings are XGBoost's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Importance {
    /// How many there are.
    Weight,
    /// Their mean gain.
    Gain,
    TotalGain,
    /// Their mean cover.
    Cover,
    TotalCover,
}

impl Importance {
    pub const ALL: [Importance; 5] = [
        Importance::Weight,
        Importance::Gain,
        Importance::TotalGain,
        Importance::Cover,
        Importance::TotalCover,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Importance::Weight => "weight",
            Importance::Gain => "gain",
            Importance::TotalGain => "total_gain",
            Importance::Cover => "cover",
            Importance::TotalCover => "total_cover",
        }
    }

    pub fn from_name(name: &str) -> Option<Importance> {
        Importance::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl Model {
    /// Each feature that some split reads, ascending, with its importance.
    pub fn importance(&self, kind: Importance) -> Vec<(usize, f64)> {
        let mut totals = BTreeMap::<usize, (f64, f64)>::new();
        for node in self.trees().iter().flat_map(|tree| &tree.nodes) {
            let Some(branch) = node.branch else { continue };
            let (splits, total) = totals.entry(branch.feature as usize).or_default();
            *splits += 1.0;
            *total += f64::from(match kind {
                Importance::Weight => 1.0,
                Importance::Gain | Importance::TotalGain => branch.gain,
                Importance::Cover | Importance::TotalCover => node.cover,
            });
        }
        let is_mean = matches!(kind, Importance::Gain | Importance::Cover);
        let score = |(splits, total)| if is_mean { total / splits } else { total };
        totals.into_iter().map(|(feature, totals)| (feature, score(totals))).collect()
    }
}

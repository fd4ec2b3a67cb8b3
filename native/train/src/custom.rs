//! Objectives and metrics that the caller supplies.

use emberwood_data::{Error, Result};
use emberwood_metric::Scored;

/// It is called on the thread that drives the rounds, for a block of rows at a time. The model stays the same
/// for any order of rows only if each row's result depends on that row alone.
pub trait Custom {
    /// For `objective=custom`: writes derivatives before weighting, in the layout of the margins.
    fn derivatives(&mut self, _rows: &Scored, _gradients: &mut [f32], _hessians: &mut [f32]) -> Result<()> {
        Err(Error::Parameter("objective is custom, but the fit was given no function for it".to_owned()))
    }

    /// For the metric `custom:min` or `custom:max`: writes a value for each row. The metric is their weighted mean.
    fn metric(&mut self, _rows: &Scored, _values: &mut [f64]) -> Result<()> {
        Err(Error::Parameter(
            "evalMetric names a custom metric, but the fit was given no function for it".to_owned(),
        ))
    }
}

/// For a fit that has neither.
pub struct NoCustom;

impl Custom for NoCustom {}

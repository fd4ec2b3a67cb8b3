//! The rows that a metric is taken over.

/// A block of rows with their margins.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scored<'a> {
    /// All rows' margins for the first output, then for the second, and so on.
    pub margins: &'a [f64],
    /// One column after another: class numbers, or a column for each target. Cox has times, negative where
    /// censored. AFT has the times' lower bounds and then their upper bounds.
    pub labels: &'a [f64],
    /// None means all ones. A row of weight 0 counts for nothing, whatever its label and margins.
    pub weights: Option<&'a [f32]>,
    /// For ranking: each query's first row, and then the row count. A query weighs as much as its
    /// heaviest row.
    pub queries: &'a [usize],
}

#[inline(always)]
pub(crate) fn weight_of(weights: Option<&[f32]>, row: usize) -> f64 {
    weights.map_or(1.0, |weights| weights[row].into())
}

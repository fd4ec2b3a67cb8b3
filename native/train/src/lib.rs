//! Parameters, tree growth and boosting, above the Device trait.

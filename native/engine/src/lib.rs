//! Fits and predictions from Arrow batches, on whichever device suits.

//! Trees, the model file and prediction.

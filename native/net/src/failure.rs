//! Why a team stopped.

use std::sync::OnceLock;

use emberwood_data::{Error, Result};

/// Keeps the first cause, since later ones are usually its effects.
#[derive(Default)]
pub struct FirstCause(OnceLock<String>);

impl FirstCause {
    /// Returns the error for the first cause, which may be an earlier one.
    pub fn record(&self, cause: String) -> Error {
        Error::Peer(self.0.get_or_init(|| cause).clone())
    }

    pub fn get(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }

    pub fn check(&self) -> Result<()> {
        self.get().map_or(Ok(()), |cause| Err(Error::Peer(cause.to_owned())))
    }
}

pub fn aborted(rank: usize, reason: &str) -> String {
    format!("worker {rank} stopped the fit: {reason}")
}

pub fn left_early(rank: usize) -> String {
    format!("worker {rank} left before the fit had ended")
}

//! Why a worker's part in its team ended.

use std::sync::OnceLock;

use emberwood_data::{Error, Result};

pub enum End {
    Closed,
    Failed(String),
}

impl End {
    fn error(&self) -> Error {
        Error::Peer(match self {
            End::Closed => "this worker has closed its connections".to_owned(),
            End::Failed(cause) => cause.clone(),
        })
    }
}

/// Keeps the first end, since later ones are usually its effects.
#[derive(Default)]
pub struct Ending(OnceLock<End>);

impl Ending {
    /// Returns the error for the first end, which may be an earlier one.
    pub fn fail(&self, cause: String) -> Error {
        self.0.get_or_init(|| End::Failed(cause)).error()
    }

    pub fn close(&self) {
        self.0.get_or_init(|| End::Closed);
    }

    pub fn get(&self) -> Option<&End> {
        self.0.get()
    }

    pub fn check(&self) -> Result<()> {
        self.get().map_or(Ok(()), |end| Err(end.error()))
    }
}

pub fn aborted(rank: usize, reason: &str) -> String {
    format!("worker {rank} stopped the fit: {reason}")
}

pub fn left_early(rank: usize) -> String {
    format!("worker {rank} left before the fit had ended")
}

//! What can go wrong, in words meant for the user.

use std::fmt;

use emberwood_model::FormatError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Parameter(String),
    #[error("{0}")]
    Data(String),
    #[error("{0}")]
    Model(String),
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Disk(String),
    /// Another worker failed, fell silent or could not be reached.
    #[error("{0}")]
    Peer(String),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl Error {
    pub fn garbled() -> Error {
        Error::Peer(
            "a worker sent a message that cannot be read; give all workers one version of Emberwood"
                .to_owned(),
        )
    }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        Error::Model(error.to_string())
    }
}

/// An allocation that a budget, the system or the driver refused. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "out of memory on {device} during {phase}: {requested} bytes requested for {purpose}, \
     but {free} of {total} bytes are free{details}"
)]
pub struct OutOfMemory {
    pub device: String,
    pub phase: Phase,
    pub purpose: &'static str,
    pub requested: u64,
    pub free: u64,
    pub total: u64,
    /// Further lines of the message, each starting with a line break.
    pub details: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Ingest,
    Sketch,
    /// Checking, before anything is binned, that the smallest plan fits.
    Planning,
    Binning,
    /// Reserving what the rounds need. The rounds themselves allocate nothing large.
    Setup,
    Prediction,
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Phase::Ingest => "ingest",
            Phase::Sketch => "sketch",
            Phase::Planning => "planning",
            Phase::Binning => "binning",
            Phase::Setup => "setup",
            Phase::Prediction => "prediction",
        })
    }
}

//! The one way in which the workers of a fit talk to each other.

use crate::error::Result;

/// Every worker makes the same calls in the same order.
pub trait Collective: Send + Sync {
    /// This worker's number, from 0.
    fn rank(&self) -> usize;

    /// The number of workers.
    fn size(&self) -> usize;

    /// Sends `outgoing[rank]` to each worker and returns what each sent to this one, itself included.
    /// Once it has failed, it always fails.
    fn exchange(&self, outgoing: &[&[u8]]) -> Result<Vec<Vec<u8>>>;

    /// Fails once the team has failed or was aborted. It costs nothing, so long steps can poll it.
    fn check(&self) -> Result<()>;
}

/// The team of one.
pub struct Solo;

impl Collective for Solo {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn exchange(&self, outgoing: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        Ok(outgoing.iter().map(|message| message.to_vec()).collect())
    }

    fn check(&self) -> Result<()> {
        Ok(())
    }
}

//! Teams of workers, which implement [`Collective`](emberwood_data::Collective).

mod failure;
mod in_process;
mod traffic;

pub use in_process::InProcess;
pub use traffic::{MAX_MESSAGE_BYTES, Traffic, process_traffic};

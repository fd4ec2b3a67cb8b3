//! Teams of workers, which implement [`Collective`](emberwood_data::Collective).

mod ending;
mod in_process;
mod tcp;
mod traffic;

pub use in_process::InProcess;
pub use tcp::Tcp;
pub use traffic::{MAX_MESSAGE_BYTES, Traffic, process_traffic};

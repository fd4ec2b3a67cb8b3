//! What every kind of team must do, and what is particular to each.

mod in_process;
mod relay;
mod strangers;
mod support;
mod tcp;

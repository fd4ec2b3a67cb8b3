//! A plain reference trainer, and checks that every device gives its model to the byte.

mod case;
mod labels;
mod reference;
mod run;
mod squeeze;
mod team;
mod vectors;

pub use case::{Case, Size};
pub use reference::{reference_margins, reference_model};
pub use run::{check_cpu, check_cuda};
pub use team::check_teams;

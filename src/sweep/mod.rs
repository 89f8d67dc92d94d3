//! Searches over settings, as many ordinary runs.

mod file;
mod plan;
mod record;
mod results;
mod search;
mod subjects;
mod sweeper;

pub use file::{SweepRequest, preset_names};
pub use plan::Plan;
pub use record::{Outcome, Record, Stage, Sweep, Trial};

pub use search::{Point, describe};
pub use subjects::Subjects;
pub use sweeper::{Sweeper, Trainer};

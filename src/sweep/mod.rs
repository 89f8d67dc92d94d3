//! Searches over settings, as many ordinary runs.

mod contrast;
mod file;
mod plan;
mod record;
mod results;
mod search;
mod subjects;
mod sweeper;

pub use contrast::contrast;
pub use file::{SweepRequest, preset_names};
pub use plan::Plan;
pub use record::{Stage, Sweep, SweepRecord, Trial, TrialOutcome};
pub use search::{Assignment, describe};
pub use subjects::Subjects;
pub use sweeper::Sweeper;

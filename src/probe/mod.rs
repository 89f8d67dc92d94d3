//! Questions to a model, answered in plain data.

mod fill;
mod inspect;
mod tag;
mod target;

pub use fill::{Candidate, FilledMask, Filling, fill};
pub use inspect::{Inspection, inspect};
pub use tag::{Entity, tag};
pub use target::{Answer, Prober};

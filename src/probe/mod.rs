//! Questions to a model, answered in plain data.

mod beam;
mod classify;
mod fill;
mod inspect;
mod tag;
mod target;

pub use classify::{Classification, Topic, classify};
pub use fill::{Candidate, FilledMask, Filling, Joint, fill};
pub use inspect::{Inspection, inspect};
pub use tag::{Entity, tag};
pub use target::{Answer, Prober};

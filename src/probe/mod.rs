//! Questions to a model, answered in plain data.

mod beam;
mod classify;
mod fill;
mod inspect;
mod inspector;
mod oddities;
mod review;
mod tag;
mod target;
mod terms;
mod truth;

pub use classify::{Classification, Topic, classify};
pub use fill::{Candidate, FilledMask, Filling, Joint, fill};
pub use inspect::{Inspection, inspect};
pub use inspector::{Found, Inspected, Inspector};
pub use oddities::{Oddity, is_invisible, oddities};
pub use review::{Fault, Marked, Mistake, Review, review};
pub use tag::{Entity, tag};
pub use target::{Filled, Labels, Prober, Subject, answer_pinned};
pub use terms::{Cuts, Terms};
pub use truth::{Hidden, Rank};

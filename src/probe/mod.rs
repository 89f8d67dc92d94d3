//! The workbench's questions to tokenizers and to models that may still be training, answered in plain data.

mod inspect;
mod inspector;
mod oddities;
mod prober;
mod terms;

pub use inspect::Inspection;
pub use inspector::{Found, Inspected, Inspector};
pub use oddities::{Oddity, is_unprintable, oddities};
pub use prober::{Filled, Prober, Subject};
pub use terms::{Cuts, TermList};

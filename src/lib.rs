//! A terminal workbench for Greek legal language models. [`Lab`] is the interface under its command line, its
//! workbench and its Python module; `docs/architecture.md` maps the rest.
//!
//! ```
//! let mut starter = nomolab::Lab::new("sessions").filler(None, nomolab::Placement::CPU, &|_| ())?;
//! assert_eq!(starter.fill("Με απόφαση του <mask> Οικονομικών", 1)?.text, "Με απόφαση του Υπουργού Οικονομικών");
//! # anyhow::Ok(())
//! ```

mod bench;
mod citation;
mod cli;
mod data;
mod display;
mod greek;
mod lab;
mod metrics;
mod model;
mod ops;
mod probe;
#[cfg(feature = "python")]
mod python;
mod ranks;
mod report;
mod run;
mod settings;
mod sweep;
mod task;
mod text;
mod train;
mod tui;
mod word2vec;

// These hold the private numeric code against references.
#[cfg(test)]
#[path = "../tests/numerics/mod.rs"]
mod numerics;

pub use citation::{Citation, cite};
pub use cli::main;
pub use data::splits::Split;
pub use lab::{EvalRequest, Lab, RunRequest};
pub use metrics::Evaluation;
pub use model::{Bits, Placement};
pub use run::{Run, Status, Summary, Worker};
pub use settings::{Overrides, TaskKind};
pub use task::ner::{Entity, Tagger};
pub use task::pretrain::{Candidate, Filler, Filling};
pub use task::topics::{Classification, Classifier};

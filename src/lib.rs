//! A terminal workbench for Greek legal language models. `docs/architecture.md` maps the modules.

pub mod bench;
pub mod cli;
pub mod data;
pub mod greek;
pub mod metrics;
pub mod model;
pub mod ops;
pub mod probe;
pub mod report;
pub mod run;
pub mod settings;
pub mod sweep;
pub mod task;
pub mod text;
pub mod train;
pub mod tui;
pub mod word2vec;

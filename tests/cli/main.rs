//! Drives the real binary, as users do.

mod bag;
mod bigru;
mod checkpoints;
mod cluster;
mod data;
mod data_fetch;
mod distillation;
#[cfg(not(feature = "cuda"))]
mod doctor;
mod documents;
mod export;
mod formats;
mod hub;
mod input;
pub mod lab;
mod labels;
mod modernbert;
mod ner;
mod output;
mod parquet_files;
mod pretraining;
mod questions;
mod report;
mod runs;
mod server;
mod splits;
mod sweep;
mod topics;
mod vectors;
mod workbench;
mod workbench_questions;
mod workbench_terminal;

//! Tables, figures and exports from runs.

pub mod comparison;
mod contest;
pub mod contrast;
mod curves;
pub mod document;
pub mod export;
pub mod figure;
pub mod findings;
pub mod measures;
pub mod series;
pub mod sheet;
pub mod spread;
pub mod table;
mod tensorboard;

//! Tables and figures from runs.

pub mod series;
pub mod table;
pub mod words;

//! Tables and figures from runs.

pub mod table;
pub mod words;

//! The splits module.

//! The entities module.

//! The corpus module.

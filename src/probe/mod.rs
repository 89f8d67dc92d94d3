//! The probe module.

//! Users' files, as typed records.

pub mod corpus;
pub mod entities;
pub mod hub;
pub mod source;
pub mod splits;
pub mod tensors;

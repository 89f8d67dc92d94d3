//! Users' files, as typed records.

pub mod atomic;
pub mod corpus;
pub mod documents;
pub mod entities;
pub mod hub;
pub mod source;
pub mod splits;
pub mod tensors;

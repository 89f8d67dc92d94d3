//! Users' files, as typed records.

pub mod atomic;
pub mod corpus;
pub mod documents;
pub mod entities;
#[cfg(test)]
mod fixtures;
pub mod hub;
pub mod limits;
pub mod records;
pub mod source;
pub mod splits;
pub mod tensors;
pub mod topics;

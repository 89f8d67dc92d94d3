//! Users' files, as typed records.

mod archive;
pub mod atomic;
pub mod convert;
pub mod corpus;
pub mod corpus_split;
pub mod corrections;
pub mod curate;
#[cfg(test)]
mod damaged;
pub mod dataset;
pub mod documents;
mod download;
pub mod entities;
mod faults;
#[cfg(test)]
pub(crate) mod fixtures;
pub mod hub;
pub mod kind;
pub mod labelling;
pub mod limits;
pub mod lines;
pub mod lock;
pub mod output;
pub mod recorded;
pub mod records;
pub mod selection;
pub mod source;
mod spelling;
pub mod splits;
pub mod stats;
pub mod store;
pub mod tensors;
pub mod topics;
pub mod vectors;
mod waiting;

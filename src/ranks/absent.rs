//! What stands for MPI in a build without the `mpi` feature.

use std::sync::mpsc::Receiver;

use anyhow::Result;

use super::{Message, Summands};

/// There is never one.
pub enum Link {}

impl Link {
    pub fn open() -> Result<Option<(Self, usize, usize)>> {
        Ok(None)
    }

    pub(super) fn gather(&self, _: Message) -> Receiver<Vec<Message>> {
        match *self {}
    }

    pub fn sum(&self, _: Summands) -> Receiver<Summands> {
        match *self {}
    }

    pub fn close(&self) -> Receiver<()> {
        match *self {}
    }

    pub fn wait<T>(&self, _: Receiver<T>) -> Option<T> {
        match *self {}
    }
}

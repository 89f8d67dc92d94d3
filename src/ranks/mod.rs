//! The processes that `mpirun` or `srun` started to train one run together, and what they tell each other.
//!
//! Every rank makes the same exchanges in the same order. One that can't go on calls [`Ranks::part`], which makes
//! the others' next exchange fail, so that they come there too.

mod launch;
#[cfg_attr(not(feature = "mpi"), path = "absent.rs")]
mod link;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use anyhow::{Result, anyhow};
use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use launch::{allowed_threads, join, this_machine};
use link::Link;

/// The error that carries a request to stop up through whatever was under way.
#[derive(Debug, thiserror::Error)]
#[error("stopped")]
pub struct Stop;

/// Values to be summed over the ranks, and room for the sums.
#[derive(Default)]
pub struct Summands {
    pub own: Vec<f32>,
    pub sums: Vec<f32>,
}

/// What a rank gives to an exchange.
struct Message {
    /// Then the bytes say why it failed, if it did.
    has_parted: bool,
    bytes: Vec<u8>,
}

pub struct Ranks {
    /// This process's, from 0. The first owns the run's folder.
    pub rank: usize,
    pub count: usize,
    /// Each rank's machine; none for a process that is alone.
    pub machines: Vec<String>,
    link: Option<Link>,
    /// Nanoseconds.
    waited: AtomicU64,
}

pub static ALONE: Ranks = Ranks { rank: 0, count: 1, machines: Vec::new(), link: None, waited: AtomicU64::new(0) };
static JOINED: OnceLock<Ranks> = OnceLock::new();

pub fn world() -> &'static Ranks {
    JOINED.get().unwrap_or(&ALONE)
}

/// Runs `work`, and makes an error of its panic.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("a fault in nomolab: {}", message.unwrap_or("it panicked")))
    })
}

/// For a fault that leaves the ranks out of step. The others end when they miss this one.
fn abandon(reason: &str) -> ! {
    eprintln!("error: rank {}: {reason}; the run can be resumed from its last checkpoint", world().rank);
    signal_hook::low_level::exit(1)
}

impl Ranks {
    pub fn are_several(&self) -> bool {
        self.count > 1
    }

    /// This process's place among those on its machine.
    #[cfg(feature = "cuda")]
    pub fn local(&self) -> usize {
        self.machines[..self.rank].iter().filter(|&machine| *machine == self.machines[self.rank]).count()
    }

    fn exchange(&self, own: Message) -> Vec<Message> {
        match &self.link {
            Some(link) => self.wait(link.gather(own)),
            None => vec![own],
        }
    }

    /// Every rank's values, in the order of the ranks.
    pub fn gather_slices<T: Pod>(&self, own: &[T]) -> Result<Vec<Vec<T>>> {
        let all = self.exchange(Message { has_parted: false, bytes: bytemuck::cast_slice(own).to_vec() });
        let parted = || all.iter().enumerate().filter(|(_, message)| message.has_parted);
        match parted().find(|(_, message)| !message.bytes.is_empty()) {
            Some((rank, failed)) => Err(anyhow!("rank {rank} failed: {}", String::from_utf8_lossy(&failed.bytes))),
            None if parted().next().is_some() => Err(Stop.into()),
            None => Ok(all.iter().map(|message| bytemuck::pod_collect_to_vec(&message.bytes)).collect()),
        }
    }

    pub fn gather<T: Serialize + DeserializeOwned>(&self, own: &T) -> Result<Vec<T>> {
        let all = self.gather_slices(&serde_json::to_vec(own)?)?;
        all.iter().map(|json| Ok(serde_json::from_slice(json)?)).collect()
    }

    /// Returns once all ranks have come here.
    pub fn part<T>(&self, outcome: &Result<T>) {
        let failure = outcome.as_ref().err().filter(|error| !error.is::<Stop>());
        let bytes = failure.map(|error| format!("{error:#}").into_bytes()).unwrap_or_default();
        while !self.exchange(Message { has_parted: true, bytes: bytes.clone() }).iter().all(|it| it.has_parted) {}
    }

    /// Begins a sum, which goes on beside this thread's work.
    pub fn sum(&self, summands: Summands) -> Receiver<Summands> {
        self.link.as_ref().expect("only several ranks sum").sum(summands)
    }

    pub fn wait<T>(&self, answer: Receiver<T>) -> T {
        let started = Instant::now();
        let answer = self.link.as_ref().and_then(|link| link.wait(answer)).unwrap_or_else(|| abandon("MPI failed"));
        self.waited.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        answer
    }

    /// The seconds spent waiting for other ranks since the last call.
    pub fn take_waited(&self) -> f64 {
        self.waited.swap(0, Ordering::Relaxed) as f64 / 1e9
    }

    /// Does work of which the others would wait for the rest, so that a failure must end the process.
    pub fn in_lockstep<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.are_several() {
            return work();
        }
        caught(work).inspect_err(|error| abandon(&format!("{error:#}")))
    }

    /// A rank for each piece of work, such that their totals are close. The costliest pieces are given out first.
    pub fn share_out(&self, costs: &[usize]) -> Vec<usize> {
        let (mut totals, mut owners) = (vec![0; self.count], vec![0; costs.len()]);
        let mut order = Vec::from_iter(0..costs.len());
        order.sort_by_key(|&piece| std::cmp::Reverse(costs[piece]));
        for piece in order {
            owners[piece] = (0..self.count).min_by_key(|&rank| totals[rank]).unwrap_or(0);
            totals[owners[piece]] += costs[piece];
        }
        owners
    }

    /// Ends MPI. All ranks must call it, and make no exchange afterwards.
    pub fn leave(&self) {
        self.link.iter().for_each(|link| self.wait(link.close()));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::data::fixtures::seeded(256))]
        #[test]
        fn shares_differ_by_no_more_than_the_fuller_one_s_least_piece(
            costs in prop::collection::vec(1..500usize, 1..60),
            count in 1..9usize,
        ) {
            let owners = Ranks { rank: 0, count, machines: Vec::new(), link: None, waited: 0.into() }.share_out(&costs);
            let share = |rank| costs.iter().zip(&owners).filter(move |it| *it.1 == rank).map(|it| *it.0);
            let least: usize = (0..count).map(|rank| share(rank).sum()).min().unwrap();
            for rank in 0..count {
                prop_assert!(share(rank).sum::<usize>() <= least + share(rank).min().unwrap_or(0));
            }
        }
    }
}

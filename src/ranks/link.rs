//! The one thread that calls MPI. It works through its jobs in order, and watches that the other ranks are alive.
//!
//! MPI's own waiting would keep a core busy, so requests are polled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use mpi::datatype::PartitionMut;
use mpi::request::{self, Request, Scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use super::{Message, Summands, abandon};

const BEAT: Duration = Duration::from_secs(1);
/// A rank is given up after so many beats. Counting beats, not time, lets a scheduler suspend the whole job.
const SILENT_BEATS: u32 = 40;
/// How long to poll without a pause for what training waits for.
const EAGER: Duration = Duration::from_millis(50);

enum Job {
    Gather(Message, Sender<Vec<Message>>),
    Sum(Summands, Sender<Summands>),
    Close(Sender<()>),
}

pub struct Link {
    jobs: Sender<Job>,
    is_awaited: Arc<AtomicBool>,
}

impl Link {
    /// With this process's rank, and the number of ranks.
    pub fn open() -> Result<Option<(Self, usize, usize)>> {
        // Over TCP, Open MPI asks leave for a larger message, and the answer queues behind the data that goes the other
        // way. That halves a link's speed.
        for name in ["OMPI_MCA_btl_tcp_eager_limit", "OMPI_MCA_btl_tcp_max_send_size"] {
            if std::env::var_os(name).is_none() {
                // SAFETY: ranks join before the process starts any thread.
                unsafe { std::env::set_var(name, "4200000") };
            }
        }
        let ((jobs, queue), (opened, place)) = (mpsc::channel(), mpsc::channel());
        let link = Self { jobs, is_awaited: Arc::default() };
        let is_awaited = link.is_awaited.clone();
        thread::Builder::new().name("mpi".into()).spawn(move || {
            let Some((universe, _)) = mpi::initialize_with_threading(mpi::Threading::Funneled) else { return };
            let world = universe.world();
            opened.send((world.rank() as usize, world.size() as usize)).ok();
            let closed = Poller::new(&world, is_awaited).serve(&world, &queue);
            drop(universe);
            closed.map(|closed| closed.send(()));
        })?;
        let (rank, count) = place.recv().context("MPI did not start")?;
        Ok(Some((link, rank, count)))
    }

    fn ask<T>(&self, job: impl FnOnce(Sender<T>) -> Job) -> Receiver<T> {
        let (sender, answer) = mpsc::channel();
        // If the thread is gone, waiting for the answer shows it.
        self.jobs.send(job(sender)).ok();
        answer
    }

    pub(super) fn gather(&self, own: Message) -> Receiver<Vec<Message>> {
        self.ask(|answer| Job::Gather(own, answer))
    }

    pub fn sum(&self, summands: Summands) -> Receiver<Summands> {
        self.ask(|answer| Job::Sum(summands, answer))
    }

    pub fn close(&self) -> Receiver<()> {
        self.ask(Job::Close)
    }

    pub fn wait<T>(&self, answer: Receiver<T>) -> Option<T> {
        self.is_awaited.store(true, Ordering::Relaxed);
        let answer = answer.recv().ok();
        self.is_awaited.store(false, Ordering::Relaxed);
        answer
    }
}

/// A heartbeat is a barrier on a communicator of its own.
struct Poller {
    is_awaited: Arc<AtomicBool>,
    hearts: SimpleCommunicator,
    beat: Option<Request<'static, ()>>,
    beats: u64,
    silent_beats: u32,
    checked: Instant,
}

impl Poller {
    fn new(world: &SimpleCommunicator, is_awaited: Arc<AtomicBool>) -> Self {
        Self { is_awaited, hearts: world.duplicate(), beat: None, beats: 0, silent_beats: 0, checked: Instant::now() }
    }

    fn listen(&mut self) {
        self.beat = self.beat.take().and_then(|beat| beat.test().err());
        if self.checked.elapsed() < BEAT {
            return;
        }
        self.checked = Instant::now();
        if self.beat.is_none() {
            (self.beat, self.beats, self.silent_beats) = (Some(self.hearts.immediate_barrier()), self.beats + 1, 0);
        }
        self.silent_beats += 1;
        if self.silent_beats > SILENT_BEATS {
            abandon(&format!("another rank has not answered for {SILENT_BEATS} s"));
        }
    }

    fn complete<'a, D: ?Sized>(&mut self, mut request: Request<'a, D, impl Scope<'a>>) {
        let mut awaited = None;
        while let Err(unfinished) = request.test() {
            request = unfinished;
            self.listen();
            match self.is_awaited.load(Ordering::Relaxed).then(|| awaited.get_or_insert_with(Instant::now).elapsed()) {
                Some(waited) if waited < EAGER => thread::yield_now(),
                waited => thread::sleep(Duration::from_micros(if waited > Some(BEAT) { 5000 } else { 500 })),
            }
        }
    }

    fn gather_numbers<const N: usize>(&mut self, world: &SimpleCommunicator, own: [u64; N]) -> Vec<[u64; N]> {
        let mut all = vec![[0; N]; world.size() as usize];
        request::scope(|scope| self.complete(world.immediate_all_gather_into(scope, &own[..], all.as_flattened_mut())));
        all
    }

    fn gather(&mut self, world: &SimpleCommunicator, own: &Message) -> Vec<Message> {
        let headers = self.gather_numbers(world, [own.has_parted.into(), own.bytes.len() as u64]);
        let total: u64 = headers.iter().map(|[_, size]| size).sum();
        if i32::try_from(total).is_err() {
            abandon("MPI cannot gather more than 2 GB at once");
        }
        let sizes = Vec::from_iter(headers.iter().map(|&[_, size]| size as i32));
        let starts = Vec::from_iter(sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size))));
        let mut bytes = vec![0u8; total as usize];
        if total > 0 {
            let mut parts = PartitionMut::new(&mut bytes[..], &sizes[..], &starts[..]);
            request::scope(|scope| {
                self.complete(world.immediate_all_gather_varcount_into(scope, &own.bytes[..], &mut parts));
            });
        }
        let message = |(&[has_parted, size], start): (&[u64; 2], i32)| Message {
            has_parted: has_parted != 0,
            bytes: bytes[start as usize..][..size as usize].to_vec(),
        };
        headers.iter().zip(starts).map(message).collect()
    }

    /// Each rank adds up one shard, in the order of the ranks. That uses every link both ways, which Open MPI's own
    /// nonblocking sum does not.
    fn sum(&mut self, world: &SimpleCommunicator, Summands { mut own, mut sums }: Summands) -> Summands {
        let (count, ranks) = (own.len(), world.size() as usize);
        let shard = count.div_ceil(ranks);
        [&mut own, &mut sums].into_iter().for_each(|values| values.resize(shard * ranks, 0.0));
        request::scope(|scope| self.complete(world.immediate_all_to_all_into(scope, &own[..], &mut sums[..])));
        let (total, others) = sums.split_at_mut(shard);
        for other in others.chunks(shard) {
            total.iter_mut().zip(other).for_each(|(total, value)| *total += value);
        }
        request::scope(|scope| self.complete(world.immediate_all_gather_into(scope, &total[..], &mut own[..])));
        own.truncate(count);
        Summands { own: sums, sums: own }
    }

    /// Returns who asked it to close.
    fn serve(mut self, world: &SimpleCommunicator, queue: &Receiver<Job>) -> Option<Sender<()>> {
        // Nobody waits for the sums of a step that was given up.
        loop {
            self.listen();
            match queue.recv_timeout(BEAT / 10) {
                Ok(Job::Gather(own, answer)) => drop(answer.send(self.gather(world, &own))),
                Ok(Job::Sum(summands, answer)) => drop(answer.send(self.sum(world, summands))),
                Ok(Job::Close(answer)) => {
                    // MPI wants every barrier completed, so all stop beating and make up for those that they lack.
                    self.checked = Instant::now() + Duration::from_secs(3600);
                    let most = self.gather_numbers(world, [self.beats]).into_iter().flatten().max().unwrap_or(0);
                    let lacking = (self.beats..most).map(|_| self.hearts.immediate_barrier());
                    self.beat.take().into_iter().chain(lacking).for_each(Request::wait_without_status);
                    return Some(answer);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
    }
}

//! One pass over a corpus on all cores, in bounded memory.

use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::{Result, anyhow};
use rayon::prelude::*;

use super::Progress;
use crate::data::corpus::{Block, Corpus};

const BLOCKS_PER_WORKER: usize = 8;
/// Each worker keeps its own words, and the one thread that reads cannot feed more than this.
const MOST_WORKERS: usize = 8;

/// Runs `work` on every block with one of the workers that `new_worker` makes, and gives the results to `take` in the
/// order of the corpus. Returns the workers.
pub fn process<Worker: Send, Output: Send>(
    corpus: &Corpus,
    progress: Progress,
    new_worker: impl Fn() -> Worker,
    work: impl Fn(&mut Worker, &Block) -> Result<Output> + Sync,
    mut take: impl FnMut(Output) -> Result<()>,
) -> Result<Vec<Worker>> {
    let mut workers: Vec<Worker> = (0..rayon::current_num_threads().min(MOST_WORKERS)).map(|_| new_worker()).collect();
    let (batch_size, total) = (BLOCKS_PER_WORKER * workers.len(), corpus.bytes());
    progress(0, total)?;
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(batch_size);
        let reader = scope.spawn(move || corpus.read(|block| sender.send(block).map_err(|_| anyhow!("cancelled"))));
        loop {
            let batch: Vec<Block> = receiver.iter().take(batch_size).collect();
            let Some(bytes_read) = batch.last().map(|block| block.bytes_read) else { break };
            let mut outputs: Vec<Option<Output>> = batch.iter().map(|_| None).collect();
            let queue = Mutex::new(batch.into_iter().zip(&mut outputs));
            let next = || queue.lock().expect("taking a block cannot panic").next();
            workers.par_iter_mut().try_for_each(|worker| -> Result<()> {
                while let Some((block, output)) = next() {
                    *output = Some(work(worker, &block)?);
                }
                Ok(())
            })?;
            drop(queue);
            outputs.into_iter().flatten().try_for_each(&mut take)?;
            progress(bytes_read, total)?;
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    Ok(workers)
}

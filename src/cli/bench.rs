//! The `bench` command.

use anyhow::Result;
use serde_json::json;

use super::{Cli, output};
use crate::Placement;
use crate::bench::{self, Benchmark, Timing, USUAL_JOBS, Work};
use crate::display::grouped;
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::settings::{EncoderKind, Optimizer, Size};

#[derive(clap::Args)]
pub struct Bench {
    /// One kind of work to time [default: the usual four jobs]
    pub work: Option<Work>,
    #[arg(long, default_value_t = EncoderKind::Roberta, value_name = "KIND")]
    pub architecture: EncoderKind,
    #[arg(long, default_value_t = Optimizer::Adamw, value_name = "KIND")]
    pub optimizer: Optimizer,
    #[arg(long, default_value_t = Size::Small, requires = "work")]
    pub size: Size,
    /// Sequences in a step
    #[arg(long, default_value_t = 1, requires = "work", value_name = "N")]
    pub batch: usize,
    /// Tokens in a sequence
    #[arg(long, default_value_t = 128, requires = "work", value_name = "N")]
    pub seq_len: usize,
    /// Steps to time
    #[arg(long, default_value_t = 20, requires = "work", value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub steps: u16,
    #[command(flatten)]
    pub placement: Placement,
}

fn title(job: &Benchmark) -> String {
    format!("{:?} {}, {} x {}", job.work, job.size, job.batch, job.seq_len).to_lowercase()
}

impl Cli {
    pub(super) fn bench(&self, bench: &Bench) -> Result<()> {
        let &Bench { work, architecture, optimizer, size, batch, seq_len, steps, placement } = bench;
        let jobs = work.map_or(USUAL_JOBS.to_vec(), |work| vec![(work, size, batch, seq_len, steps.into())]);
        let job = |(work, size, batch, seq_len, steps)| Benchmark {
            work,
            architecture,
            optimizer,
            size,
            batch,
            seq_len,
            steps,
        };
        let jobs = Vec::from_iter(jobs.into_iter().map(job));
        let (device, limit) = bench::product_limit(placement)?;
        let time = |job: &Benchmark| {
            output::note(&format!("timing: {}", title(job)));
            job.time(placement)
        };
        let timings = jobs.iter().map(time).collect::<Result<Vec<_>>>()?;
        self.format.print(&json!({ "device": device, "product_gflops": limit, "jobs": timings }), || {
            let row = |timing: &Timing| {
                let share = format!("{:.0}%", 100.0 * timing.gflops / limit);
                let milliseconds = format!("{:.1}", timing.milliseconds);
                [title(&timing.job), milliseconds, grouped(timing.tokens_per_second as u64), share]
            };
            let columns = [("work", Left), ("ms a step", Right), ("tokens/s", Right), ("of the limit", Right)];
            format!("{device}; matrix-product limit {limit:.0} GFLOP/s\n{}", table(columns, timings.iter().map(row)))
        })
    }
}

//! The `bench` command.

use anyhow::Result;
use serde_json::json;

use super::arguments::Bench;
use super::{Cli, output};
use crate::bench::{self, Job, Timing, USUAL_JOBS};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::report::words::grouped;

fn title(job: &Job) -> String {
    format!("{:?} {}, {} x {}", job.work, job.size, job.batch, job.seq_len).to_lowercase()
}

impl Cli {
    pub(super) fn bench(&self, &Bench { work, size, batch, seq_len, steps, hardware }: &Bench) -> Result<()> {
        let jobs =
            work.map_or(USUAL_JOBS.to_vec(), |work| vec![Job { work, size, batch, seq_len, steps: steps.into() }]);
        let (device, limit) = bench::product_limit(hardware.into())?;
        let time = |job: &Job| {
            output::note(&format!("timing: {}", title(job)));
            job.time(hardware.into())
        };
        let timings = jobs.iter().map(time).collect::<Result<Vec<_>>>()?;
        self.format.print(&json!({ "device": device, "product_gflops": limit, "jobs": timings }), || {
            let row = |timing: &Timing| {
                let share = format!("{:.0}%", 100.0 * timing.gflops / limit);
                [
                    title(&timing.job),
                    format!("{:.1}", timing.milliseconds),
                    grouped(timing.tokens_per_second as u64),
                    share,
                ]
            };
            let columns = [("work", Left), ("ms a step", Right), ("tokens/s", Right), ("of the limit", Right)];
            format!("{device}; matrix-product limit {limit:.0} GFLOP/s\n{}", table(columns, timings.iter().map(row)))
        })
    }
}

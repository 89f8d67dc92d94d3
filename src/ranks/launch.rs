//! What a launcher and a scheduler tell a process through its environment.

use std::env;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{JOINED, Link, Ranks};

/// As Open MPI, MPICH and Slurm name the number of processes that they started.
const COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

fn number(name: &str) -> Option<usize> {
    env::var(name).ok()?.parse().ok().filter(|&number| number > 0)
}

pub fn this_machine() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Place {
    machine: String,
    /// The cores that it may use, as Linux lists them.
    cores: String,
}

/// The threads of each of `sharers` processes that have the same cores. Not every cluster confines a job to the
/// cores that it was given. None where that is all the cores.
pub fn allowed_threads(sharers: usize) -> Option<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let of_job = cores.min(number("SLURM_CPUS_ON_NODE").unwrap_or(cores)) / sharers;
    let of_task = of_job.min(number("SLURM_CPUS_PER_TASK").unwrap_or(cores)).max(1);
    Some(number("RAYON_NUM_THREADS").unwrap_or(of_task)).filter(|&threads| threads != cores)
}

/// Meets the other ranks, if this process was started as one of several. Returns how many share its cores.
pub fn join(note: fn(&str)) -> Result<usize> {
    // In a shell that `srun --pty` opened, Slurm's count is that of the shell's own step.
    let names = &COUNTS[..if env::var_os("SLURM_PTY_PORT").is_some() { 2 } else { 3 }];
    let Some(started @ 2..) = names.iter().find_map(|name| number(name)) else { return Ok(1) };
    let Some((link, rank, count)) = Link::open()? else {
        note(&format!(
            "this build has no MPI, so each of the {started} processes trains by itself; see docs/cluster.md"
        ));
        return Ok(1);
    };
    let ranks = Ranks { rank, count, machines: Vec::new(), link: Some(link), waited: 0.into() };
    ensure!(count == started, "MPI found {count} of the {started} processes; with Slurm, try `srun --mpi=pmix`");
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let cores = status.lines().filter(|line| line.starts_with("Cpus_allowed:")).collect();
    let own = Place { machine: this_machine(), cores };
    let places = ranks.gather(&own)?;
    let machines = places.iter().map(|place| place.machine.clone()).collect();
    let ranks = JOINED.get_or_init(|| Ranks { machines, ..ranks });
    let commands = ranks.gather(&Vec::from_iter(env::args_os().skip(1)))?;
    ensure!(
        commands.iter().all(|command| *command == commands[0]),
        "the ranks were given different commands; start separate runs as separate job steps"
    );
    Ok(places.iter().filter(|&place| *place == own).count())
}

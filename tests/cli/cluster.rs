//! What a scheduler and a cluster's disks do to one process.

use std::process::Command;

use crate::lab::{Lab, TINY, signal, wait_until};
use crate::runs::interrupted;

#[test]
fn the_same_command_starts_resumes_reports_and_extends() {
    let (lab, command) = (Lab::new(), format!("{TINY} --steps 200 --resume"));
    lab.json(&format!("{command} --name whole"));
    for warning in ["USR1", "XCPU"] {
        interrupted(&lab, &command, warning, 5, warning);
        assert_eq!(lab.json(&format!("{command} --name {warning}"))["status"], "finished");
        assert!(lab.last_checkpoint(warning) == lab.last_checkpoint("whole"));
    }
    assert!(lab.run(&format!("{command} --name whole"), 0).1.contains("already finished"));
    lab.refuses(&format!("{command} --name whole --seed 2"), 1, "has seed 1, not 2");
    lab.refuses(&command, 2, "--name");

    assert_eq!(lab.json(&format!("{TINY} --steps 220 --resume --name whole"))["step"], 220);
    assert_eq!(lab.json("resume whole --steps 230")["step"], 230);
    assert!(
        lab.events("whole", "started")
            .iter()
            .map(|start| &start["step"])
            .eq(&[0, 200, 220].map(serde_json::Value::from))
    );
    lab.refuses("resume whole --steps 210", 1, "can only be extended");
    lab.refuses("resume whole --tokens 1M", 1, "not in tokens");
    assert_eq!(lab.json("resume whole")["step"], 230);
}

#[test]
fn threads_follow_the_job_s_allowance() {
    let lab = Lab::new();
    for name in ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"] {
        let mut command = lab.command(&format!("{TINY} --steps 1 --name {name}"));
        assert!(command.env_remove("RAYON_NUM_THREADS").env(name, "1").output().unwrap().status.success());
        assert!(lab.events(name, "started")[0]["device"].as_str().unwrap().starts_with("cpu (1 thread"));
    }
}

#[test]
fn on_a_disk_without_locks_the_heartbeat_tells_live_from_dead() {
    let lab = Lab::new();
    lab.write("flock.c", "#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }");
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", "flock.c", "-o", "flock.so"])
            .current_dir(lab.path(""))
            .status()
            .unwrap()
            .success()
    );
    let command = |line: &str| {
        let mut command = lab.command(line);
        command.env("LD_PRELOAD", lab.path("flock.so")).stdout(std::process::Stdio::piped());
        command
    };
    let says = |line: &str, words: &str| {
        let output = command(line).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap().contains(words)
    };
    let mut worker = command(&format!("{TINY} --steps 1000000 --name run")).spawn().unwrap();
    wait_until("it has begun", || !lab.events("run", "step").is_empty());
    let was_guarded = says("runs", "running") && says("resume run", "already training");
    signal(&worker, "KILL");
    worker.wait().unwrap();
    assert!(was_guarded && says("runs", "dead"));
}

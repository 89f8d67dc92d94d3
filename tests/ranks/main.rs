//! The real binary on several ranks, under Open MPI's `mpirun`.

#[path = "../cli/lab.rs"]
pub mod lab;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lab::{Lab, TINY, wait_until};
use serde_json::Value;

/// The standard error of a job that exits with `status`.
#[track_caller]
fn run(lab: &Lab, ranks: usize, line: &str, status: i32) -> String {
    lab::printed(lab.on_ranks(ranks, line).output().unwrap(), line, status).1
}

/// Starts two ranks, and returns their processes too once they are past `step`.
fn start(lab: &Lab, line: &str, name: &str, step: usize) -> (Child, Vec<String>) {
    let mut command = lab.on_ranks(2, &format!("{line} --name {name}"));
    let launcher = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("it has begun", || lab.events(name, "step").len() > step);
    let children = Command::new("pgrep").args(["-P", &launcher.id().to_string()]).output().unwrap().stdout;
    let mut ranks = Vec::from_iter(String::from_utf8(children).unwrap().lines().map(String::from));
    let heartbeat = String::from_utf8(lab.read(&format!("sessions/{name}/control/heartbeat"))).unwrap();
    ranks.sort_by_key(|process| heartbeat.lines().last() != Some(process));
    (launcher, ranks)
}

fn send(signal: &str, process: &str) {
    assert!(Command::new("kill").args([&format!("-{signal}"), process]).status().unwrap().success());
}

#[test]
fn every_kind_of_network_takes_the_steps_of_one_process() {
    let lab = Lab::new();
    lab.write("topics/train.jsonl", include_str!("../../assets/sample-topics/train.jsonl"));
    lab.write("topics/dev.jsonl", include_str!("../../assets/sample-topics/dev.jsonl"));
    for (name, ranks, line) in [
        ("muon", 2, format!("{TINY} --accumulate 3 --dropout 0.1")),
        ("roberta", 3, format!("{TINY} --architecture roberta --optimizer adamw")),
        // Several buckets, untouched embeddings that decay, and a rank with no sentence.
        ("ner", 3, "train ner ner --batch 2 --weight-decay 5 --lr 1e-4".into()),
        ("topics", 2, "train topics topics --model roberta --windows 2 --batch 5".into()),
        ("bigru", 2, "train topics topics --method bigru-att --units 13 --seq-len 20 --batch 5".into()),
    ] {
        let line = format!("{line} --steps 8 --precision f32");
        lab.json(&format!("{line} --name {name}-alone"));
        run(&lab, ranks, &format!("{line} --name {name}"), 0);
        assert_eq!(lab.events(name, "started")[0]["ranks"].as_array().unwrap().len(), ranks);
        lab.assert_alike(name, &format!("{name}-alone"), 1e-3);
    }
}

#[test]
fn a_signal_to_any_rank_stops_all_and_any_number_of_them_resumes() {
    let (lab, line) = (Lab::new(), format!("{TINY} --steps 900 --lr 1e-4 --precision f32 --resume"));
    run(&lab, 2, &format!("{line} --name whole"), 0);
    for (name, rank, signal, ranks) in [("same", 1, "USR1", 2), ("more", 0, "XCPU", 3)] {
        let (launcher, processes) = start(&lab, &line, name, 20);
        send(signal, &processes[rank]);
        assert_eq!(launcher.wait_with_output().unwrap().status.code(), Some(3));
        run(&lab, ranks, &format!("{line} --name {name}"), 0);
        assert!(lab.events(name, "started")[1]["step"].as_u64() > Some(20));
    }
    assert!(lab.last_checkpoint("same") == lab.last_checkpoint("whole"));
    lab.assert_alike("more", "whole", 1e-3);
    assert!(run(&lab, 2, &format!("{line} --name whole"), 0).contains("already finished"));
}

#[test]
fn ranks_read_equal_numbers_of_tokens_and_pause_together() {
    let lab = Lab::new();
    let (launcher, _) = start(&lab, "train ner ner --steps 100000", "run", 0);
    // A reading covers a second, which on a busy machine may be a single step with a short batch.
    wait_until("the ranks have reported", || lab.events("run", "used").iter().any(|it| it["step"].as_u64() >= Some(8)));
    let readings = lab.events("run", "used");
    let tokens = |rank: usize| readings.iter().map(|it| it["ranks"][rank]["tokens"].as_f64().unwrap()).sum::<f64>();
    assert!((tokens(0) / tokens(1) - 1.0).abs() < 0.05, "{} and {}", tokens(0), tokens(1));
    let step = lab.json("pause run")["step"].as_u64().unwrap();
    lab.run("resume run --detach", 0);
    wait_until("it goes on", || lab.events("run", "step").len() as u64 > step + 1);
    assert_eq!(lab.json("stop run")["status"], "stopped");
    assert_eq!(launcher.wait_with_output().unwrap().status.code(), Some(3));
}

#[test]
fn a_rank_that_dies_or_falls_silent_ends_the_job_with_a_whole_checkpoint() {
    let (lab, line) = (Lab::new(), format!("{TINY} --steps 1000000 --save-every 5"));
    for (signal, message) in [("KILL", "signal 9"), ("STOP", "has not answered")] {
        let ((launcher, processes), started) = (start(&lab, &line, signal, 20), Instant::now());
        send(signal, &processes[1]);
        let output = launcher.wait_with_output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && said.contains(message), "{said}");
        assert!(started.elapsed() < Duration::from_secs(60));
        // The first rank may outlast the launcher that kills it.
        lab.wait_for_release(&format!("sessions/{signal}/control/heartbeat"));
        lab.run(&format!("resume {signal} --detach"), 0);
        wait_until("it goes on", || lab.events(signal, "started").len() == 2);
        lab.json(&format!("stop {signal}"));
        assert!(lab.events(signal, "started")[1]["step"].as_u64() >= Some(20));
        assert!(!lab.events(signal, "note").iter().any(|note| note.as_str().unwrap().contains("damaged")));
    }
}

#[test]
fn a_sweep_goes_on_past_a_trial_that_diverges_and_failures_end_all_ranks() {
    let lab = Lab::new();
    lab.write(
        "s.toml",
        "task = 'pretrain'\n[settings]\nsize = 'tiny'\nvocab-size = 600\nsteps = 20\n[search]\nlr = [1e6, 1e-3]",
    );
    let log = run(&lab, 2, "sweep s.toml corpus.txt --seeds 1", 0);
    assert!(log.contains("diverged") && lab.events("s-repeat-1", "started")[0]["ranks"] != Value::Null, "{log}");
    assert_eq!(run(&lab, 2, "train ner corpus.txt", 1).matches("error:").count(), 1);
    assert!(run(&lab, 2, &format!("{TINY} --detach"), 2).contains("can't --detach"));
}

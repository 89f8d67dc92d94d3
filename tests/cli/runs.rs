//! Nothing is lost: stops, kills, damage and moves.

use std::fs;
use std::time::Duration;

use crate::lab::{Lab, TINY, printed, signal, wait_until};

fn status(lab: &Lab, run: &str) -> String {
    let runs = lab.json("runs");
    let listed = runs["runs"].as_array().unwrap().iter().find(|listed| listed["run"] == run).unwrap();
    listed["status"].as_str().unwrap().to_owned()
}

fn assert_same_result(lab: &Lab, first: &str, second: &str) {
    assert!(lab.last_checkpoint(first) == lab.last_checkpoint(second), "the final weights differ");
    let model = |run| lab.read(&format!("sessions/{run}/model/model.safetensors"));
    assert!(model(first) == model(second), "the best models differ");
}

/// Starts `command` as run `name`, and stops it by a signal once it is past `step`. A run that finishes before the
/// signal reaches it is begun again.
pub fn interrupted(lab: &Lab, command: &str, name: &str, step: usize, signal_name: &str) {
    for _ in 0..5 {
        let process = lab.spawn(&format!("{command} --name {name}"));
        wait_until("it has begun", || lab.events(name, "step").len() > step);
        signal(&process, signal_name);
        let output = process.wait_with_output().unwrap();
        if !output.status.success() {
            assert!(!printed(output, command, 3).1.contains('\x1b'));
            return assert_eq!(status(lab, name), "stopped");
        }
        fs::remove_dir_all(lab.path(format!("sessions/{name}"))).unwrap();
    }
    panic!("{signal_name} does not stop nomolab {command}");
}

#[test]
fn a_run_stopped_past_its_first_epoch_resumes_bit_for_bit() {
    let lab = Lab::new();
    for (task, command, signal) in
        [("a", format!("{TINY} --steps 200"), "TERM"), ("b", "train ner ner --model a-whole --epochs 4".into(), "INT")]
    {
        lab.json(&format!("{command} --name {task}-whole"));
        let epoch = lab.events(&format!("{task}-whole"), "started")[0]["steps_per_epoch"].as_u64().unwrap();
        interrupted(&lab, &command, task, epoch as usize + 2, signal);
        assert_eq!(lab.json(&format!("resume {task}"))["status"], "finished");
        assert_same_result(&lab, task, &format!("{task}-whole"));
    }
}

/// `NOMOLAB_TEST_KILLS=200` runs the long form.
#[test]
fn kills_at_any_moment_change_no_bit() {
    let kills = std::env::var("NOMOLAB_TEST_KILLS").map_or(15, |kills| kills.parse().unwrap());
    let (lab, command) = (Lab::new(), format!("{TINY} --steps 150 --save-every 2 --eval-every 7"));
    lab.json(&format!("{command} --name whole"));
    let mut killed = 0;
    for run in (0..).map(|number| format!("run{number}")) {
        let mut process = lab.spawn(&format!("{command} --name {run}"));
        for attempt in 1.. {
            wait_until("a worker has the run", || lab.events(&run, "opened").len() >= attempt);
            std::thread::sleep(Duration::from_micros(crate::lab::below(80_000, 1000 * killed + attempt) as u64));
            process.kill().unwrap();
            process.wait().unwrap();
            match status(&lab, &run).as_str() {
                "finished" => break,
                status => assert_eq!(status, "dead"),
            }
            killed += 1;
            if killed >= kills {
                lab.json(&format!("resume {run}"));
                break;
            }
            process = lab.spawn(&format!("resume {run}"));
        }
        assert_same_result(&lab, &run, "whole");
        assert!(lab.list(&format!("sessions/{run}/checkpoints")).iter().all(|name| name.ends_with("safetensors")));
        if killed >= kills {
            return;
        }
    }
}

#[test]
fn a_damaged_checkpoint_and_a_torn_journal_lose_nothing() {
    let (lab, command) = (Lab::new(), format!("{TINY} --steps 200 --save-every 10"));
    lab.json(&format!("{command} --name whole"));
    interrupted(&lab, &command, "a", 25, "TERM");
    let mut newest = lab.last_checkpoint("a");
    let middle = newest.len() / 2;
    newest[middle] ^= 1;
    lab.write(&format!("sessions/a/checkpoints/{}", lab.list("sessions/a/checkpoints").last().unwrap()), newest);
    lab.write("sessions/a/events.jsonl", [lab.read("sessions/a/events.jsonl"), br#"{"step":{"st"#.to_vec()].concat());
    assert_eq!(status(&lab, "a"), "stopped");

    assert!(lab.run("resume a", 0).1.contains("damaged checkpoint"));
    assert_same_result(&lab, "a", "whole");
    let journal = String::from_utf8(lab.read("sessions/a/events.jsonl")).unwrap();
    assert!(journal.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
}

#[test]
fn a_disk_that_takes_no_more_leaves_the_last_good_state() {
    let (lab, command) = (Lab::new(), format!("{TINY} --steps 200 --save-every 10"));
    lab.json(&format!("{command} --name whole"));
    interrupted(&lab, &command, "a", 25, "TERM");
    let before = lab.list("sessions/a/checkpoints");
    // A limit on the size of files fails a write as a full disk does, and needs no root.
    let script = format!(" ulimit -f 800; exec '{}' resume a", crate::lab::BINARY);
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", &script]).current_dir(lab.path("")).env_remove("NOMOLAB_SESSIONS").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains("cannot write"), "{message}");
    assert_eq!((status(&lab, "a").as_str(), lab.list("sessions/a/checkpoints")), ("failed", before));
    lab.json("resume a");
    assert_same_result(&lab, "a", "whole");
}

#[test]
fn changed_data_is_noticed_and_a_moved_run_still_works() {
    let (lab, command) = (Lab::new(), format!("{TINY} --steps 200"));
    lab.json(&format!("{command} --name whole"));
    interrupted(&lab, &command, "a", 5, "TERM");
    let corpus = lab.read("corpus.txt");
    lab.write("corpus.txt", [&corpus[..], " και άλλα".as_bytes()].concat());
    lab.refuses("resume a", 1, "has changed");
    lab.write("corpus.txt", corpus);

    fs::rename(lab.path("sessions/a"), lab.path("αλλού και πέρα")).unwrap();
    assert_eq!(lab.json("resume 'αλλού και πέρα'")["status"], "finished");
    fs::rename(lab.path("αλλού και πέρα"), lab.path("sessions/b")).unwrap();
    assert_same_result(&lab, "b", "whole");
}

#[test]
fn a_name_in_use_and_a_newer_format_are_refused() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 2 --name first"));
    let before = lab.last_checkpoint("first");
    lab.refuses(&format!("{TINY} --steps 3 --name first"), 1, "exists");
    assert!(lab.last_checkpoint("first") == before);
    lab.refuses("resume frist", 1, "the nearest is `first`");

    for (file, from, to, command) in [
        ("config.toml", "format = 2", "format = 99", "attach first"),
        ("model/config.json", "\"format\": 2", "\"format\": 99", "eval corpus.txt --model sessions/first/model"),
    ] {
        let file = format!("sessions/first/{file}");
        lab.write(&file, String::from_utf8(lab.read(&file)).unwrap().replace(from, to));
        lab.refuses(command, 1, "format 99");
    }
}

#[test]
fn a_detached_run_is_paused_resumed_and_stopped() {
    let lab = Lab::new();
    assert_eq!(lab.json(&format!("{TINY} --steps 60000 --name a --detach"))["status"], "running");
    wait_until("it has begun", || !lab.events("a", "step").is_empty());
    lab.refuses("resume a", 1, "already training");
    let viewer = lab.spawn("attach a --json");

    let paused = lab.json("pause a");
    assert_eq!(paused["status"], "paused");
    assert_eq!(paused["step"], lab.events("a", "saved").last().unwrap()["step"]);
    lab.json("resume a --detach");
    wait_until("it goes on", || lab.events("a", "step").len() as u64 > paused["step"].as_u64().unwrap());
    let stopped = lab.json("stop a");
    assert_eq!(stopped["status"], "stopped");
    lab.refuses("stop a", 1, "is not training");
    let seen: serde_json::Value = serde_json::from_slice(&viewer.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!((&seen["status"], &seen["step"]), (&stopped["status"], &stopped["step"]));
}

#[test]
fn a_run_without_its_checkpoints_or_its_labels_is_not_started_over() {
    let lab = Lab::new();
    interrupted(&lab, &format!("{TINY} --steps 5000 --eval-every 5"), "a", 10, "TERM");
    let model = lab.read("sessions/a/model/model.safetensors");
    fs::remove_dir_all(lab.path("sessions/a/checkpoints")).unwrap();
    lab.refuses("resume a", 1, "checkpoints are gone");
    assert!(lab.read("sessions/a/model/model.safetensors") == model);

    lab.run("train ner ner --model a --name b --lr 1000", 1);
    lab.write("ner/train.conll", crate::lab::TRAIN.replace("-ORG", "-BODY"));
    lab.refuses("resume b", 1, "the data has changed");
}

#[test]
fn a_run_without_its_journal_goes_on_from_its_checkpoint() {
    let (lab, command) = (Lab::new(), format!("{TINY} --steps 200 --eval-every 10"));
    let whole = lab.json(&format!("{command} --name whole"));
    interrupted(&lab, &command, "a", 25, "TERM");
    for run in ["a", "whole"] {
        fs::remove_file(lab.path(format!("sessions/{run}/events.jsonl"))).unwrap();
        assert_eq!(lab.json(&format!("resume {run}"))["dev"], whole["dev"]);
        assert!(lab.events(run, "started")[0]["step"].as_u64().unwrap() >= 25);
    }
    assert_same_result(&lab, "a", "whole");
}

//! The workbench, through a pseudo-terminal.

use crate::lab::{Lab, TINY, wait_until};
use crate::workbench_terminal::{Terminal, hang_up_at};

const ENDLESS: &str = "--steps 10000000 --name long";

fn status(lab: &Lab) -> String {
    lab.json("runs")["runs"][0]["status"].as_str().unwrap().to_owned()
}

/// Stops the run `long` if a failed test leaves it training in the background.
struct Stopper<'a>(&'a Lab);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.command("stop long").output().ok();
    }
}

#[test]
fn the_demo_brings_all_four_panes_to_life_and_saves_on_quitting() {
    let lab = Lab::new();
    let mut terminal = Terminal::open(&lab.command("demo --epochs 10000"));
    for words in ["learning rate", "tokens/s", "pieces per word", "the parent model, starter", "PERSON", "micro"] {
        terminal.shows(words);
    }
    terminal.press("3NOMOΣ").shows("ΝΟΜΟΣ").press("\x1b[200~ του\r\nέτους\x1b[201~").shows("ΝΟΜΟΣ του ετους");
    terminal.press("\tκαμία").shows("Write <mask> or <word>").resize(80, 24).shows("╯\n");
    terminal.press("\x03").exits(0, "continue it with `nomolab resume demo-1`");
    assert_eq!((status(&lab).as_str(), lab.list("sessions/demo-1/checkpoints").len()), ("stopped", 1));
}

#[test]
fn a_run_outlives_its_viewers_and_obeys_any_of_them() {
    let lab = Lab::new();
    let _stopper = Stopper(&lab);
    hang_up_at(&lab.command(&format!("{TINY} {ENDLESS}")), "tokens/s", || true);
    assert_eq!(status(&lab), "running");

    let [mut first, mut second] = ["attach long", ""].map(|line| Terminal::open(&lab.command(line)));
    first.shows("long at step").shows("nomolab train ner");
    // The keys p and q of a Greek keyboard.
    second.shows("running").press("π");
    first.shows("paused").press("p");
    wait_until("it goes on", || status(&lab) == "running");
    second.shows("running").press(";").shows("Keep training long?").press("\r").exits(0, "`nomolab attach long`");
    first.press("q").shows("Keep training long?").press("s").exits(0, "long: stopped at step");
}

#[test]
fn a_signal_or_a_hang_up_saves_a_run_in_the_same_process() {
    let lab = Lab::new();
    let mut terminal = Terminal::open(&lab.command(&format!("{TINY} {ENDLESS} --in-process")));
    terminal.shows("tokens/s").signal("TERM").exits(3, "long: stopped at step");
    // The mark of a restart comes before the first step, and without a step there is nothing new to save.
    let steps = lab.events("long", "step").len();
    hang_up_at(&lab.command("resume long --in-process"), "↻", || lab.events("long", "step").len() > steps);
    assert_eq!((status(&lab).as_str(), lab.events("long", "saved").len()), ("stopped", 2));
}

#[test]
fn a_killed_run_shows_as_dead_and_resumes_with_one_key() {
    let lab = Lab::new();
    let _stopper = Stopper(&lab);
    let mut worker = lab.spawn(&format!("{TINY} {ENDLESS} --save-every 50"));
    wait_until("it has saved", || !lab.events("long", "saved").is_empty());
    let mut terminal = Terminal::open(&lab.command("attach long"));
    terminal.shows("running");
    worker.kill().and_then(|()| worker.wait()).unwrap();
    terminal.shows("dead").press("p").shows("running").shows("↻ restart");
    terminal.press("s").shows("Stop long?").press("\r").shows("stopped").press("q").exits(0, "nomolab resume long");
}

#[test]
fn a_failure_is_shown_and_becomes_the_exit_status() {
    let lab = Lab::new();
    let mut terminal = Terminal::open(&lab.command(&format!("{TINY} --steps 500 --lr 1000 --in-process")));
    terminal.shows("failed").shows("training diverged").press("q").exits(1, "error: training diverged");
}

#[test]
fn with_no_run_and_no_colour_it_still_answers_and_copies() {
    let lab = Lab::new();
    let mut terminal = Terminal::open(lab.command("").env("NO_COLOR", "1"));
    terminal.shows("No runs yet").shows("the starter model").press("?").shows("Greek keyboard").press("?4\x19");
    terminal.shows("clipboard");
    assert!(terminal.output().contains("\x1b]52;c;") && !terminal.output().contains("38;5;"));
}

//! Starting runs from the workbench, and questioning their models there.

use crate::lab::{Lab, TINY, wait_until};
use crate::workbench_terminal::Terminal;

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const RIGHT: &str = "\x1b[C";

#[test]
fn a_pinned_prompt_is_answered_at_each_evaluation_with_nobody_watching() {
    let lab = Lab::new();
    let mut terminal = Terminal::open(&lab.command(""));
    terminal.shows("the starter model").press("4το <mask> 5 του νόμου\x10").shows("pinned");
    terminal.press("\x03");
    wait_until("the history is saved", || lab.path("sessions/.asked").exists());

    lab.json(&format!("{TINY} --steps 60 --eval-every 20 --name pinned"));
    let answers = lab.events("pinned", "answered");
    assert!(answers.iter().map(|answer| answer["step"].as_u64()).eq([20, 40, 60].map(Some)));
    assert!(String::from_utf8(lab.read("sessions/pinned/model/accents.txt")).unwrap().contains("\nάρθρο\n"));
    let mut terminal = Terminal::open(&lab.command(""));
    terminal.shows("finished").press("4");
    // Nothing on the screen tells when the history has been read.
    wait_until("it is recalled", || terminal.press(UP).screen().contents().contains("› το <mask> 5 του νόμου"));
    terminal.press("\x0e").shows(&format!("the bar is for {}", answers[2]["masks"][0][0][0].as_str().unwrap()));

    std::fs::remove_file(lab.path("sessions/.pinned")).unwrap();
    lab.json(&format!("{TINY} --steps 60 --eval-every 20 --name plain"));
    assert!(lab.last_checkpoint("plain") == lab.last_checkpoint("pinned"), "answering changed the weights");
}

#[test]
fn the_form_starts_a_fine_tuning_whose_mistakes_add_up_to_its_scores() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 20 --name parent"));
    let mut terminal = Terminal::open(&lab.command(""));
    terminal.shows("finished").press("n").shows("New run").press(&format!("{DOWN}nowhere\r")).shows("cannot read");
    terminal.press("\x15ne\t").shows("› ner/").press("\r").shows("ner from parent").shows("finished");

    let best = lab.events("ner-1", "evaluated").into_iter().rfind(|evaluated| evaluated["best"] == true).unwrap();
    let person = &best["dev"]["labels"]["PERSON"];
    let right = (person["recall"].as_f64().unwrap() * person["support"].as_f64().unwrap()).round();
    let screen = terminal.press("2zvv").shows("Columns: predicted").screen().contents();
    let row = screen.lines().find_map(|line| line.split_once("7 PERSON")).unwrap().1;
    assert_eq!(row.split_whitespace().nth(6).unwrap().parse().unwrap_or(0.0), right, "{screen}");
    terminal.press("\r").shows("dev.conll:").shows("predicted  ");
    terminal.press("e").shows("TensorBoard events are in");
    assert!(lab.list("sessions/ner-1/report").contains(&"report.md".to_owned()));
    terminal.press("4\x0e\x0eτου άρθρου 5 του ν. 4412/2016").shows(" LEG-REFS ");
}

#[test]
fn topics_have_a_table_mistakes_and_a_prompt() {
    let lab = Lab::new();
    lab.write("topics/train.jsonl", include_str!("../../assets/sample-topics/train.jsonl"));
    lab.write("topics/dev.jsonl", include_str!("../../assets/sample-topics/dev.jsonl"));
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    lab.json("train topics topics --model parent --steps 5");
    let mut terminal = Terminal::open(&lab.command(""));
    terminal
        .shows("volume micro")
        .shows("subject few-shot")
        .press("2\r")
        .shows("wrong topic")
        .shows("volume · the best");
    terminal.press("l").shows("chapter · the best").press("4\x1a\x0e\x0e").shows("topics-1 at step 5").shows("subject");
}

#[test]
fn a_sweep_started_from_the_form_is_followed_to_its_mean_and_deviation() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    let settings = "[settings]\nmodel = 'parent'\nsteps = 10\n[search]\nlr = [1e-3, 1e-2]";
    lab.write("grid.toml", format!("task = 'ner'\ndata = 'ner'\nseeds = 2\n{settings}"));
    let mut terminal = Terminal::open(&lab.command(""));
    terminal.shows("finished").press(&format!("n{RIGHT}{RIGHT}{DOWN}grid.toml\r"));
    terminal.shows("grid: 4 of 4 runs").shows("mean ± deviation").shows("grid-repeat-2  ✓ finished");
    terminal.press("rsweep").shows("grid  sweep  ✓ finished  4 of 4");
    lab.wait_for_release("sessions/grid/sweep.lock");
}

//! A run is scored on what it held out, whatever has become of its data.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::{Lab, TINY, TRAIN};

const TOPICS: &str = include_str!("../../assets/sample-topics/train.jsonl");

fn rows() -> Vec<Value> {
    let row = |row: Value| json!({"text": row["text"], "label": row["volume"]});
    TOPICS.lines().map(|line| row(serde_json::from_str(line).unwrap())).collect()
}

fn save(lab: &Lab, rows: &[Value]) {
    lab.write("all.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
}

/// The texts that `eval` scores, among `rows`.
fn scored(lab: &Lab, rows: &[Value], flags: &str) -> BTreeSet<String> {
    std::fs::remove_file(lab.path("found.jsonl")).ok();
    lab.json(&format!("eval all.jsonl --model svm --predictions found.jsonl {flags}"));
    let text = |line: &str| {
        let place = serde_json::from_str::<Value>(line).unwrap()["document"].as_str().unwrap().to_owned();
        rows[place.rsplit(' ').next().unwrap().parse::<usize>().unwrap() - 1]["text"].to_string()
    };
    String::from_utf8(lab.read("found.jsonl")).unwrap().lines().map(text).collect()
}

#[test]
fn edits_to_an_unsplit_topics_file_change_no_split() {
    let (lab, mut rows) = (Lab::new(), rows());
    save(&lab, &rows);
    lab.json("train topics all.jsonl --method svm --name svm");
    let (test, scores) = (scored(&lab, &rows, "--split test"), lab.json("eval all.jsonl --model svm --split test"));
    let report = lab.run("report svm --split test", 0).0;
    assert_eq!(test.len(), 30);

    let is_test = |row: &Value| test.contains(&row["text"].to_string());
    let trained = rows.iter().position(|row| !is_test(row)).unwrap();
    rows[trained]["label"] = rows.iter().find(|row| row["label"] != rows[trained]["label"]).unwrap()["label"].clone();
    rows.remove(rows.iter().rposition(|row| !is_test(row)).unwrap());
    rows.insert(0, json!({"text": "Νέο άρθρο.", "label": rows[0]["label"]}));
    rows.reverse();
    save(&lab, &rows);
    assert_eq!(scored(&lab, &rows, "--split test"), test);
    assert_eq!(lab.json("eval all.jsonl --model svm --split test"), scores);

    rows.remove(rows.iter().position(is_test).unwrap());
    save(&lab, &rows);
    let (again, notes) = lab.run("eval all.jsonl --model svm --split test --json", 0);
    assert!(serde_json::from_str::<Value>(&again).unwrap() == scores && notes.contains("run's copy: 1"), "{notes}");
    rows.iter_mut().find(|row| is_test(row)).unwrap()["label"] = json!("ΝΕΑ");
    save(&lab, &rows);
    let notes = lab.run("eval all.jsonl --model svm --split test", 0).1;
    assert!(notes.contains("new labels: 1") && notes.contains("only miss them: \"ΝΕΑ\""), "{notes}");

    lab.json("export svm --out exported");
    lab.refuses("eval all.jsonl --model exported --split test", 1, "names no splits");
    lab.write("lower.jsonl", String::from_utf8(lab.read("all.jsonl")).unwrap().to_lowercase());
    lab.refuses("eval lower.jsonl --model svm --split test", 1, "names no splits");
    std::fs::remove_file(lab.path("all.jsonl")).unwrap();
    assert_eq!(lab.run("report svm --split test", 0).0, report);
}

#[test]
fn an_unsplit_conll_file_is_scored_on_its_held_out_sentences_and_resumes_when_reordered() {
    let lab = Lab::new();
    lab.write("all.conll", TRAIN);
    lab.json(&format!("{TINY} --steps 5 --name parent"));
    let command = "train ner all.conll --model parent --epochs 4";
    let dev = lab.json(&format!("{command} --name whole"))["dev"].clone();
    crate::runs::interrupted(&lab, command, "part", 5, "TERM");
    let mut sentences = Vec::from_iter(TRAIN.trim().split("\n\n").chain(["νέα\tO\nπρόταση\tO"]));
    sentences.reverse();
    lab.write("all.conll", sentences.join("\n\n"));
    assert_eq!(lab.json("eval all.conll --model whole --split dev"), dev);
    assert_eq!(lab.json("eval all.conll --model sessions/whole/model"), dev);
    assert!(lab.json("resume part")["dev"] == dev && dev.get("also_in_train").is_none());
    lab.refuses("eval all.conll --model whole --split test", 1, "names no splits");
    lab.refuses("report whole --split test", 1, "no test split");
}

#[test]
fn training_examples_among_the_scored_are_announced_everywhere() {
    let lab = Lab::new();
    let copies = Vec::from_iter(TRAIN.split("\n\n").take(3)).join("\n\n");
    lab.write("ner/dev.conll", format!("{copies}\n\nστη\tO\nΘήβα\tB-GPE\n"));
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    assert_eq!(lab.json("train ner ner --model parent --steps 1 --name a")["dev"]["also_in_train"], 3);
    assert!(lab.run("eval ner --model a", 0).1.contains("3 of the 4 sentences"));
    assert!(lab.run("report a", 0).0.contains("3 of the dev examples are also in the training data"));
    lab.json("export a --out exported");
    assert!(String::from_utf8(lab.read("exported/README.md")).unwrap().contains("3 of the dev examples"));
    assert_eq!(lab.json("eval ner --model exported")["also_in_train"], 3);

    // What a parent was trained on counts too.
    lab.write("more.conll", "στο\tO\nΆργος\tB-GPE\n");
    assert_eq!(lab.json("train ner more.conll --dev ner/dev.conll --model a --steps 1")["dev"]["also_in_train"], 3);
    assert_eq!(lab.json("eval corpus.txt --model parent")["also_in_train"], 1);
    lab.refuses("eval corpus.txt --model parent --split dev", 1, "names no splits");
}

#[test]
fn data_that_cannot_be_read_leaves_no_run() {
    let lab = Lab::new();
    lab.write("bad.conll", "στη\tO\nΘήβα\n");
    for showing in ["--plain", "--detach"] {
        lab.refuses(&format!("train ner bad.conll --name a {showing}"), 1, "bad.conll, line 2");
        assert_eq!(lab.list("sessions"), [""; 0]);
    }
}

//! Runs that a release stored open, whole, in every later one.

use std::path::Path;

use serde_json::Value;

use crate::lab::{Lab, read_folder};

#[track_caller]
fn assert_alike(found: &Value, stored: &Value) {
    match (found, stored) {
        (Value::Number(a), Value::Number(b)) => {
            assert!((a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-3, "{a} {b}")
        }
        (Value::Object(found), Value::Object(stored)) => {
            stored.iter().for_each(|(key, value)| assert_alike(&found[key], value))
        }
        (Value::Array(found), Value::Array(stored)) if found.len() == stored.len() => {
            found.iter().zip(stored).for_each(|(found, stored)| assert_alike(found, stored));
        }
        _ => assert_eq!(found, stored),
    }
}

pub fn copy_format(lab: &Lab, format: u32) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"));
    read_folder(&fixture).iter().for_each(|(name, bytes)| lab.write(name, bytes));
}

/// A fixture holds a run of each task and kind of model, stopped part way, and what its release printed for each command in turn.
fn answer_and_resume(format: u32, commands: usize) -> (Lab, Value) {
    let lab = Lab::new();
    copy_format(&lab, format);
    let answers: Value = serde_json::from_slice(&lab.read("answers.json")).unwrap();
    assert_eq!(answers.as_object().unwrap().len(), commands);
    for (command, stored) in answers.as_object().unwrap() {
        assert_alike(&lab.json(command), stored);
        if let Some(run) = command.strip_prefix("resume ") {
            assert!(lab.events(run, "started").last().unwrap()["step"].as_u64().unwrap() > 0, "{run} began afresh");
        }
    }
    (lab, answers)
}

#[test]
fn runs_in_format_2_answer_and_resume_as_they_did() {
    answer_and_resume(2, 12);

    // Their splits and answers are their own, whatever becomes of the data.
    let lab = Lab::new();
    copy_format(&lab, 2);
    std::fs::remove_dir_all(lab.path("data")).unwrap();
    let best = |run| {
        let best = lab.events(run, "evaluated").into_iter().rfind(|it| it["best"] == true).unwrap();
        best["dev"]["micro"]["f1"].as_f64().unwrap()
    };
    assert_alike(&lab.json("compare tagger student")["difference"], &(best("tagger") - best("student")).into());
    lab.json("report blend classifier bigru --split test");
}

#[test]
fn runs_in_format_1_answer_and_resume_as_they_did() {
    let (lab, answers) = answer_and_resume(1, 11);

    // Their splits are derived again, and count only while their checkpoints show that the data is as it was.
    for (run, data) in
        [("tagger", "data/entities.conll"), ("blend", "data/topics.jsonl"), ("bigru", "data/topics.jsonl")]
    {
        let command = format!("eval {data} --model {run} --split dev --precision f32");
        assert_alike(&lab.json(&command), &answers[format!("resume {run}")]["dev"]);
    }
    lab.json("report blend --split test");
    let topics = String::from_utf8(lab.read("data/topics.jsonl")).unwrap();
    lab.write("data/topics.jsonl", topics.split_once('\n').unwrap().1);
    lab.refuses("eval data/topics.jsonl --model blend --split test", 1, "has changed");
    lab.refuses("report blend --split test", 1, "has changed");
}

#[test]
fn a_report_of_format_1_is_never_lost() {
    let lab = Lab::new();
    copy_format(&lab, 1);
    for folder in ["sessions/classifier/report", "mine"] {
        lab.write(&format!("{folder}/report.md"), "edited");
        lab.write(&format!("{folder}/.report-files"), "report.md");
    }
    lab.json("report classifier");
    lab.refuses("report classifier --out mine", 1, "report.md");
    assert_eq!(["sessions/classifier/report.old/report.md", "mine/report.md"].map(|it| lab.read(it)), [b"edited"; 2]);
}

#[test]
fn a_bigru_of_format_1_is_exported_with_a_warning() {
    let lab = Lab::new();
    copy_format(&lab, 1);
    assert!(lab.run("export bigru --out out", 0).1.contains("only one document"));
}

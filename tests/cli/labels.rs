//! The loop of finding wrong labels, correcting them, training again and comparing.

use serde_json::{Value, json};

use crate::lab::{DEV, Lab, TRAIN, sentences};
use crate::ner::copy_tagger;
use crate::workbench_terminal::Terminal;

/// The sample with every tenth entity erased, and the lines on which those began.
fn spoilt(conll: &str) -> (String, Vec<u64>) {
    let (mut erased, mut count) = (Vec::new(), 0);
    let line = |(line, number): (&str, u64)| {
        let Some((word, tag)) = line.split_once('\t').filter(|it| it.1 != "O") else { return format!("{line}\n") };
        count += usize::from(tag.starts_with("B-"));
        erased.extend((count % 10 == 0 && tag.starts_with("B-")).then_some(number));
        format!("{word}\t{}\n", if count % 10 == 0 { "O" } else { tag })
    };
    (conll.lines().zip(1..).map(line).collect(), erased)
}

fn suspects(lab: &Lab, arguments: &str) -> Vec<Value> {
    lab.json(&format!("review {arguments}"))["suspects"].as_array().unwrap().clone()
}

#[test]
fn wrong_training_labels_are_found_by_models_that_did_not_see_them() {
    let (lab, (train, erased)) = (Lab::new(), spoilt(TRAIN));
    lab.write("ner/train.conll", train);
    lab.json("train ner ner --epochs 20 --name tagger");
    let found = suspects(&lab, "ner --model tagger --split train --folds 2");
    let right =
        found[..20].iter().filter(|it| erased.contains(&it["line"].as_u64().unwrap()) && it["given"] == "O").count();
    assert!(right >= 13 && found.is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()), "{right} of 20");
    let steps = |run| lab.events(run, "step").len();
    assert!(
        [1, 2]
            .map(|fold| steps(format!("tagger-fold-{fold}-of-2").leak()))
            .iter()
            .all(|&own| own < steps("tagger") * 2 / 3)
    );
    assert_eq!(suspects(&lab, "ner --model tagger --split train --folds 2"), found);
    assert_eq!(lab.events("tagger-fold-1-of-2", "started").len(), 1);
}

#[test]
fn decisions_outlast_a_kill_train_a_new_run_and_are_never_applied_elsewhere() {
    let (lab, (dev, _)) = (Lab::new(), spoilt(DEV));
    lab.write("ner/dev.conll", &dev);
    lab.json("train ner ner --epochs 8 --name tagger");
    let before = suspects(&lab, "ner --model tagger");
    let mut terminal = Terminal::open(&lab.command("review ner --model tagger"));
    terminal
        .shows("╭ 1 of")
        .press("\r")
        .shows("1 decision")
        .press("\r")
        .shows("2 decisions")
        .press("k")
        .shows("3 decisions");
    terminal.signal("KILL");
    assert_eq!(lab.read("ner/dev.conll"), dev.as_bytes());
    assert_eq!(suspects(&lab, "ner --model tagger")[0], before[3]);

    let plain = lab.json("eval ner --model tagger");
    let corrected = lab.json("eval ner --model tagger --corrections ner.corrections.jsonl");
    assert!(
        corrected["corrected"].as_u64() >= Some(1) && corrected["micro"]["f1"].as_f64() > plain["micro"]["f1"].as_f64()
    );

    let mut terminal = Terminal::open(&lab.command("review ner --model tagger"));
    terminal.shows("╭ 1 of").press("R").shows("tagger-corrected-1");
    assert!(lab.run("attach tagger-corrected-1 --plain", 0).0.contains("corrected)"));
    terminal.press("2vvvvz").shows("can't be told apart");
    // Only dev was corrected, so the two are one model.
    let contrast = lab.json("compare tagger-corrected-1 tagger");
    assert!(
        contrast["difference"].as_f64().unwrap().abs() < 0.05 && contrast["notes"].to_string().contains("corrected")
    );

    let (line, mut lines) = (before[0]["line"].as_u64().unwrap() as usize, Vec::from_iter(dev.lines()));
    lines[line - 1] = "άλλο\tO";
    lab.write("ner/dev.conll", format!("νέο\tO\n\n{}", lines.join("\n")));
    let (_, log) = lab.run("train ner ner ner.corrections.jsonl --steps 1", 0);
    assert!(log.contains("not applied") && log.contains("1 in dev"), "{log}");
    assert!(lab.run("train ner ner --steps 1", 0).1.contains("are not used"));
}

#[test]
fn new_text_is_offered_least_certain_first_and_can_be_trained_on_alone() {
    let lab = Lab::new();
    copy_tagger(&lab, "tagger");
    lab.write("new.txt", sentences(DEV).replace('\n', "\n\n"));
    let found = suspects(&lab, "new.txt --model tagger");
    assert!(found[0]["given"].is_null() && found[0]["score"].as_f64() > Some(0.3));
    let mut terminal = Terminal::open(&lab.command("review new.txt --model tagger"));
    terminal.shows("╭ 1 of").press(&"a\r".repeat(12)).shows("12 decisions").press("q").exits(0, "finished at");
    assert_eq!(suspects(&lab, "new.txt --model tagger").len(), found.len() - 12);
    assert!(lab.run("train ner new.txt.corrections.jsonl --steps 1", 0).1.contains("new ones: 12"));
}

#[test]
fn topics_are_reviewed_corrected_and_compared() {
    let lab = Lab::new();
    let row = |number: usize, label: usize| {
        let text = format!("{} {number}", ["φόρος εισοδήματος τέλη", "σχολείο μαθητές τάξη"][number % 2]);
        json!({"text": text, "label": (["φόροι", "παιδεία"][label % 2])}).to_string() + "\n"
    };
    lab.write("topics/train.jsonl", String::from_iter((0..40).map(|n| row(n, n + usize::from(n == 6)))) + &row(6, 0));
    lab.write("topics/dev.jsonl", String::from_iter((40..100).map(|n| row(n, n))));
    lab.write("other.jsonl", String::from_iter((100..300).map(|n| row(n, n + 1))));
    lab.json("train topics topics --method svm --name good");
    let first = &suspects(&lab, "topics --model good --split train --copies")[0];
    assert_eq!((&first["line"], &first["given"], &first["proposed"]), (&json!(7), &json!("παιδεία"), &json!("φόροι")));
    Terminal::open(&lab.command("review topics --model good --split train"))
        .shows("╭ 1 of")
        .press("\r")
        .shows("1 decision");
    assert!(lab.run("train topics topics topics.corrections.jsonl --method svm", 0).1.contains("1 in train"));

    lab.json("train topics topics other.jsonl --method svm --name bad");
    lab.json("train topics topics --method svm --cost 0.9 --name alike");
    let contrast = lab.json("compare good bad");
    assert!(contrast["interval"][0].as_f64() > Some(0.5) && contrast["p"].as_f64() < Some(0.001), "{contrast}");
    assert!(lab.run("report good bad", 0).0.contains(">100.00"));
    let undecided = lab.run("report good alike", 0).0;
    assert!(!undecided.contains('>') && undecided.contains("paired bootstrap over 60 documents"), "{undecided}");
}

#[test]
fn several_sets_train_together_under_one_set_of_types() {
    let lab = Lab::new();
    lab.write("more.conll", TRAIN.replace("-ORG", "-BODY"));
    assert!(lab.run("train ner ner ner/dev.conll --steps 1", 0).1.contains("holds copies of them out: 102"));
    lab.refuses("train ner ner --rename BODY=ORG", 1, "--rename names BODY");
    lab.refuses("train ner ner --rename A=B,B=C", 2, "as an old name and as a new one");
    assert!(lab.run("train ner ner more.conll --steps 1", 0).1.contains("more.conll labels no ORG"));
    lab.json("train ner ner more.conll --rename BODY=ORG,GPE=O --steps 1 --name both");
    let labels = lab.json("eval more.conll --model both")["labels"].clone();
    assert!(labels["ORG"]["support"].as_u64() > Some(0) && labels["BODY"].is_null() && labels["GPE"].is_null());

    // Either order compares the two under the merged types, and decisions stay in the data's own.
    copy_tagger(&lab, "plain");
    lab.json("train ner ner --rename LOCATION-UNK=GPE,ORG=O --epochs 8 --name merged");
    let [one, other] = ["plain merged", "merged plain"].map(|runs| lab.json(&format!("compare {runs}")));
    assert_eq!(one["difference"].as_f64(), other["difference"].as_f64().map(|difference| -difference));
    Terminal::open(&lab.command("review ner/dev.conll --model merged"))
        .shows("╭ 1 of")
        .press("kkkkkk")
        .shows("6 decisions");
    let (_, log) = lab.run("review ner --model plain", 0);
    assert!(log.contains("corrected sentences: 0") && !log.contains("not applied"), "{log}");
}

#[test]
fn answers_go_to_an_annotation_tool_and_come_back_as_data() {
    let lab = Lab::new();
    copy_tagger(&lab, "tagger");
    lab.write("law.txt", format!("🏛 {}", sentences(DEV)));
    let (tagged, _) = lab.run("tag law.txt --model tagger --json", 0);
    lab.write("tagged.jsonl", &tagged);
    lab.json("tag law.txt --model tagger --out tasks.json");
    lab.refuses("data convert tasks.json none.conll", 1, "cancelled");
    lab.write(
        "exported.json",
        String::from_utf8(lab.read("tasks.json")).unwrap().replace("predictions", "annotations"),
    );
    lab.json("data convert exported.json one.conll");
    lab.json("data convert tagged.jsonl other.conll");
    let count = serde_json::from_str::<Value>(&tagged).unwrap()["entities"].as_array().unwrap().len();
    assert_eq!(
        lab.json("score one.conll other.conll")["micro"],
        json!({"precision": 1.0, "recall": 1.0, "f1": 1.0, "support": count})
    );
}

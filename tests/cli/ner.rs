use serde_json::{Value, json};

use crate::lab::{DEV, Lab, TINY, TRAIN};

const SENTENCE: &str = "Κατά τον ν. 4412/2016 ισχύει.";

/// A tiny tagger, `ner`, that knows the sample's training sentences by heart.
fn trained(lab: &Lab) -> Value {
    lab.json(&format!("{TINY} --steps 50 --name parent"));
    lab.json("train ner ner --model parent --name ner --epochs 25 --eval-every 200")
}

fn entities(lab: &Lab, text: &str) -> Vec<Value> {
    lab.write("text.txt", text);
    let entities = lab.json("tag text.txt --model ner")["entities"].as_array().unwrap().clone();
    let letters: Vec<char> = text.chars().collect();
    for entity in &entities {
        let [start, end] = ["start", "end"].map(|edge| entity[edge].as_u64().unwrap() as usize);
        assert_eq!(entity["text"], letters[start..end].iter().collect::<String>());
        assert!((0.0..=1.0).contains(&entity["score"].as_f64().unwrap()));
    }
    entities
}

#[test]
fn a_tagger_is_trained_scored_and_used() {
    let lab = Lab::new();
    let result = trained(&lab);
    let f1 = |scores: &Value| scores["micro"]["f1"].as_f64().unwrap();
    let best = lab.events("ner", "evaluated").iter().map(|event| f1(&event["dev"])).fold(0.0, f64::max);
    assert!(f1(&result["dev"]) == best && result["dev"]["labels"].as_object().unwrap().len() == 8);
    assert!(f1(&lab.json("eval ner --model ner --split train")) > 0.8);

    let dev = lab.json("eval ner --model ner --split dev --predictions found.conll");
    assert_eq!(dev, result["dev"]);
    let scored = lab.json("score ner/dev.conll found.conll");
    for row in ["micro", "macro", "weighted", "labels"] {
        assert_eq!(scored[row], dev[row]);
    }
    lab.refuses("eval ner --model ner --split test", 1, "named test");

    // Offsets count code points; a sentence far longer than the model's window is read to its end.
    let law = |entity: &Value| entity["label"] == "LEG-REFS" && entity["text"].as_str().unwrap().contains("4412/2016");
    assert!(entities(&lab, &format!("🙂 ο\u{301}ρος\r\n\r\n{SENTENCE}")).iter().any(law));
    assert!(entities(&lab, &format!("{} του ν. 4412/2016", "και οι διατάξεις ".repeat(790))).iter().any(law));
    assert!(entities(&lab, "").is_empty() && entities(&lab, " ## ** \n").is_empty());

    lab.write("texts.jsonl", format!("{}\n\n{}\n", json!({"text": ""}), json!({"text": SENTENCE})));
    let (lines, _) = lab.run("tag texts.jsonl --model ner --json", 0);
    let counts =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["entities"].as_array().unwrap().len());
    assert!(counts.map(|count| count > 0).eq([false, true]), "{lines}");

    // A type that training never saw is missed, and a word that has no tokens moves no label.
    lab.write("odd.conll", "\u{AD}\tO\n½\tO\nτου\tO\nν.\tB-LEG-REFS\n4412/2016\tI-LEG-REFS\n\nαύριο\tB-DATE\n");
    let odd = lab.json("eval odd.conll --model ner");
    assert_eq!(odd["labels"]["DATE"], json!({"precision": 0.0, "recall": 0.0, "f1": 0.0, "support": 1}));
    assert_eq!(odd["labels"]["LEG-REFS"]["recall"], 1.0);
    assert!(lab.run("eval odd.conll --model ner", 0).0.contains("DATE *"));

    let (filled, note) = lab.run("fill 'Ο <mask> ισχύει' --model ner --json", 0);
    assert!(note.contains("parent") && filled == lab.run("fill 'Ο <mask> ισχύει' --model parent --json", 0).0);
    lab.refuses("tag text.txt --model parent", 1, "does not tag entities");
}

#[test]
fn punctuation_that_training_lacked_changes_no_tag() {
    let lab = Lab::new();
    let has_mark = |line: &&str| line.starts_with([',', '(', ')', '«', '»']);
    for (name, text) in [("train", TRAIN), ("dev", DEV)] {
        lab.write(
            &format!("ner/{name}.conll"),
            text.lines().filter(|line| !has_mark(line)).collect::<Vec<_>>().join("\n"),
        );
    }
    trained(&lab);
    let found = |text| {
        entities(&lab, text).iter().map(|entity| (entity["label"].clone(), entity["score"].clone())).collect::<Vec<_>>()
    };
    let bare = found("του ν. 3242/2004 Ρυθμίσεις Α΄ 102 και του Υπουργείου Οικονομικών");
    assert!(!bare.is_empty());
    assert_eq!(found("του ν. 3242/2004 «Ρυθμίσεις…» (Α΄ 102), και του Υπουργείου Οικονομικών"), bare);
}

#[test]
fn a_file_that_nobody_labelled_is_reported_and_changes_no_weight() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 5 --name parent"));
    let trained = |name: &str, flags: &str| {
        lab.json(&format!("train ner ner --model parent --name {name} --epochs 1 {flags}"));
        lab.read(&format!("sessions/{name}/model/model.safetensors"))
    };
    let clean = trained("clean", "");
    assert!(!lab.run("data stats ner", 0).1.contains("labelled"));

    let blank = |line: &str| line.split_whitespace().next().map_or("\n".into(), |word| format!("{word}\tO\n"));
    lab.write("ner/train/forgotten.conll", DEV.lines().map(blank).collect::<String>());
    assert!(lab.run("data stats ner", 0).1.contains("forgotten.conll"));
    assert!(trained("skipping", "") == clean && trained("keeping", "--unlabelled keep") != clean);
    assert!(lab.events("skipping", "note").iter().any(|note| note.to_string().contains("forgotten.conll")));
}

#[test]
fn little_data_gets_more_epochs_unless_a_length_is_given() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    lab.write("few.conll", "στη O\nΘήβα B-GPE\n\n".repeat(18));
    let steps = |flags: &str| lab.json(&format!("train ner few.conll --model parent {flags}"))["step"].clone();
    assert_eq!([steps(""), steps("--epochs 2"), steps("--steps 3")], [40, 2, 3]);

    // Whole documents without sentence breaks are few examples, but much text.
    lab.write("few.conll", format!("{}\n", "στη O\nΘήβα B-GPE\n".repeat(2000)).repeat(10));
    lab.json("train ner few.conll --model parent --name long --batch 512");
    assert!(String::from_utf8(lab.read("sessions/long/config.toml")).unwrap().contains("epochs = 6.0"));
}

#[test]
fn the_demo_needs_no_set_up() {
    let lab = Lab::new();
    let result = lab.json("demo --steps 10");
    assert_eq!((&result["run"], &result["status"]), (&json!("demo-1"), &json!("finished")));
    assert_eq!(lab.json("demo --steps 1")["run"], "demo-2");
}

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::lab::{DEV, Files, Lab, TINY, TRAIN, read_folder};

const SENTENCE: &str = "Κατά τον ν. 4412/2016 ισχύει.";

/// A tiny tagger, `ner`, that knows the sample's training sentences by heart.
fn trained(lab: &Lab) -> Value {
    lab.json(&format!("{TINY} --steps 50 --name parent"));
    lab.json("train ner ner --model parent --name ner --epochs 25 --eval-every 200")
}

/// Gives `lab` the run `name`, as `train ner ner --epochs 8` leaves it. It is trained once for all tests.
pub fn copy_tagger(lab: &Lab, name: &str) {
    static TRAINED: LazyLock<(String, Files)> = LazyLock::new(|| {
        let lab = Lab::new();
        lab.json("train ner ner --epochs 8 --name tagger");
        (lab.path("").display().to_string(), read_folder(&lab.path("sessions/tagger")))
    });
    let (origin, files) = &*TRAINED;
    files.iter().for_each(|(file, bytes)| lab.write(&format!("sessions/{name}/{file}"), bytes));
    let (config, here) = (format!("sessions/{name}/config.toml"), lab.path("").display().to_string());
    lab.write(&config, String::from_utf8(lab.read(&config)).unwrap().replace(origin, &here));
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
    let (table, notes) = lab.run("eval odd.conll --model ner", 0);
    assert!(table.contains("DATE *") && notes.contains("only miss them: \"DATE\""), "{notes}");

    let (filled, note) = lab.run("fill 'Ο <mask> ισχύει' --model ner --json", 0);
    assert!(note.contains("parent") && filled == lab.run("fill 'Ο <mask> ισχύει' --model parent --json", 0).0);
    lab.refuses("tag text.txt --model parent", 1, "does not tag entities");
}

#[test]
fn punctuation_that_training_lacked_changes_no_entity() {
    let lab = Lab::new();
    let has_mark = |line: &&str| line.starts_with([',', '(', ')', '«', '»']);
    for (name, text) in [("train", TRAIN), ("dev", DEV)] {
        lab.write(
            &format!("ner/{name}.conll"),
            text.lines().filter(|line| !has_mark(line)).collect::<Vec<_>>().join("\n"),
        );
    }
    trained(&lab);
    let f1 = |data: &str| lab.json(&format!("eval {data} --model ner"))["micro"]["f1"].as_f64().unwrap();
    // Every entity of the training sentences in brackets, and a comma after each word outside them.
    let (mut marked, mut is_open) = (String::new(), false);
    for line in String::from_utf8(lab.read("ner/train.conll")).unwrap().lines() {
        marked += if is_open && !line.contains("\tI-") { ")\tO\n" } else { "" };
        marked += if line.contains("\tB-") { "(\tO\n" } else { "" };
        marked += &format!("{line}\n{}", if line.starts_with("και\tO") { ",\tO\n" } else { "" });
        is_open = line.contains("\tB-") || line.contains("\tI-");
    }
    lab.write("marked.conll", marked);
    let (plain, marked) = (f1("ner/train.conll"), f1("marked.conll"));
    assert!(plain > 0.8 && marked > plain - 0.05, "{plain} {marked}");
}

/// Sentences around `names`, which are tagged `label` unless that is empty.
fn labelled(names: &[&str], label: &str, numbers: std::ops::Range<usize>) -> String {
    let sentence = |number: usize| {
        let tag = |place| {
            if label.is_empty() { "O".into() } else { format!("{}-{label}", if place == 0 { 'B' } else { 'I' }) }
        };
        let name = names[number % names.len()].replace('#', &number.to_string());
        let name: String =
            name.split(' ').enumerate().map(|(place, word)| format!("{word}\t{}\n", tag(place))).collect();
        format!("κατά\tO\nτο\tO\nάρθρο\tO\n{number}\tO\nορίζεται\tO\n{name}από\tO\nσήμερα\tO\n\n")
    };
    numbers.map(sentence).collect()
}

#[test]
fn a_rare_mark_can_make_an_entity() {
    let lab = Lab::new();
    let entities = |from| {
        [("30 %", "RATE"), ("30 €", "MONEY"), ("§ 5", "PART")]
            .map(|(name, label)| labelled(&[name], label, from..from + 20))
            .concat()
    };
    let filler = labelled(&["ο νόμος ισχύει ".repeat(5).trim(), "30 ημέρες", "5"], "", 0..3200);
    lab.write("ner/train.conll", filler + &entities(0));
    lab.write("ner/dev.conll", entities(50));
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    assert_eq!(lab.json("train ner ner --model parent")["dev"]["micro"]["f1"], 1.0);
}

#[test]
fn going_on_from_a_tagger_keeps_its_types_and_adds_the_new() {
    let lab = Lab::new();
    let before = lab.json("train ner ner --name ner --epochs 20 --eval-every 200");
    lab.write(
        "more.conll",
        labelled(&["Υπουργείο Οικονομικών"], "ORG", 0..10) + &labelled(&["# Μαΐου"], "DATE", 0..10),
    );
    let tags = |run: &str, flags: &str| {
        lab.json(&format!("train ner more.conll --model ner --name {run} {flags}"));
        let config: Value = serde_json::from_slice(&lab.read(&format!("sessions/{run}/model/config.json"))).unwrap();
        config["id2label"].as_object().unwrap().len()
    };
    assert_eq!([tags("still", "--steps 1 --lr 0"), tags("more", ""), tags("new", "--steps 1 --head new")], [19, 19, 5]);
    let head = |run: &str| lab.tensors(&format!("sessions/{run}/model/model.safetensors"))["classifier.weight"].clone();
    assert!(head("still").starts_with(&head("ner")));
    lab.write("known.conll", labelled(&["Υπουργείο Οικονομικών"], "ORG", 0..10));
    lab.json("train ner known.conll --model ner --name same --steps 1 --lr 0");
    assert_eq!(lab.json("eval ner --model same")["micro"], before["dev"]["micro"]);
    assert_eq!(lab.json("eval more.conll --model more --split train")["labels"]["DATE"]["f1"], 1.0);
    let f1 = |run: &str| lab.json(&format!("eval ner/train.conll --model {run}"))["micro"]["f1"].as_f64().unwrap();
    assert!(f1("more") > 0.8 * f1("ner"), "{} of {}", f1("more"), f1("ner"));
    assert!(lab.events("new", "note").iter().any(|note| note.to_string().contains("without the parent's FACILITY")));
}

#[test]
fn a_file_that_seems_unlabelled_is_reported_and_is_skipped_only_on_request() {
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
    assert!(trained("skipping", "--config greek-legal-ner") == clean && trained("keeping", "") != clean);
    assert!(lab.events("keeping", "note").iter().any(|note| note.to_string().contains("forgotten.conll")));
}

#[test]
fn little_data_gets_more_epochs_unless_a_length_is_given() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    lab.write("few.conll", "στη O\nΘήβα B-GPE\n\n".repeat(18));
    let steps =
        |flags: &str| lab.json(&format!("train ner few.conll --model parent --batch 32 {flags}"))["step"].clone();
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

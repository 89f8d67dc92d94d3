use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::{Lab, TINY};

const SPLITS: [(&str, &str); 3] = [
    ("train", include_str!("../../assets/sample-topics/train.jsonl")),
    ("dev", include_str!("../../assets/sample-topics/dev.jsonl")),
    ("test", include_str!("../../assets/sample-topics/test.jsonl")),
];
const LEVELS: [&str; 3] = ["volume", "chapter", "subject"];

fn lines(jsonl: &str) -> Vec<Value> {
    jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn write_sample(lab: &Lab) {
    SPLITS.iter().for_each(|(name, text)| lab.write(&format!("topics/{name}.jsonl"), text));
}

/// Holds the sample as `topics/`, and a tiny `parent` that reads 32 tokens at a time.
fn lab() -> Lab {
    let lab = Lab::new();
    write_sample(&lab);
    lab.json(&format!("{TINY} --steps 20 --name parent"));
    lab
}

#[test]
fn one_model_answers_all_levels_with_a_path_that_exists() {
    let lab = lab();
    let result = lab.json("train topics topics --model parent --name all --epochs 40 --eval-every 1000");
    assert!(result["dev"]["levels"].as_object().unwrap().keys().eq(LEVELS));
    assert_eq!(lab.json("eval topics --model all --split dev"), result["dev"]);
    assert!(
        lab.json("eval topics --model all --split train")["levels"]["subject"]["micro"]["f1"].as_f64().unwrap() > 0.8
    );

    let rows: Vec<_> = SPLITS.iter().flat_map(|split| lines(split.1)).collect();
    let paths: BTreeSet<_> = rows.iter().map(|row| LEVELS.map(|level| row[level].to_string())).collect();
    let answers = lines(&lab.run("classify topics/test.jsonl --model all --top 3 --json", 0).0);
    assert_eq!(answers.len(), 40);
    for answer in &answers {
        assert!(paths.contains(&LEVELS.map(|level| answer["levels"][level][0]["label"].to_string())), "{answer}");
        assert_eq!(answer["levels"]["subject"].as_array().unwrap().len(), 3);
    }
    let right = answers
        .iter()
        .zip(lines(SPLITS[2].1))
        .filter(|(found, row)| found["levels"]["subject"][0]["label"] == row["subject"]);
    let test = lab.json("eval topics --model all --split test");
    let subject = &test["levels"]["subject"];
    assert!((subject["micro"]["f1"].as_f64().unwrap() - right.count() as f64 / 40.0).abs() < 1e-9);
    let support = |group: &str| subject[group]["support"].as_u64().unwrap();
    assert!(support("zero_shot") > 0 && support("zero_shot") + support("few_shot") + support("frequent") == 40);

    // Only their names can lead to labels that have no training document.
    lab.json("train topics topics --model parent --name nameless --epochs 40 --eval-every 1000 --name-weight 0");
    let recall = |run| {
        let scores = lab.json(&format!("eval topics --model {run} --split dev"));
        scores["levels"]["subject"]["zero_shot"]["recall"].as_f64().unwrap()
    };
    assert!(recall("all") > 0.0 && recall("nameless") == 0.0);

    let mut row = lines(SPLITS[2].1).remove(0);
    row["text"] = json!(format!("15.Λ.β.3 {}", row["text"].as_str().unwrap()));
    lab.write("headed.jsonl", row.to_string());
    assert!(lab.json("eval headed.jsonl --model all")["without_page_headers"]["levels"]["volume"].is_object());
    assert!(test.get("without_page_headers").is_none());
}

#[test]
fn one_level_reads_a_documents_start_unless_given_windows() {
    let lab = lab();
    let start = "Ο φόρος βεβαιώνεται και καταβάλλεται σε δόσεις. ".repeat(3);
    lab.write("a.txt", format!("{start} μισθός εργοδότης"));
    lab.write("b.txt", format!("{start} σχολείο μαθητής"));
    for (name, windows, differs) in [("cut", "", false), ("pooled", "--windows 8", true)] {
        let result =
            lab.json(&format!("train topics topics --model parent --level volume --epochs 3 --name {name} {windows}"));
        assert!(result["dev"]["levels"].as_object().unwrap().keys().eq(["volume"]));
        let levels = |file| lab.json(&format!("classify {file} --model {name}"))["levels"].clone();
        assert_eq!(levels("a.txt") != levels("b.txt"), differs);
        let (answer, table) = (
            lab.json(&format!("classify a.txt --model {name}")),
            lab.run(&format!("classify a.txt --model {name}"), 0).0,
        );
        assert_eq!(
            [answer["characters_read"] == answer["characters"], !table.contains("read the first")],
            [differs; 2]
        );
    }
    lab.refuses("train topics topics --level shelf", 1, "volume, chapter, subject");
    lab.refuses("classify a.txt --model parent", 1, "does not classify");
}

#[test]
fn a_flat_file_is_split_the_same_way_again_and_training_ends_early() {
    let lab = lab();
    let row = |row: &Value| format!("\"{}\",{}\n", row["text"].as_str().unwrap(), row["volume"].as_str().unwrap());
    lab.write("flat.csv", format!("text,label\n{}", lines(SPLITS[0].1).iter().map(row).collect::<String>()));
    let result =
        lab.json("train topics flat.csv --model parent --name flat --seed 5 --epochs 200 --select loss --patience 3");
    assert_eq!(lab.json("eval flat.csv --model flat --split dev"), result["dev"]);
    assert_eq!(lab.json("eval flat.csv --model flat"), result["dev"]);
    // Another file is scored whole, and as --dev it is left out of training though it lies in DATA.
    let other = format!("text,label\n{}", lines(SPLITS[1].1).iter().map(row).collect::<String>());
    lab.write("both/other.csv", other);
    lab.write("both/flat.csv", lab.read("flat.csv"));
    assert_eq!(lab.json("eval both/other.csv --model flat")["levels"]["label"]["micro"]["support"], 40);
    lab.json("train topics both --dev both/other.csv --model parent --name apart --batch 1 --steps 1");
    assert_eq!(lab.events("apart", "started")[0]["steps_per_epoch"], 150);

    let evaluations = lab.events("flat", "evaluated");
    assert!(evaluations.iter().rev().take(4).map(|event| event["best"] == true).eq([false, false, false, true]));
    assert!(result["status"] == "finished" && result["step"].as_u64().unwrap() < 1000);
    assert!(evaluations.iter().all(|event| event["dev"]["loss"].as_f64() >= result["dev"]["loss"].as_f64()));
}

#[test]
fn a_classifier_from_transformers_keeps_its_labels_order_and_its_link() {
    let lab = lab();
    lab.json("train topics topics --model parent --level volume --epochs 3 --name own");
    lab.json("export own --out theirs");
    lab.write("a.txt", "Ο φόρος βεβαιώνεται.");
    let scores = |level: &str| -> Vec<(String, f64)> {
        let answer = lab.json("classify a.txt --model theirs --top 99 --precision f32");
        let pair = |it: &Value| (it["label"].as_str().unwrap().into(), it["score"].as_f64().unwrap());
        answer["levels"][level].as_array().unwrap().iter().map(pair).collect()
    };
    let own = scores("volume");
    let mut config: Value = serde_json::from_slice(&lab.read("theirs/config.json")).unwrap();
    config.as_object_mut().unwrap().remove("nomolab");
    // These names sort in the opposite order.
    for (id, name) in config["id2label"].as_object_mut().unwrap() {
        *name = json!(format!("{} {}", 9 - id.parse::<u8>().unwrap(), name.as_str().unwrap()));
    }
    let [softmax, sigmoid, logits] =
        ["single_label_classification", "multi_label_classification", "regression"].map(|problem| {
            config["problem_type"] = json!(problem);
            lab.write("theirs/config.json", config.to_string());
            scores("label")
        });
    let total: f64 = logits.iter().map(|logit| logit.1.exp()).sum();
    for (place, (name, logit)) in logits.iter().enumerate() {
        assert!(name.ends_with(&own[place].0) && softmax[place].0 == *name && sigmoid[place].0 == *name);
        assert!((softmax[place].1 - own[place].1).abs() < 1e-5 && (own[place].1 - logit.exp() / total).abs() < 1e-5);
        assert!((sigmoid[place].1 - 1.0 / (1.0 + (-logit).exp())).abs() < 1e-5);
    }
}

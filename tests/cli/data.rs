//! `data stats` and `data convert`, and data in its other forms as the input of other commands.

use serde_json::json;

use crate::lab::{Lab, TINY};

/// Volume Τ over 11 training documents of subject Α and 10 of Β; Γ is only in test.
fn topics(lab: &Lab) {
    let rows =
        |subject, count| String::from_iter((0..count).map(|row| format!("κείμενο {subject}{row},Τ,{subject}\n")));
    let long = "λέξη ".repeat(99);
    lab.write("acts/train.csv", format!("text,volume,subject\n{}{}", rows("Α", 11), rows("Β", 10)));
    lab.write("acts/test.csv", format!("text,volume,subject\nκείμενο  Β3,Τ,Β\n={long}15.Λ.β.3,Τ,Γ\n"));
}

#[test]
fn topics_are_counted_as_in_the_paper() {
    let lab = Lab::new();
    topics(&lab);
    let stats = lab.json("data stats acts");
    let test = json!({"split": "test", "documents": 2, "words": 102, "mean_words": 51.0, "under_100_words": 1, "most_words": 100});
    assert_eq!((&stats["splits"][1], &stats["total"]["documents"]), (&test, &json!(23)));
    assert_eq!(stats["levels"][1]["labels"], json!({"total": 3, "frequent": 1, "few_shot": 1, "zero_shot": 1}));
    assert_eq!(stats["levels"][1]["documents"], json!({"total": 23, "frequent": 11, "few_shot": 11, "zero_shot": 1}));
    assert_eq!(stats["lengths"][2], json!({"from": 100, "documents": 1}));
    assert_eq!(stats["page_headers"], json!({"headers": 1, "documents": 1}));
    assert_eq!(stats["repeated"]["texts"][0]["places"], json!(["acts/train.csv, line 16", "acts/test.csv, line 2"]));
    let (text, _) = lab.run("data stats acts", 0);
    assert!(text.contains("21  (91.3%)") && text.contains("Train has 0 of dev and 1 of test"), "{text}");
}

#[test]
fn entities_and_corpora_are_known_by_their_content() {
    let lab = Lab::new();
    lab.write("tags/train.txt", "α B-X\nβ O\n\nγ B-X\nδ B-Y\n");
    lab.write("tags/dev.txt", "α I-X\nβ O\n");
    let stats = lab.json("data stats tags");
    assert_eq!(stats["entities"], json!({"X": {"dev": 1, "train": 2}, "Y": {"dev": 0, "train": 1}}));
    assert_eq!((&stats["total"]["sentences"], &stats["repeated"]["dev_in_train"]), (&json!(3), &json!(1)));
    lab.write("text/train/a.md", "---\ntitle: α\n---\nένας νόμος");
    lab.write("text/dev.jsonl", "{\"text\": \"ένας\\nνόμος\"}\n{\"text\": \"άλλος\"}");
    let stats = lab.json("data stats text");
    assert_eq!(
        [&stats["kind"], &stats["total"]["words"], &stats["repeated"]["dev_in_train"]],
        [&json!("corpus"), &json!(5), &json!(1)]
    );
}

#[test]
fn entities_survive_every_conversion() {
    let lab = Lab::new();
    lab.json("data convert ner clean --to conll");
    lab.json("data convert ner words --to jsonl --scheme biluo");
    lab.json("data convert words iob1 --to conll --scheme iob1");
    lab.json("data convert iob1/dev.conll dev.conll");
    assert_eq!(lab.read("dev.conll"), lab.read("clean/dev.conll"));
    lab.json("data convert words spans --to spans");
    lab.json("data convert spans brat --to brat");
    assert_eq!(lab.json("data stats brat")["entities"], lab.json("data stats ner")["entities"]);
    assert_eq!(lab.json("score spans/dev.jsonl brat/dev")["micro"]["f1"], 1.0);
    lab.refuses("data convert ner dev.conll", 1, "dev.conll exists");
    lab.refuses("data convert ner one.conll", 1, "would mix the splits");
    lab.refuses("data convert ner out", 2, "--to");
    assert!(!lab.list("").iter().any(|name| name.starts_with(['.', 'o'])));
}

#[test]
fn topics_stay_text_in_a_spreadsheet_and_come_back_the_same() {
    let lab = Lab::new();
    topics(&lab);
    lab.json("data convert acts direct --to jsonl");
    lab.json("data convert acts all.csv");
    let table = String::from_utf8(lab.read("all.csv")).unwrap();
    assert!(table.starts_with("\u{feff}\"text\",\"volume\",\"subject\",\"split\"\n") && table.contains("\n\"'=λέξη"));
    lab.json("data convert all.csv back --to jsonl");
    assert_eq!(
        ["train", "test"].map(|split| lab.read(&format!("back/{split}.jsonl"))),
        ["train", "test"].map(|split| lab.read(&format!("direct/{split}.jsonl")))
    );
}

#[test]
fn a_folder_of_mixed_encodings_is_sorted_out_one_encoding_at_a_time() {
    let lab = Lab::new();
    lab.write("mixed/windows.txt", b"\xa2\xf1\xe8\xf1\xef");
    lab.write("mixed/new/utf.txt", "Άρθρο");
    lab.refuses("data convert mixed clean --to utf-8", 1, "files copied: 1; not copied: 1");
    lab.json("data convert mixed clean --to utf-8 --encoding windows-1253");
    for file in ["windows", "new/utf"] {
        assert_eq!(lab.read(&format!("clean/{file}.txt")), "Άρθρο".as_bytes());
    }
}

#[test]
fn a_tagger_trains_on_spans_and_tags_the_rows_of_a_table() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 1 --name base"));
    lab.write("few.conll", "Η O\nΒουλή B-ORG\n\nΗ O\nΑρχή B-ORG\n");
    lab.json("data convert few.conll few.jsonl --to spans");
    lab.json("train ner few.jsonl --model base --steps 1 --name tagger");
    lab.write("rows.csv", "Νόμοι\nαριθμός;Σώμα\n1;Η Βουλή\n");
    assert_eq!(lab.json("tag rows.csv --text-column σώμα --model tagger")["document"], "rows.csv:3");
}

#[test]
fn a_curated_volume_is_a_data_set() {
    let lab = Lab::new();
    let acts = String::from_iter((1..=5).map(|act| format!("{act}. ΝΟΜΟΣ υπ΄ αριθ. {act}\nτης 1 Μαΐου 1950\n")));
    lab.write("volume.txt", format!("Πρόλογος\nΤΟΜΟΣ\n1\nΦΟΡΟΙ\nΚΕΦΑΛΑΙΟ\nΑ\nΑΜΕΣΟΙ\n{acts}"));
    let (summary, notes) = lab.run("data curate volume.txt --out set", 0);
    assert!(
        summary.contains("3 acts in train") && notes.starts_with("volume.txt, line 1: left out"),
        "{summary}{notes}"
    );
    assert_eq!(lab.json("data stats set")["levels"][2]["documents"]["few_shot"], 5);
    lab.refuses("data curate volume.txt --out set", 1, "set exists");
}

//! Input that could be taken for what it is not.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::lab::{Lab, TINY, printed};

const JSONL: &str = "{\"text\": \"Η Βουλή\", \"label\": \"Α\"}\n{\"text\": \"Η Αρχή\", \"label\": \"Β\"}\n";
const CSV: &str = "text,label\nΗ Βουλή,Α\nΗ Αρχή,Β\n";
const CONLL: &str = "Η O\nΒουλή B-ORG\n\nΗ O\nΑρχή B-ORG\n";

/// The lines of JSON and the standard error of a command that is given `input` and exits with `status`.
#[track_caller]
fn piped(lab: &Lab, line: &str, input: &str, status: i32) -> (Vec<Value>, String) {
    let mut command = lab.command(&format!("{line} --json"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command may refuse before it reads.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let (stdout, stderr) = printed(child.wait_with_output().unwrap(), &format!("{line} < {input}"), status);
    (stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), stderr)
}

fn with_tagger() -> Lab {
    let lab = Lab::new();
    lab.write("few.conll", CONLL);
    lab.json(&format!("{TINY} --steps 1 --name base"));
    lab.json("train ner few.conll --model base --steps 1 --name tagger");
    lab
}

#[test]
fn records_are_read_as_the_format_says_and_never_as_prose() {
    let lab = with_tagger();
    for (input, format) in [
        (JSONL, "jsonl"),
        ("[\n {\"text\": \"α\"},\n {\"text\": \"β\"}]", "json"),
        (CSV, "csv"),
        ("Νόμοι\nΑ/Α;Κείμενο\n1;Η Βουλή\n2;Η Αρχή\n", "csv"),
        (&CSV.replace(',', "\t"), "tsv"),
    ] {
        lab.write("rows.txt", input);
        for name in ["-", "/dev/stdin", "rows.txt"] {
            let tag = |option: &str, status| piped(&lab, &format!("tag {name} --model tagger {option}"), input, status);
            let (answers, refusal) = tag("", 1);
            assert!(answers.is_empty() && refusal.contains(&format!("--format {format} ")), "{refusal}");
            assert_eq!(tag(&format!("--format {format}"), 0).0.len(), 2);
            assert_eq!(tag("--format text", 0).0.len(), 1);
        }
    }
    assert!(piped(&lab, "tag - --model tagger", CONLL, 1).1.contains("CoNLL"));
    assert!(piped(&lab, "tag - --model tagger", "Η Βουλή,Α\nΗ Αρχή,Β\nΟ Δήμος,Α", 1).1.contains("a table"));
    assert!(piped(&lab, "tokenize -", JSONL, 1).1.contains("looks like JSONL"));
    piped(&lab, "tokenize - --format text", JSONL, 0);
    for prose in [
        "Ο Δήμος, που προσφεύγει\nΗ Βουλή, που ψηφίζει\nΗ Αρχή, που ελέγχει\n",
        "ποσό 1,5 ευρώ\nποσό 2,5 ευρώ\nποσό 3,5 ευρώ\n",
        "1.\tΟ νόμος ισχύει.\n2.\tΗ Αρχή ελέγχει.\nα)\tΗ Βουλή ψηφίζει.\n",
        "| Κείμενο | Ποσό |\n|---|---|\n| α | 1 |\n",
        "[1] Ο νόμος ισχύει",
    ] {
        assert_eq!(piped(&lab, "tag - --model tagger", prose, 0).0.len(), 1);
    }
    lab.write("laws/annex.txt", "Αθήνα;10\nΠάτρα;20\nΒόλος;30\n");
    lab.json("data stats laws --kind corpus");
    assert_eq!(piped(&lab, "tag corpus.txt - --format jsonl --model tagger", JSONL, 0).0.len(), 3);
}

#[test]
fn a_pipe_is_a_data_set() {
    let lab = Lab::new();
    for name in ["-", "/dev/stdin"] {
        for (input, option, kind, documents) in [
            (JSONL, "--format jsonl", "topics", 2),
            (CSV, "--format csv", "topics", 2),
            (CONLL, "", "entities", 1),
            (CSV, "--format text", "corpus", 1),
        ] {
            let stats = &piped(&lab, &format!("data stats {name} {option}"), input, 0).0[0];
            assert_eq!([&stats["kind"], &stats["total"]["documents"]], [&json!(kind), &json!(documents)]);
        }
        assert!(piped(&lab, &format!("data stats {name}"), CSV, 1).1.contains("--format csv"));
    }
    let text = "Η Βουλή ψηφίζει τον νόμο. ".repeat(9);
    lab.write("text.txt", &text);
    assert_eq!(piped(&lab, "eval - --format text", &text, 0).0, [lab.json("eval text.txt")]);
    lab.write("gold.txt", CONLL);
    lab.json("data convert gold.txt words.jsonl");
    let words = String::from_utf8(lab.read("words.jsonl")).unwrap();
    assert_eq!(piped(&lab, "score gold.txt - --format jsonl", &words, 0).0[0]["micro"]["f1"], 1.0);
    assert!(piped(&lab, "score gold.txt -", &words, 1).1.contains("--format jsonl"));
}

#[test]
fn a_bad_file_is_named_and_costs_no_other_its_result() {
    let lab = with_tagger();
    lab.write("laws/a.txt", "Η Βουλή");
    lab.write("laws/b.pdf", b"%PDF-1.4\n\xE2\xE3");
    lab.write("laws/c.txt", "<?xml version=\"1.0\"?><p>Η Βουλή</p>");
    lab.write("laws/d.txt", "Η Αρχή");
    let (answers, refusals) = piped(&lab, "tag absent.txt laws --model tagger", "", 1);
    assert_eq!(Vec::from_iter(answers.iter().map(|answer| &answer["document"])), ["laws/a.txt", "laws/d.txt"]);
    assert!(
        ["absent.txt", "b.pdf is a damaged PDF", "c.txt is XML"].iter().all(|part| refusals.contains(part)),
        "{refusals}"
    );
    for command in ["data stats", "pretrain --size tiny", "train ner", "train topics", "eval", "score few.conll"] {
        lab.refuses(&format!("{command} laws/b.pdf"), 1, "PDF");
        lab.refuses(&format!("{command} laws/c.txt"), 1, "c.txt is XML");
    }
}

#[test]
fn stats_notes_two_spellings_of_a_name() {
    let lab = Lab::new();
    lab.write("types/train.conll", "Η O\nΒουλή B-ORG\n");
    lab.write("types/dev.conll", "Η O\nΑρχή B-Org\n");
    lab.refuses("data stats types", 0, "\"ORG\" (types/train.conll, line 2) and \"Org\" (types/dev.conll, line 2)");
    lab.write("a.csv", "text,label\nα,Φόροι\nβ,ΦΟΡΟΙ\n");
    lab.refuses("data stats a.csv", 0, "differ only in case");
}

//! Getting more from a model that exists: a student of it, another vocabulary for it, and answers in eight bits.

use serde_json::Value;

use crate::lab::{DEV, Lab, sentences};
use crate::ner::copy_tagger;
use crate::runs::interrupted;

fn f1(scores: &Value) -> f64 {
    scores["micro"]["f1"].as_f64().unwrap()
}

#[test]
fn a_student_learns_from_the_teacher_s_labels_alone_and_resumes_without_asking_again() {
    let lab = Lab::new();
    lab.write("text.txt", String::from_utf8(lab.read("corpus.txt")).unwrap().replace('\n', "\n\n"));
    let taught = f1(&lab.json("train ner ner --epochs 12 --name teacher")["dev"]);
    lab.json("export teacher --out exported");

    let command = "distill text.txt --teacher exported --steps 300";
    let (_, log) = lab.run(&format!("{command} --name whole"), 0);
    assert!(log.contains("agrees with the teacher"), "{log}");
    let learnt = f1(&lab.json("eval ner/dev.conll --model whole"));
    assert!(learnt > 0.8 * taught, "{learnt} against {taught}");

    interrupted(&lab, command, "parts", 5, "TERM");
    std::fs::remove_dir_all(lab.path("exported")).unwrap();
    std::fs::remove_file(lab.path("text.txt")).unwrap();
    lab.json("resume parts");
    assert!(lab.last_checkpoint("parts") == lab.last_checkpoint("whole"));
    lab.json("export parts --out student");
    let card = String::from_utf8(lab.read("student/README.md")).unwrap();
    assert!(card.contains("as the model exported labelled it") && card.contains("how well the two agree"), "{card}");

    // A teacher's run brings its data, and what that holds out is not taught.
    lab.write("held.txt", sentences(DEV).replace('\n', "\n\n"));
    let scored = lab.json("distill held.txt --teacher teacher --steps 1 --name scored");
    assert_eq!(scored["dev"]["micro"]["support"], lab.json("eval ner --model teacher")["micro"]["support"]);
    lab.refuses("distill held.txt --teacher starter", 1, "labels nothing");
    lab.refuses("train ner ner --teacher teacher", 2, "need each other");
}

#[test]
fn a_classifier_of_any_method_teaches() {
    let lab = Lab::new();
    let text = |number: usize| format!("{} {number}", ["φόρος εισοδήματος τέλη", "σχολείο μαθητές τάξη"][number % 2]);
    let row =
        |number| serde_json::json!({"text": text(number), "label": (["φόροι", "παιδεία"][number % 2])}).to_string();
    lab.write("topics.jsonl", Vec::from_iter((0..30).map(row)).join("\n"));
    lab.write(
        "text.jsonl",
        Vec::from_iter((100..180).map(|n| serde_json::json!({"text": text(n)}).to_string())).join("\n"),
    );
    lab.json("train topics topics.jsonl --method svm --name teacher");
    lab.json("export teacher --out exported");
    lab.json("distill text.jsonl --teacher exported --epochs 3 --name student");
    assert_eq!(f1(&lab.json("eval topics.jsonl --model student")["levels"]["label"]), 1.0);
    let (_, log) = lab.run("distill text.jsonl --teacher teacher --steps 1 --corpus-words 40", 0);
    assert!(log.contains("40 words, in 10 passages"), "{log}");
}

#[test]
fn a_model_keeps_what_it_knows_under_another_vocabulary() {
    let lab = Lab::new();
    let loss = |options: &str| {
        let run = lab.json(&format!("pretrain corpus.txt --dev dev.txt --steps 1 --lr 0 --seq-len 64 {options}"));
        run["dev"]["loss"].as_f64().unwrap()
    };
    lab.write("dev.txt", sentences(DEV));
    let own = loss("--model starter");
    assert_eq!(loss("--model starter --tokenizer starter"), own);
    let cut = loss("--model starter --vocab-size 9000 --name cut");
    let config: Value = serde_json::from_slice(&lab.read("sessions/cut/model/config.json")).unwrap();
    assert!(config["vocab_size"].as_u64() < Some(6000) && cut < own + 1.0, "{cut} against {own}");
    lab.json("tokenizer train corpus.txt --vocab-size 3000 --out own");
    let (respelt, random) = (loss("--model starter --tokenizer own"), loss("--tokenizer own"));
    assert!(respelt < random - 0.5, "{respelt} against {random}");
}

#[test]
fn eight_bits_answer_alike_on_every_instruction_set_and_do_not_train() {
    let lab = Lab::new();
    copy_tagger(&lab, "tagger");
    let exact = lab.json("eval ner --model tagger --precision f32");
    for limit in ["", "avx2", "portable"] {
        let output =
            lab.command("eval ner --model tagger --precision int8 --json").env("NOMOLAB_CPU", limit).output().unwrap();
        let scores: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!((f1(&scores) - f1(&exact)).abs() < 0.02 && scores["loss"] != exact["loss"], "{limit}: {scores}");
    }
    assert!(f1(&exact["by_word"]) > 0.5);
    lab.refuses("train ner ner --precision int8", 2, "only answers");
}

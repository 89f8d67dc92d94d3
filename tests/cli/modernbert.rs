use serde_json::{Value, json};

use crate::lab::{Lab, TINY};
use crate::runs::interrupted;

fn config(lab: &Lab, run: &str) -> Value {
    serde_json::from_slice(&lab.read(&format!("sessions/{run}/model/config.json"))).unwrap()
}

#[test]
fn each_architecture_learns_with_each_optimiser_and_resumes_bit_for_bit() {
    let lab = Lab::new();
    for (architecture, optimizer) in
        [("modernbert", "muon"), ("modernbert", "adamw"), ("roberta", "muon"), ("roberta", "adamw")]
    {
        let (name, whole) = (format!("{architecture}-{optimizer}"), format!("whole-{architecture}-{optimizer}"));
        let command = format!("{TINY} --architecture {architecture} --optimizer {optimizer} --steps 250 --dropout 0.1");
        assert!(lab.json(&format!("{command} --name {whole}"))["dev"]["loss"].as_f64().unwrap() < 600f64.ln() - 0.5);
        assert_eq!(config(&lab, &whole)["model_type"], architecture);
        interrupted(&lab, &command, &name, 5, "TERM");
        lab.json(&format!("resume {name}"));
        assert!(lab.last_checkpoint(&name) == lab.last_checkpoint(&whole), "{name}");
    }
}

#[test]
fn tokens_set_a_run_s_length_even_where_documents_are_short() {
    let lab = Lab::new();
    let lines = String::from_utf8(lab.read("corpus.txt")).unwrap();
    lab.write("short.jsonl", Vec::from_iter(lines.lines().map(|line| json!({"text": line}).to_string())).join("\n"));
    for corpus in ["corpus.txt", "short.jsonl"] {
        lab.json(&format!("pretrain {corpus} --size tiny --vocab-size 600 --tokens 60k --capitals 0 --name {corpus}"));
        let tokens: u64 = lab.events(corpus, "step").iter().map(|step| step["tokens"].as_u64().unwrap()).sum();
        assert!((57_000..64_000).contains(&tokens), "{corpus}: {tokens}");
    }
    interrupted(&lab, "pretrain corpus.txt --size tiny --vocab-size 600", "usual", 0, "TERM");
    let started = &lab.events("usual", "started")[0];
    assert!(
        started["steps"].as_u64().unwrap().abs_diff(40 * started["steps_per_epoch"].as_u64().unwrap()) <= 1,
        "{started}"
    );
}

#[test]
fn a_model_reads_as_far_as_it_was_trained_and_serves_every_task() {
    let lab = Lab::new();
    lab.json("pretrain corpus.txt --size tiny --layers 3 --vocab-size 600 --seq-len 2048 --steps 2 --name long");
    assert_eq!(
        (&config(&lab, "long")["nomolab"]["window"], &config(&lab, "long")["num_hidden_layers"]),
        (&json!(2048), &json!(3))
    );
    // A pass holds as many tokens as at the usual length.
    assert!(lab.events("long", "step").iter().all(|step| step["tokens"].as_u64() <= Some(4096)));
    lab.json("train ner ner --model long --steps 2 --optimizer muon --name tagger");
    assert_eq!(config(&lab, "tagger")["architectures"], json!(["ModernBertForTokenClassification"]));
    lab.write(
        "long.jsonl",
        Vec::from_iter((0..12).map(|n| {
            json!({"text": format!("{n} {}", "νόμος ".repeat(900)), "label": format!("λ{}", n % 2)}).to_string()
        }))
        .join("\n"),
    );
    lab.json("train topics long.jsonl --model long --seq-len 4096 --steps 1 --batch 2 --name topics");
    lab.write("law.txt", "νόμος ".repeat(900));
    assert_eq!(lab.json("classify law.txt --model topics")["characters_read"], 5400);
}

#[test]
fn training_with_capitals_lowers_the_loss_on_them() {
    let lab = Lab::new();
    lab.write("capitals.txt", String::from_utf8(lab.read("corpus.txt")).unwrap().to_uppercase());
    let loss = |share| {
        lab.json(&format!("{TINY} --steps 200 --capitals {share} --name {share}"));
        lab.json(&format!("eval capitals.txt --model {share}"))["loss"].as_f64().unwrap()
    };
    let (without, with) = (loss("0"), loss("0.3"));
    assert!(with < without - 1.0, "{with} against {without}");
}

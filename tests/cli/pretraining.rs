use serde_json::json;

use crate::lab::{DEV, Lab, TINY, sentences};

#[test]
fn pretraining_learns_and_leaves_a_whole_run() {
    let lab = Lab::new();
    lab.write("dev.txt", sentences(DEV));
    let result =
        lab.json(&format!("{TINY} --dev dev.txt --steps 300 --eval-every 100 --save-every 50 --keep 3 --name a"));
    assert_eq!((&result["run"], &result["status"], &result["step"]), (&json!("a"), &json!("finished"), &json!(300)));
    assert!(result["tokens_per_second"].as_f64().unwrap() > 0.0);
    assert!(result["dev"]["loss"].as_f64().unwrap() < 600f64.ln() - 0.5, "{result}");
    assert_eq!(lab.list("sessions/a/checkpoints"), [200, 250, 300].map(|step| format!("step-{step:08}.safetensors")));
    assert_eq!(lab.events("a", "evaluated").len(), 3);
    assert_eq!(lab.json("runs")["runs"], json!([{"run": "a", "task": "pretrain", "status": "finished", "step": 300}]));

    // The saved model is the one that was scored, whether it is named as a run or as a folder.
    assert_eq!(lab.json("eval dev.txt --model a"), result["dev"]);
    assert_eq!(lab.json(&format!("eval dev.txt --model '{}'", result["model"].as_str().unwrap())), result["dev"]);
    // A run's own config repeats it.
    lab.json("pretrain corpus.txt --config sessions/a/config.toml --name b");
    assert!(lab.last_checkpoint("a") == lab.last_checkpoint("b"));
}

#[test]
fn a_split_batch_gives_the_same_losses() {
    let lab = Lab::new();
    let losses = |name, split| {
        lab.json(&format!(
            "pretrain corpus.txt --size tiny --seq-len 40 --steps 8 --precision f32 --name {name} {split}"
        ));
        lab.events(name, "step").iter().map(|step| step["loss"].as_f64().unwrap()).collect::<Vec<_>>()
    };
    let (whole, split) = (losses("whole", "--batch 12"), losses("split", "--batch 3 --accumulate 4"));
    assert!(whole.len() == 8 && whole.iter().zip(&split).all(|(a, b)| (a - b).abs() < 1e-4), "{whole:?} {split:?}");
}

#[test]
fn steps_with_nothing_masked_do_no_harm() {
    let lab = Lab::new();
    let result = lab.json("pretrain corpus.txt --size tiny --batch 1 --seq-len 8 --mask-rate 0.02 --steps 40 --name a");
    assert!(lab.events("a", "step").iter().any(|step| step["loss"].is_null()));
    assert!(result["dev"]["loss"].as_f64().unwrap().is_finite());
}

#[test]
fn a_wild_learning_rate_fails_and_keeps_the_last_good_checkpoint() {
    let lab = Lab::new();
    let (stdout, stderr) = lab.run(&format!("{TINY} --lr 10 --steps 2000 --save-every 1 --name a --json"), 1);
    assert!(stderr.contains("diverged") && stderr.contains("--lr"), "{stderr}");
    let result: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!(result["status"], "failed");
    let last = format!("step-{:08}.safetensors", result["step"].as_u64().unwrap());
    assert_eq!(lab.list("sessions/a/checkpoints").last(), Some(&last));
}

#[test]
fn held_out_files_are_never_trained_on() {
    let lab = Lab::new();
    lab.write("set/train/a.txt", lab.read("corpus.txt"));
    lab.write("set/dev/b.txt", sentences(DEV));
    lab.write("set/test/c.txt", sentences(DEV));
    for (name, data) in
        ["set/train --dev set/dev", "set", "set --dev set/dev", "set/dev set/test set/train", "set/train --dev set"]
            .into_iter()
            .enumerate()
            .map(|(number, data)| (format!("run{number}"), data))
    {
        lab.json(&format!("pretrain {data} --size tiny --steps 3 --name {name}"));
        assert!(lab.last_checkpoint(&name) == lab.last_checkpoint("run0"), "{data}");
    }
    lab.write("set/train_dev_counts.csv", "");
    lab.refuses("pretrain set --size tiny --steps 3", 1, "says both train and dev");
}

#[test]
fn a_dev_text_of_one_token_is_scored() {
    let lab = Lab::new();
    lab.write("dev.txt", "και");
    assert!(lab.json(&format!("{TINY} --dev dev.txt --steps 2"))["dev"]["loss"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_tokenizer_is_trained_apart_and_a_model_is_continued() {
    let lab = Lab::new();
    assert_eq!(lab.json("tokenizer train corpus.txt --out pieces --vocab-size 500 --recipe thesis")["vocab_size"], 500);
    lab.refuses("tokenizer train corpus.txt --out pieces", 1, "exists");
    lab.json("pretrain corpus.txt --size tiny --tokenizer pieces --steps 100 --name a");
    assert_eq!(lab.json("tokenize νόμος --model a"), lab.json("tokenize νόμος --model pieces"));
    lab.json("pretrain corpus.txt --model a --steps 1 --name b");
    let first_loss = |run| lab.events(run, "step")[0]["loss"].as_f64().unwrap();
    assert!(first_loss("b") < first_loss("a") - 0.5);
}

#[test]
fn bad_requests_are_refused_before_a_run_is_made() {
    let lab = Lab::new();
    lab.write("typo.toml", "bacth = 3");
    lab.write("old.txt", b"\xcd\xfc\xec\xef\xf2 \xea\xe1\xe9");
    lab.refuses("pretrain old.txt", 1, "--encoding");
    lab.refuses("pretrain nowhere", 1, "nowhere");
    lab.refuses("pretrain corpus.txt --config typo.toml", 2, "the nearest is `batch`");
    lab.refuses("pretrain corpus.txt --seq-len 8193", 2, "from 8 to 8192");
    lab.refuses("pretrain corpus.txt --batch 0", 2, "--batch is 0");
    lab.refuses("pretrain corpus.txt --steps 1 --epochs 1", 2, "only one of");
    lab.refuses("pretrain corpus.txt --name ../out", 1, "can't name a run");
    lab.refuses("pretrain corpus.txt --dev corpus.txt", 1, "also dev data");
    lab.refuses("pretrain corpus.txt --model ./nothing", 1, "is not a run");
    lab.refuses("train ner corpus.txt", 1, "corpus.txt");
    lab.refuses("", 2, "needs a terminal");
    assert!(lab.list("sessions").is_empty() && !lab.path("out").exists());
}

#[test]
fn weights_decide_each_corpus_share_and_the_mask_rate_decays() {
    let lab = Lab::new();
    // Documents of one token make sequences of 3, and the corpus makes sequences of 32.
    lab.write("short.jsonl", "{\"text\": \"και\"}\n".repeat(40));
    let short_share = |name, weights| {
        lab.json(&format!("{TINY} short.jsonl --steps 100 --name {name} {weights}"));
        let tokens: u64 = lab.events(name, "step").iter().map(|step| step["tokens"].as_u64().unwrap()).sum();
        (32.0 - tokens as f64 / 800.0) / 29.0
    };
    assert!(short_share("a", "") < 0.2 && (short_share("b", "--weights 1,3") - 0.75).abs() < 0.05);
    lab.refuses(&format!("{TINY} --weights 1,3"), 1, "a number for each");

    lab.json("pretrain corpus.txt --size tiny --batch 1 --seq-len 16 --mask-rate 0.9 --final-mask-rate 0.001 --steps 400 --name c");
    let unmasked: Vec<_> = lab.events("c", "step").iter().map(|step| step["loss"].is_null()).collect();
    assert!(!unmasked[..100].contains(&true) && unmasked[390..].contains(&true));
}

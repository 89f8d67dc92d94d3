use serde_json::Value;

use crate::lab::Lab;

const TRAIN: &str = "train topics topics --units 24 --seq-len 24 --lr 0.02";

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("topics/train.jsonl", include_str!("../../assets/sample-topics/train.jsonl"));
    lab.write("topics/dev.jsonl", include_str!("../../assets/sample-topics/dev.jsonl"));
    lab
}

fn notes(lab: &Lab, run: &str) -> String {
    Vec::from_iter(lab.events(run, "note").iter().filter_map(Value::as_str)).join("\n")
}

#[test]
fn each_pooling_learns_one_level_or_all_and_answers_as_it_was_scored() {
    let lab = lab();
    for method in ["max", "att", "lwan"] {
        for (level, scored) in [("volume", "volume"), ("all", "subject")] {
            let run = format!("{method}-{level}");
            let flags = format!("--method bigru-{method} --level {level} --windows 2 --epochs 18 --eval-every 999");
            let result = lab.json(&format!("{TRAIN} {flags} --name {run}"));
            assert_eq!(lab.json(&format!("eval topics --model {run} --split dev")), result["dev"]);
            let fit = lab.json(&format!("eval topics --model {run} --split train"));
            assert!(fit["levels"][scored]["micro"]["f1"].as_f64().unwrap() > 0.9, "{run}: {fit}");
        }
    }
}

#[test]
fn it_reads_words_without_case_or_accents_and_as_far_as_its_windows_go() {
    let lab = lab();
    let start = "Ο φόρος βεβαιώνεται και καταβάλλεται σε δόσεις. ".repeat(4);
    lab.write("a.txt", format!("{start} του νόμου"));
    lab.write("shouted.txt", format!("{} ΤΟΥ ΝΟΜΟΥ", start.to_uppercase()));
    lab.write("b.txt", format!("{start} και της"));
    lab.write("wordless.txt", "… – ;");
    for (windows, differs) in [(1, false), (2, true)] {
        lab.json(&format!("{TRAIN} --method bigru-att --level volume --steps 5 --windows {windows} --name w{windows}"));
        let levels = |file| lab.json(&format!("classify {file} --model w{windows}"))["levels"].clone();
        assert_eq!((levels("a.txt") != levels("b.txt"), levels("a.txt")), (differs, levels("shouted.txt")));
        assert!(levels("wordless.txt")["volume"][0]["score"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn vectors_start_their_words_and_a_resumed_run_needs_neither_them_nor_its_threads() {
    let lab = lab();
    let vectors = "6 3\n</s> 9 9 9\nΚαι 1 2 3\nκαι 4 5 6\nτου 7 8 9\nδύο_λέξεις 0 0 0\nζέβρα -1 -2 -3\n";
    lab.write("words.vec", vectors);
    let line = format!("{TRAIN} --method bigru-lwan --vectors words.vec --layers 2 --word-dropout 0.1");
    lab.json(&format!("{} --steps 1 --name still", line.replace("--lr 0.02", "--lr 0")));
    let said = notes(&lab, "still");
    assert!(said.contains("2 of the ") && said.contains("3 entries of --vectors are unused"), "{said}");
    let tokenizer: Value = serde_json::from_slice(&lab.read("sessions/still/model/tokenizer.json")).unwrap();
    let table: Vec<f32> =
        bytemuck::pod_collect_to_vec(&lab.tensors("sessions/still/model/model.safetensors")["word_embeddings.weight"]);
    let vector = |word| &table[3 * tokenizer["model"]["vocab"][word].as_u64().unwrap() as usize..][..3];
    assert_eq!([vector("και"), vector("ζεβρα")], [[1.0, 2.0, 3.0], [-1.0, -2.0, -3.0]]);
    lab.run("export still --out out", 0);
    assert!(String::from_utf8(lab.read("out/README.md")).unwrap().contains("started from the word vectors words.vec"));

    lab.json(&format!("{line} --steps 12 --save-every 6 --name cut"));
    let whole = lab.last_checkpoint("cut");
    // As if its worker had died after the first checkpoint.
    std::fs::remove_file(lab.path("sessions/cut/checkpoints/step-00000012.safetensors")).unwrap();
    let journal = String::from_utf8(lab.read("sessions/cut/events.jsonl")).unwrap();
    lab.write("sessions/cut/events.jsonl", &journal[..=journal.trim_end().rfind('\n').unwrap()]);
    std::fs::remove_file(lab.path("words.vec")).unwrap();
    assert!(lab.command("resume cut --json").env("RAYON_NUM_THREADS", "5").output().unwrap().status.success());
    assert!(lab.events("cut", "started")[1]["step"] == 6 && lab.last_checkpoint("cut") == whole);
}

#[test]
fn wrong_vectors_and_settings_make_no_run() {
    let (lab, line) = (lab(), format!("{TRAIN} --method bigru-max"));
    lab.write("ragged.vec", "και 1 2 3\nτου 4 5\n");
    lab.refuses(&format!("{line} --vectors ragged.vec"), 1, "ragged.vec");
    lab.refuses(&format!("{line} --vectors missing.vec"), 1, "missing.vec");
    lab.refuses(&format!("{line} --attention divided"), 2, "bigru-max does not use it");
    assert!(lab.list("sessions").is_empty());
    lab.write("english.vec", "zebra 1 2 3\n");
    lab.refuses(&format!("{line} --vectors english.vec"), 1, "none of the training words");
}

#[test]
fn it_is_exported_as_what_it_is_and_refused_as_an_encoder() {
    let lab = lab();
    lab.json(&format!("{TRAIN} --method bigru-att --attention divided --level volume --steps 2 --name gru"));
    lab.write("a.txt", "Ο φόρος καταβάλλεται.");
    for command in ["fill 'Ο <mask>'", "tag a.txt", "pretrain corpus.txt", "train ner ner", "train topics topics"] {
        lab.refuses(&format!("{command} --model gru"), 1, "no encoder, and only classifies");
    }
    lab.run("export gru --out out", 0);
    assert_eq!(lab.json("classify a.txt --model out"), lab.json("classify a.txt --model gru"));
    let [card, config] =
        ["README.md", "config.json"].map(|file| String::from_utf8(lab.read(&format!("out/{file}"))).unwrap());
    assert!(card.contains("BiGRU") && card.contains("nomolab classify") && !card.contains("transformers"), "{card}");
    assert!(config.contains("\"divided\"") && !config.contains("architectures") && !config.contains("attention_heads"));
}

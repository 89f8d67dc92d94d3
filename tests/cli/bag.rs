use serde_json::{Value, json};

use crate::lab::Lab;
use crate::topics::write_sample;

const METHODS: [&str; 4] = ["blend --steps 7", "svm", "svm --kernel rbf", "xgboost --steps 12 --min-child-weight 0.1"];

fn lab() -> Lab {
    let lab = Lab::new();
    write_sample(&lab);
    lab
}

fn f1(scores: &Value, level: &str) -> f64 {
    scores["levels"][level]["micro"]["f1"].as_f64().unwrap()
}

#[test]
fn each_bag_is_an_ordinary_run() {
    let lab = lab();
    for (run, method) in ["a", "b", "c", "d"].into_iter().zip(METHODS) {
        let result = lab.json(&format!("train topics topics --name {run} --method {method}"));
        assert!(f1(&result["dev"], "volume") > 0.5 && result["tokens_per_second"].is_null(), "{result}");
        assert_eq!(lab.json(&format!("eval topics --model {run}")), result["dev"]);
        assert!(f1(&lab.json(&format!("eval topics --model {run} --split train")), "subject") > 0.9);

        let needs_documents = method.contains("rbf");
        if needs_documents {
            for destination in ["--out refused", "--push owner/name"] {
                lab.refuses(&format!("export {run} {destination}"), 1, "--with-documents");
            }
            assert!(!lab.path("refused").exists());
        }
        lab.run(&format!("export {run} --out {run}-out {}", if needs_documents { "--with-documents" } else { "" }), 0);
        let answers = |model: &str| lab.run(&format!("classify topics/test.jsonl --model {model} --json"), 0).0;
        assert!(answers(run).lines().count() == 40 && answers(run) == answers(&format!("{run}-out")));
        let card = String::from_utf8(lab.read(&format!("{run}-out/README.md"))).unwrap();
        assert_eq!(card.contains("holds its training documents"), needs_documents);
        assert!(card.contains("n-grams") && !card.contains("batch") && !card.contains("transformers"), "{card}");
    }
    lab.write("blank.txt", " \n");
    assert_eq!(lab.json("classify blank.txt --model a")["levels"]["volume"], Value::Array(Vec::new()));
    assert!(lab.run("classify blank.txt --model a", 0).0.contains("no text"));
    assert!(lab.run("report a b c --out tables", 0).0.contains("subject"));
    lab.write("tables/notes.csv", "mine");
    lab.run("report a --out tables", 0);
    assert!(lab.list("tables/runs/b").is_empty() && lab.path("tables/notes.csv").exists());
}

/// Checks that an export has no tensor of documents, and returns all that can be read in its files.
fn exported(lab: &Lab, run: &str) -> String {
    lab.run(&format!("export {run} --out {run}-out"), 0);
    let weights = lab.tensors(&format!("{run}-out/model.safetensors"));
    assert!(weights.keys().all(|name| !name.starts_with("documents.") && !name.starts_with("weights.")));
    let read = |file: &String| String::from_utf8_lossy(&lab.read(&format!("{run}-out/{file}"))).into_owned();
    lab.list(&format!("{run}-out")).iter().map(read).collect()
}

#[test]
fn no_export_has_a_phrase_of_one_document_though_it_is_its_title_repeated_and_copied() {
    let lab = lab();
    let train = String::from_utf8(lab.read("topics/train.jsonl")).unwrap();
    let mut row: Value = serde_json::from_str(train.lines().next().unwrap()).unwrap();
    let phrase = "Ζηνοβία Ξυλούρη ψιθύρισε";
    let text = format!("{phrase}. {} {phrase}.", row["text"].as_str().unwrap());
    let copies = [text.clone(), text.clone(), text.to_uppercase(), format!("{text} Τέλος")].map(|text| {
        row["text"] = json!(text);
        format!("{row}\n")
    });
    lab.write("topics/train.jsonl", copies.concat() + train.split_once('\n').unwrap().1);
    let methods = ["svm", "blend --steps 2", "xgboost --steps 2", "bigru-max --steps 1 --units 4"];
    for (run, method) in ["a", "b", "c", "d"].into_iter().zip(methods) {
        lab.json(&format!("train topics topics --name {run} --method {method}"));
        let files = exported(&lab, run);
        assert!(files.contains("φοροσ"), "{method}");
        assert!(["ζηνοβ", "ξυλου", "ψιθυρ"].iter().all(|stem| !files.contains(stem)), "{method}");
    }
}

#[test]
fn a_blend_of_format_1_leaves_without_its_documents_and_answers_much_as_it_did() {
    let lab = Lab::new();
    crate::formats::copy_format(&lab, 1);
    exported(&lab, "blend");
    let table = |model: &str| {
        let table = String::from_utf8(lab.read(&format!("{model}/ngrams.tsv"))).unwrap();
        let entry = |(rarity, ngram): (&str, &str)| (rarity.parse::<f32>().unwrap(), ngram.to_owned());
        Vec::from_iter(table.lines().map(|line| entry(line.split_once('\t').unwrap())))
    };
    let (old, new) = (table("sessions/blend/model"), table("blend-out"));
    assert!(new.is_sorted() && !old.is_sorted() && new.len() < old.len());
    let cells = &lab.tensors("sessions/blend/model/model.safetensors")["documents.indices"];
    let names = String::from_utf8(lab.read("blend-out/config.json")).unwrap().to_lowercase().replace('ς', "σ");
    for (entry, column) in old.iter().zip(0..).filter(|(entry, _)| new.contains(entry)) {
        let is_named = entry.1.split(' ').all(|word| names.contains(word));
        assert!(is_named || cells.iter().filter(|&&cell| cell == column).count() > 1, "{entry:?}");
    }
    lab.json("data convert data/topics.jsonl parts --to jsonl");
    let scores = |model| lab.json(&format!("eval parts/train.jsonl --model {model}"))["levels"].clone();
    assert_eq!(scores("blend-out"), scores("blend"));
    assert!(String::from_utf8(lab.read("blend-out/README.md")).unwrap().contains("was converted"));
}

#[test]
fn the_paper_s_preset_cannot_read_a_volume_s_number_from_the_page_header() {
    let lab = Lab::new();
    // Every text comes once in each volume, so only its header can tell them apart.
    let row = |n: usize| {
        let (volume, text) = (15 + n % 4, n / 4);
        let words =
            [1, 2, 3].map(|power| ["φόρος", "δάση", "πλοία", "τέλη", "λιμένες"][text / 5usize.pow(power - 1) % 5]);
        format!("{}\n", json!({"text": format!("{volume}.Λ.β.4 {}", words.join(" ")), "volume": volume.to_string()}))
    };
    lab.write("headed/train.jsonl", (0..200).map(row).collect::<String>());
    lab.write("headed/dev.jsonl", (200..240).map(row).collect::<String>());
    let score = |preset| f1(&lab.json(&format!("train topics headed --method svm --config {preset}"))["dev"], "volume");
    assert_eq!([score("plain-bag"), score("glc-bag")], [1.0, 0.25]);
}

#[test]
fn trees_that_have_stopped_improving_end_early() {
    let result = lab().json("train topics topics --method xgboost --min-child-weight 1000 --eval-every 1 --patience 2");
    assert_eq!(result["step"], 3);
}

#[test]
fn names_give_an_svm_labels_that_have_no_document() {
    let lab = lab();
    // Each split has only four such documents.
    let recall = |run: &str, flags: &str| -> f64 {
        lab.json(&format!("train topics topics --method svm --name {run} {flags}"));
        let scores = ["dev", "test"].map(|split| lab.json(&format!("eval topics --model {run} --split {split}")));
        scores.iter().map(|scores| scores["levels"]["subject"]["zero_shot"]["recall"].as_f64().unwrap()).sum()
    };
    assert!(recall("named", "") > 0.0 && recall("nameless", "--name-weight 0") == 0.0);
}

#[test]
fn a_resumed_bag_equals_an_undisturbed_one_and_notices_changed_data() {
    let lab = Lab::new();
    let row = |n: usize| format!("{{\"text\": \"όρος{} λέξη{} α{n}\", \"label\": \"{}\"}}\n", n % 150, n % 7, n % 150);
    lab.write("many/train.jsonl", (0..450).map(row).collect::<String>());
    lab.write("many/dev.jsonl", (450..500).map(row).collect::<String>());
    for (run, method) in [
        ("a", "svm"),
        ("b", "xgboost --steps 3 --min-child-weight 0 --eval-every 1"),
        ("c", "blend --steps 3 --eval-every 1"),
    ] {
        lab.json(&format!("train topics many --stem 0 --save-every 1 --keep 9 --name {run} --method {method}"));
        let (weights, state) = (format!("sessions/{run}/model/model.safetensors"), lab.last_checkpoint(run));
        let (whole, journal) = (lab.read(&weights), format!("sessions/{run}/events.jsonl"));
        let rewind = || {
            let events = String::from_utf8(lab.read(&journal)).unwrap();
            lab.write(&journal, &events[..events.find("{\"saved\":{\"step\":2}}").unwrap()]);
            for step in [2, 3] {
                std::fs::remove_file(lab.path(format!("sessions/{run}/checkpoints/step-0000000{step}.safetensors")))
                    .unwrap();
            }
        };
        rewind();
        assert!(lab.command(&format!("resume {run}")).env("RAYON_NUM_THREADS", "3").output().unwrap().status.success());
        assert!(lab.read(&weights) == whole && lab.last_checkpoint(run) == state);
        rewind();
    }
    lab.write("many/test.jsonl", "{\"text\": \"νέο\", \"label\": \"νέα ετικέτα\"}");
    lab.refuses("resume a", 1, "has changed since step 1");
    std::fs::remove_file(lab.path("many/test.jsonl")).unwrap();
    lab.write("many/train.jsonl", (1..450).map(row).collect::<String>());
    for run in ["a", "b"] {
        lab.refuses(
            &format!("resume {run}"),
            1,
            "1 of the documents that the run trains on are gone or edited; put it back as it was, or start a new run\n",
        );
    }
}

#[test]
fn what_a_bag_cannot_do_is_refused_by_name() {
    let lab = lab();
    lab.refuses("train topics topics --method svm --epochs 3", 2, "--epochs has no effect here: --method svm does not");
    lab.refuses("train topics topics --cost 3", 2, "--cost has no effect here: --method encoder does not");
    lab.json("train topics topics --method svm --name bag");
    for line in ["fill <mask>", "tokenize α", "tag corpus.txt", "train ner ner", "train topics topics"] {
        lab.refuses(&format!("{line} --model bag"), 1, "is of --method svm");
    }
    let table = String::from_utf8(lab.read("sessions/bag/model/ngrams.tsv")).unwrap();
    lab.write("sessions/bag/model/ngrams.tsv", table.lines().rev().collect::<Vec<_>>().join("\n"));
    lab.refuses("classify corpus.txt --model bag", 1, "is damaged");
}

#[test]
fn one_sweep_compares_methods_with_their_own_settings() {
    let lab = lab();
    let each = "[[each]]\nmethod = 'svm'\ncost = 2\n[[each]]\nmethod = 'xgboost'\nsteps = 2";
    lab.write("both.toml", format!("task = 'topics'\ndata = 'topics'\nseeds = 2\n{each}"));
    let result = lab.json("sweep both.toml --max-depth 3");
    let models = result["models"].as_array().unwrap();
    assert!(models.iter().map(|model| &model["name"]).eq(["svm", "xgboost"]));
    assert!(models.iter().all(|model| model["test"]["levels/volume/micro/f1"]["count"] == 2), "{result}");
    assert_eq!(result["runs"].as_array().unwrap().len(), 4);
    assert!(String::from_utf8(lab.read("sessions/both-repeat-3/config.toml")).unwrap().contains("max-depth = 3"));
    lab.refuses("sweep both.toml --units 3 --name other", 2, "--units has no effect");
}

#[test]
fn a_sweep_finds_test_rows_by_their_column_and_never_tests_on_what_it_trains_on() {
    let lab = lab();
    lab.run("data convert topics all.jsonl", 0);
    lab.write("rows.toml", "task = 'topics'\ndata = 'all.jsonl'\nseeds = 1\n[settings]\nmethod = 'svm'");
    assert_eq!(lab.json("sweep rows.toml")["models"][0]["test"]["levels/volume/micro/f1"]["count"], 1);
    lab.refuses("sweep methods --name rows", 2, "names no data");
    lab.refuses("train ner ner --config sessions/rows-repeat-1/config.toml", 2, "holds settings for the task");

    lab.write("pool/one.conll", crate::lab::TRAIN);
    lab.write("pool/gold.conll", crate::lab::DEV);
    lab.write("leak.toml", "task = 'ner'\ndata = 'pool'\ntest = 'pool/gold.conll'");
    lab.refuses("sweep leak.toml", 1, "is among the training or dev data");
    lab.run("data convert pool/gold.conll pool/gold.jsonl", 0);
    lab.refuses("train ner pool", 1, "the same data twice");
}

#[test]
fn the_demo_keeps_a_method_s_own_rate_and_its_models_are_free_to_share() {
    let lab = Lab::new();
    lab.json("demo --topics --method xgboost --steps 1 --name trees");
    assert!(String::from_utf8(lab.read("sessions/trees/config.toml")).unwrap().contains("lr = 0.3\n"));
    lab.json("demo --steps 1 --name tagger");
    assert!(!lab.run("export tagger", 0).1.contains("licence"));
}

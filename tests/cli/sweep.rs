use serde_json::{Value, json};

use crate::lab::{DEV, Lab, TINY, signal, wait_until};

const TPE: &str = "task = 'ner'\ndata = 'ner'\nsampler = 'tpe'\ntrials = 5\nseeds = 2\n\
    [settings]\nmodel = 'parent'\nsteps = 40\neval-every = 40\nsave-every = 10\n\
    [search]\nlr = { from = 1e-3, to = 3e-2, log = true }\nbatch = [4, 8]";

/// Its `parent` is a tagger already. If its `length` is 12 epochs, a few more steps give scores that differ.
fn lab(length: &str) -> Lab {
    let lab = Lab::new();
    lab.write("ner/test.conll", DEV.splitn(40, "\n\n").last().unwrap());
    lab.json(&format!("{TINY} --steps 1 --name lm"));
    lab.json(&format!("train ner ner --model lm --name parent {length} --eval-every 500"));
    lab
}

fn trials(lab: &Lab, sweep: &str) -> Vec<Value> {
    let record: Value = serde_json::from_slice(&lab.read(&format!("sessions/{sweep}/sweep.json"))).unwrap();
    record["trials"].as_array().unwrap().clone()
}

#[test]
fn a_grid_picks_on_dev_and_reports_five_seeds_on_test() {
    let lab = lab("--epochs 12");
    lab.json("export parent --out plans/other");
    let file =
        "\u{FEFF}task = 'ner'\r\ndata = '../ner'\r\nmodels = ['parent', 'other']\r\n[search]\r\nlr = [0.1, 1e-3, 1e6]";
    lab.write("plans/grid.toml", file);
    let result = lab.json("sweep plans/grid.toml --steps 10 --eval-every 10 --batch 8");
    assert_eq!((&result["status"], result["runs"].as_array().unwrap().len()), (&json!("finished"), 16));
    assert_eq!(lab.json("runs")["runs"].as_array().unwrap().len(), 18);
    let [first, second] = [0, 1].map(|index| &result["models"][index]);
    assert_eq!((&first["winner"], &first["settings"]), (&json!("grid-trial-2"), &json!({"lr": 0.001})));
    assert_eq!((&second["name"], &second["winner"]), (&json!("other"), &json!("grid-trial-5")));

    let tested =
        |number| lab.json(&format!("eval ner --split test --model grid-repeat-{number}"))["micro"]["f1"].as_f64();
    let scores = [1, 2, 3, 4, 5].map(|number| tested(number).unwrap());
    let mean = scores.iter().sum::<f64>() / 5.0;
    let deviation = (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / 4.0).sqrt();
    assert!(deviation > 0.0);
    assert_eq!(first["test"]["micro/f1"], json!({"mean": mean, "deviation": deviation, "count": 5}));
    let report = String::from_utf8(lab.read("sessions/grid/report/report.md")).unwrap();
    // The two models are one, so neither is set in bold.
    assert!(report.contains(&format!("| {:.1} ± {:.1} |\n", 100.0 * mean, 100.0 * deviation)), "{report}");
    assert!(report.contains("63 sentences, since there are few documents, and over seeds"), "{report}");
    assert_eq!(lab.json("compare grid-repeat-1 grid-repeat-6 --split test")["interval"], json!([0.0, 0.0]));
    lab.refuses("compare grid grid", 1, "has several models");
    assert!(report.contains("on test: mean and standard deviation over 5 seeds") && report.contains("| diverged |"));

    for trial in trials(&lab, "grid") {
        let run = trial["run"].as_str().unwrap();
        let is_kept = run.contains("repeat") || ["grid-trial-2", "grid-trial-5"].contains(&run);
        assert_eq!(lab.path(format!("sessions/{run}/model/model.safetensors")).exists(), is_kept, "{run}");
        assert!(lab.list(&format!("sessions/{run}/checkpoints")).is_empty());
        assert_eq!(trial["outcome"]["scored"]["test"].is_object(), run.contains("repeat"));
    }
    lab.refuses("eval ner --model grid-trial-1", 1, "lost in a sweep");
    // A run has only dev scores at hand, so beside one a sweep shows those too.
    let (tables, _) = lab.run("report grid grid-trial-1", 0);
    assert!(tables.contains("Entities on dev") && tables.contains("grid: other"), "{tables}");
}

#[test]
fn a_killed_search_goes_on_as_it_would_have() {
    let lab = lab("--epochs 12");
    lab.write("tpe.toml", TPE);
    let whole = lab.json("sweep tpe.toml --name whole");

    for (run, name) in [("tpe-trial-2", "KILL"), ("tpe-trial-4", "TERM"), ("tpe-repeat-1", "KILL")] {
        let mut sweeper = lab.spawn("sweep tpe.toml");
        wait_until("the run has saved", || !lab.events(run, "saved").is_empty());
        signal(&sweeper, name);
        sweeper.wait().unwrap();
    }
    let journals = || [2, 3].map(|number| lab.read(&format!("sessions/tpe-trial-{number}/events.jsonl")));
    let before = journals();
    std::fs::remove_dir_all(lab.path("sessions/tpe-trial-1")).unwrap();
    let resumed = lab.json("resume tpe");

    assert_eq!(resumed["models"][0]["test"], whole["models"][0]["test"]);
    let course =
        |sweep| Vec::from_iter(trials(&lab, sweep).iter().map(|it| [it["point"].clone(), it["outcome"].clone()]));
    assert!(whole["models"][0]["test"]["micro/f1"]["deviation"].as_f64() > Some(0.0));
    assert_eq!(course("tpe"), course("whole"));
    assert!(journals() == before && !lab.path("sessions/tpe-trial-1").exists());
    assert_eq!(lab.json("sweep tpe"), resumed);
    lab.refuses("sweep tpe.toml --batch 2", 1, "exists with other settings");
}

#[test]
fn one_sweeper_at_a_time() {
    let lab = lab("--steps 1");
    lab.write("tpe.toml", TPE);
    lab.json(&format!("{TINY} --steps 1 --name tpe-trial-1"));
    let line = "sweep tpe.toml --steps 30000 --eval-every 30000 --save-every 30000";
    let started = lab.json(&format!("{line} --detach"));
    let refusals = [line, "resume tpe"].map(|line| lab.command(line).output().unwrap());
    assert_eq!((&started["status"], &lab.json("stop tpe")["status"]), (&json!("running"), &json!("stopped")));
    assert!(lab.path("sessions/tpe/report/report.md").exists());
    assert!(refusals.iter().all(|output| String::from_utf8_lossy(&output.stderr).contains("is already running")));
    assert_eq!(trials(&lab, "tpe")[0]["run"], "tpe-trial-2");
    assert!(lab.run("report tpe", 0).0.contains("Sweep tpe is stopped, with 0 of 7 runs done."));
}

#[test]
fn a_bad_sweep_is_refused_before_anything_trains() {
    let lab = lab("--steps 1");
    for (text, status, words) in [
        ("[search]\nbatch = [8, 0]", 2, "batch=0: --batch is 0"),
        ("[search]\nsize = ['tiny']", 2, "--size has no effect"),
        ("[search]\nlr = [1", 2, "line 4"),
        ("[settings]\nsteps = 1\n[search]\nepochs = [1]", 2, "only one of --steps, --epochs"),
        ("models = ['parent', 'parnet']", 1, "the nearest is `parent`"),
        ("[search]\nmodel = ['parent', './none']", 1, "`./none` is not a run"),
    ] {
        lab.write("bad.toml", format!("task = 'ner'\ndata = 'ner'\n{text}"));
        lab.refuses("sweep bad.toml", status, words);
    }
    lab.refuses("sweep thesis-ner", 2, "names no data");
    lab.refuses("sweep thesis-ner nowhere --model parent", 1, "nowhere");
    lab.refuses("sweep thesis-ner ner --model parent --name parent", 1, "exists and is no sweep");
    lab.refuses("sweep thesis", 1, "thesis-ner");
    assert_eq!(lab.list("sessions"), [".tokens", "lm", "parent"]);
}

#[test]
fn a_model_s_levels_make_one_row() {
    let (lab, data) = (Lab::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/assets/sample-topics"));
    lab.json(&format!("{TINY} --steps 1 --name a"));
    lab.json(&format!("{TINY} --steps 2 --name b"));
    let line = format!("sweep glc-topics '{data}' --models a,b --seeds 2 --steps 2 --eval-every 2 --lr 0.001");
    let result = lab.json(&line);
    assert_eq!(result["models"][1]["name"], "b level=volume");
    let chosen = &trials(&lab, "glc-topics")[0]["outcome"]["scored"];
    assert_eq!(chosen["merit"].as_f64(), chosen["dev"]["loss"].as_f64().map(|loss| -loss));

    let table = lab.read("sessions/glc-topics/report/topics.csv");
    let mut table = csv::Reader::from_reader(&table[..]);
    let rows: Vec<std::collections::HashMap<String, String>> = table.deserialize().map(Result::unwrap).collect();
    assert!(rows.iter().map(|row| &row["model"]).eq(["a", "b"]));
    for (index, level) in ["volume", "chapter", "subject"].into_iter().enumerate() {
        let score = &result["models"][2 * index + 1]["test"][format!("levels/{level}/micro/f1")];
        assert_eq!(rows[1][&format!("{level} F1")].parse::<f64>().ok(), score["mean"].as_f64());
    }
    let detail = String::from_utf8(lab.read("sessions/glc-topics/report/topics-3-macro.tex")).unwrap();
    assert!(detail.contains("Level subject by macro average on test") && detail.contains("{few-shot}"), "{detail}");
    lab.json("export glc-topics-repeat-1 --out flat");
    assert!(String::from_utf8(lab.read("flat/README.md")).unwrap().contains("pipeline_tag: text-classification"));
}

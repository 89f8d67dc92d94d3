use std::io::Write;
use std::process::Output;

use serde_json::{Value, json};

use crate::lab::{DEV, Lab, TINY, TRAIN};
use crate::server::{self, Request, Server};

const TOKEN: &str = "hf_madeUpForThisTest";

/// A stand-in for the Hub on this machine. `me/open` exists and is public, and `me/broken` quotes requests back.
/// The token may create nothing for `team`, but may write to `team/ours`.
struct Hub(Server);

fn answer(Request { target, head, body }: &Request) -> (u16, Value) {
    match &**target {
        _ if !head.contains(&format!("Bearer {TOKEN}")) => (401, json!({"error": head})),
        "/api/repos/create" if body.contains("\"team\"") => (403, json!({"error": "no right to create"})),
        _ if target.contains("team/absent") => (404, json!({"error": "not found"})),
        "/api/repos/create" if body.contains("\"open\"") => (409, json!({"error": "it exists"})),
        "/api/repos/create" if body.contains("\"broken\"") => (400, json!({"error": head})),
        "/api/repos/create" => (200, json!({"url": "the-address"})),
        _ if target.ends_with("/preupload/main") => {
            (200, json!({"files": [{"path": "model.safetensors", "uploadMode": "regular"}]}))
        }
        _ if target.ends_with("/commit/main") => (200, json!({"commitOid": "1"})),
        _ => (200, json!({"id": "any", "private": !target.contains("me/open")})),
    }
}

impl Hub {
    /// It is busy for its first `busy` requests.
    fn start(busy: usize) -> Self {
        let mut refusals = 0..busy;
        Self(Server::start(move |request, stream| {
            let (status, json) = refusals.next().map_or_else(|| answer(request), |_| (429, Value::Null));
            stream.write_all(&server::answer(&format!("{status} X\r\nRetry-After: 0"), json.to_string().as_bytes()))
        }))
    }

    /// Whether the export succeeded, all that it said, and the requests that it made.
    fn push(&self, lab: &Lab, arguments: &str, token: &str) -> (bool, String, Vec<Request>) {
        let mut command = self.0.serve(lab.command(&format!("export lm --push {arguments}")));
        let Output { status, stdout, stderr } = command.env("HF_TOKEN", token).output().unwrap();
        let said = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(!said.contains(token), "{said}");
        (status.success(), said, self.0.requests())
    }
}

fn card(lab: &Lab, folder: &str) -> String {
    let card = String::from_utf8(lab.read(&format!("{folder}/README.md"))).unwrap();
    assert!(!card.contains(lab.path("").file_name().unwrap().to_str().unwrap()), "a local path is in\n{card}");
    card
}

#[test]
fn an_export_has_its_labels_its_card_and_its_data_s_licence() {
    let lab = Lab::new();
    lab.write("greek_legal_ner/train.conll", TRAIN);
    lab.write("held/dev.conll", DEV);
    lab.json(&format!("{TINY} --steps 1 --name lm"));
    let run = lab.json("train ner greek_legal_ner --dev held/dev.conll --model lm --name tagger --steps 40 --lr 0.005");
    lab.write("sessions/tagger/model/extra/notes.txt", "kept");
    lab.write("sessions/tagger/model/README.md", "My own words.");
    lab.write("sessions/tagger/model/model.safetensors.partial", "");
    assert!(lab.run("export tagger", 0).1.contains("CC BY-NC-SA"));

    let files = ["README.md", "config.json", "extra", "model.safetensors", "tokenizer.json", "tokenizer_config.json"];
    assert!(lab.list("tagger-model") == files && lab.read("tagger-model/extra/notes.txt") == b"kept");
    let config: Value = serde_json::from_slice(&lab.read("tagger-model/config.json")).unwrap();
    assert_eq!(config["id2label"]["1"], "B-FACILITY");
    assert_eq!(lab.json("eval ner --model tagger-model"), run["dev"]);
    let (text, f1) = (card(&lab, "tagger-model"), 100.0 * run["dev"]["micro"]["f1"].as_f64().unwrap());
    let facts =
        ["license: cc-by-nc-sa-4.0", "Angelidis", "| lr | 0.005 |", "from lm, trained on corpus.txt", "own words"];
    assert!(facts.iter().all(|fact| text.contains(fact)) && text.contains(&format!("| {f1:.1} |\n| macro")), "{text}");
    lab.refuses("export tagger", 1, "exists");

    // The licence follows the weights, through an exported folder too.
    lab.json("pretrain corpus.txt --model tagger-model --steps 1 --name heir");
    lab.json("export heir --half");
    assert!(card(&lab, "heir-model").contains("license: cc-by-nc-sa-4.0"));
    lab.json("export lm");
    assert!(!card(&lab, "lm-model").contains("BY-NC"));
    assert!(lab.read("heir-model/model.safetensors").len() < lab.read("lm-model/model.safetensors").len() * 6 / 10);
    lab.json("train ner ner --model lm --steps 1 --name unsure");
    assert!(lab.run("export unsure", 0).1.contains("If it was trained on that set"));
}

#[test]
fn a_push_is_private_and_leaves_no_token_behind() {
    let (lab, hub) = (Lab::new(), Hub::start(0));
    lab.json(&format!("{TINY} --steps 1 --name lm"));
    let (is_done, said, requests) = hub.push(&lab, "me/new --out kept", TOKEN);
    assert!(is_done && said.contains("pushed to the-address, which is private"), "{said}");
    let creation: Value = serde_json::from_str(&requests[0].body).unwrap();
    assert_eq!(creation, json!({"name": "new", "private": true, "type": "model", "organization": "me"}));
    let Request { target, body: commit, .. } = requests.last().unwrap();
    let entry = |line| serde_json::from_str::<Value>(line).unwrap()["value"].take();
    let size = |file: Value| (file["path"].as_str().unwrap().to_owned(), file["content"].as_str().unwrap().len());
    let mut sent: Vec<_> = commit.lines().skip(1).map(entry).map(size).collect();
    sent.sort();
    let in_base64 = |name: String| (name.clone(), lab.read(&format!("kept/{name}")).len().div_ceil(3) * 4);
    assert_eq!(
        (&**target, sent),
        ("/api/models/me/new/commit/main", lab.list("kept").into_iter().map(in_base64).collect())
    );
    assert!(card(&lab, "kept").contains("model=\"me/new\""));

    for (arguments, token, words) in [
        ("me/open", TOKEN, "add --public"),
        ("me/new", "hf_someOtherToken", "set HF_TOKEN"),
        ("me/broken", TOKEN, "(token)"),
        ("team/absent", TOKEN, "may not write there"),
        ("me", TOKEN, "OWNER/NAME"),
    ] {
        let (is_done, said, requests) = hub.push(&lab, arguments, token);
        assert!(!is_done && said.contains(words) && requests.iter().all(|it| !it.target.contains("upload")), "{said}");
    }
    let (is_done, said, _) = hub.push(&lab, "me/open --public", TOKEN);
    assert!(is_done && said.contains("which is public") && !lab.path("lm-model").exists(), "{said}");

    // hf-hub itself gives up after four requests.
    let (is_done, said, requests) = Hub::start(5).push(&lab, "team/ours", TOKEN);
    assert!(is_done && said.contains("/team/ours, which is private"), "{said}");
    assert_eq!(requests.last().unwrap().target, "/api/models/team/ours/commit/main");

    let files = walkdir::WalkDir::new(lab.path("")).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let holds_token = |path: &std::path::Path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(TOKEN);
    assert_eq!(files.map(|entry| entry.into_path()).find(|path| holds_token(path)), None);
}

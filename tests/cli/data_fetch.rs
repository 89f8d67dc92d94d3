//! `data fetch`, against a server on this machine that stands in for the sources.

use std::io::Write;

use serde_json::{Value, json};

use crate::lab::{DEV, Lab};
use crate::server::{Server, answer};

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn repository(files: &[(&str, &str)]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&tar(files)).unwrap();
    packed.finish().unwrap()
}

/// An answer that announces all of `body`, and breaks off after 100 bytes.
fn broken(body: &[u8]) -> Vec<u8> {
    let answer = whole(body);
    answer[..answer.len() - body.len() + 100].to_vec()
}

fn whole(body: &[u8]) -> Vec<u8> {
    answer("200 OK\r\nETag: \"1\"", body)
}

/// Fetches from a server that gives these answers in turn. Returns its requests, and the result or the error.
fn fetch(lab: &Lab, name: &str, answers: Vec<Vec<u8>>) -> (Vec<String>, Result<Value, String>) {
    let mut answers = answers.into_iter();
    let server = Server::start(move |_, stream| stream.write_all(&answers.next().unwrap_or_default()));
    let output = server.serve(lab.command(&format!("data fetch {name} --json"))).output().unwrap();
    let result = serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.success(), result.is_ok());
    (server.requests().into_iter().map(|request| request.head).collect(), result)
}

fn ner_repository() -> Vec<u8> {
    let names = ["train/a.txt", "dev/b.txt", "dev.txt"].map(|name| format!("top/examples/ner/NER_Dataset/{name}"));
    repository(&names.each_ref().map(|name| (name.as_str(), DEV)))
}

#[test]
fn a_broken_download_continues_and_its_name_then_works_as_data() {
    let (lab, archive) = (Lab::new(), ner_repository());
    let (_, result) = fetch(&lab, "greek-legal-ner", vec![broken(&archive)]);
    assert!(result.unwrap_err().contains("100 bytes are kept"));
    lab.refuses("data stats greek-legal-ner", 1, "`nomolab data fetch greek-legal-ner` downloads it");

    let status = format!("206 Partial Content\r\nContent-Range: bytes 100-{}/{}", archive.len() - 1, archive.len());
    let answers = vec![answer("429 Busy\r\nRetry-After: 0", b""), answer(&status, &archive[100..])];
    let (requests, result) = fetch(&lab, "greek-legal-ner", answers);
    assert!(requests[1].starts_with("GET /codeload.github.com/spympr/greek-bert/tar.gz/7aee"));
    assert!(requests[1].contains("range: bytes=100-") && requests[1].contains("if-range: \"1\""), "{requests:?}");
    assert!(result.unwrap()["sets"][0]["licence"].as_str().unwrap().contains("CC BY-NC-SA"));
    assert_eq!(lab.json("score greek-legal-ner/dev ner/dev.conll")["micro"]["f1"], 1.0);
    let (requests, result) = fetch(&lab, "greek-legal-ner", vec![]);
    assert!(requests.is_empty() && result.is_ok());
}

#[test]
fn only_the_published_archive_is_fetched_as_glc() {
    let lab = Lab::new();
    let row = r#"{"text": "α", "volume": "Τ", "chapter": "Κ", "subject": "Θ"}"#;
    let archive =
        liblzma::encode_all(&tar(&[("train.jsonl", row), ("dev.jsonl", row), ("test.jsonl", row)])[..], 0).unwrap();
    for (body, expected) in [(&archive, "bytes instead of 45606292"), (&vec![0; 45_606_292], "instead of 889e78bc")] {
        let (requests, result) = fetch(&lab, "glc", vec![whole(body)]);
        assert!(requests[0].starts_with("GET /zenodo.org/record/5528002/files/greek_legislation.tar.xz"));
        assert!(result.unwrap_err().contains(expected) && lab.list("store/glc.download").is_empty());
    }
    lab.write("greek_legislation.tar.xz", archive);
    assert_eq!(lab.json("data stats greek_legislation.tar.xz")["total"]["documents"], 3);
}

#[test]
fn the_latest_gazette_stands_in_for_a_commit_that_is_gone() {
    let (lab, gone) = (Lab::new(), || answer("404 Not Found", b""));
    let latest = |name| whole(&repository(&[(name, "Ο νόμος ισχύει.")]));
    let (_, result) = fetch(&lab, "gazette", vec![gone(), latest("top/gr/Gazette-20010100100.md")]);
    assert!(result.unwrap_err().contains("does not hold the files of gazette"));
    let (requests, result) = fetch(&lab, "gazette", vec![gone(), latest("top/gr/FEK-A-1-2008.md")]);
    assert!(
        result.is_ok() && requests[1].starts_with("GET /codeload.github.com/legalize-dev/legalize-gr/tar.gz/HEAD ")
    );
    assert!(String::from_utf8(lab.read("store/gazette/README.md")).unwrap().contains("is gone"));
    assert_eq!(lab.json("data stats gazette")["total"]["documents"], 1);

    let (requests, result) = fetch(&lab, "greek-legal-ner", vec![gone()]);
    assert!(requests.len() == 1 && result.unwrap_err().contains("404 Not Found"));
}

#[test]
fn a_wrong_file_is_discarded_and_a_server_without_ranges_starts_again() {
    let lab = Lab::new();
    let (_, result) = fetch(&lab, "greek-legal-ner", vec![whole(b"<html>Sign in to the network</html>")]);
    assert!(result.unwrap_err().contains("was discarded"));
    let archive = ner_repository();
    fetch(&lab, "greek-legal-ner", vec![broken(&archive), whole(&archive)]).1.unwrap();
    assert_eq!(
        lab.json("data stats greek-legal-ner")["total"]["documents"],
        lab.json("data stats ner/dev.conll")["total"]["documents"].as_u64().unwrap() * 2
    );
}

#[test]
fn the_gazette_holds_out_the_issues_that_entities_are_scored_on() {
    let lab = Lab::new();
    let text = String::from_utf8(lab.read("corpus.txt")).unwrap();
    let files = [
        ("top/README.md", "α"),
        ("top/gr/FEK-A-1-2008.md", &text),
        ("top/gr/FEK-A-100-2001.md", &text[..text.floor_char_boundary(999)]),
    ];
    fetch(&lab, "gazette", vec![whole(&repository(&files))]).1.unwrap();
    assert_eq!(
        [lab.list("store/gazette/train"), lab.list("store/gazette/test")],
        [["FEK-A-1-2008.md"], ["FEK-A-100-2001.md"]]
    );
    lab.write("settings/a.toml", "dev = \"gazette/test\"");
    let run = lab.json("pretrain gazette --config settings/a.toml --size tiny --vocab-size 600 --seq-len 32 --batch 1 --steps 1 --name a");
    assert_eq!(
        (&run["status"], &lab.json("eval gazette --model a")["loss"]),
        (&json!("finished"), &run["dev"]["loss"])
    );
}
